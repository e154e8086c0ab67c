#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "writers/writers.h"

/* The program's one mutable global: a signal handler has no other way to learn of it. */
static _Atomic(struct staging *) unpublished;

static void remove_unpublished(void)
{
    struct staging *staging = atomic_exchange(&unpublished, NULL);

    if (staging)
        staging_abort(staging);
}

static void end_by_signal(int number)
{
    remove_unpublished();
    signal(number, SIG_DFL);
    raise(number);
}

static void end_by_lost_input(int number)
{
    static const char message[] = "tf2js: an input file shrank or became unreadable while in use\n"
                                  "  Run the command again once nothing is writing the file.\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);

    (void)number;
    (void)written;
    remove_unpublished();
    _exit(CAUSE_SYSTEM);
}

void watch_interrupts(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = end_by_signal}, before;

    sigfillset(&action.sa_mask);
    /* A signal that our parent chose to ignore, as nohup does, stays ignored. */
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    action.sa_handler = end_by_lost_input;
    sigaction(SIGBUS, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    atexit(remove_unpublished);
}

void abort_on_interrupt(struct staging *staging)
{
    atomic_store(&unpublished, staging);
}
