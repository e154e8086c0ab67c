/* Ways out of the program that skip the usual clean-up: signals, and running out of memory. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"

/* The program's one mutable global: a signal handler has no other way to learn of it. */
static _Atomic(tf2js_job *) running;

static void remove_unpublished(void)
{
    tf2js_job *job = atomic_exchange(&running, NULL);

    if (job)
        tf2js_abandon(job);
}

static void end_out_of_memory(size_t bytes)
{
    fprintf(stderr, "tf2js: out of memory (asked for %zu bytes)\n", bytes);
    remove_unpublished();
    exit(TF2JS_SYSTEM_FAILED);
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
    _exit(TF2JS_SYSTEM_FAILED);
}

void watch_interrupts(tf2js_job *job)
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
    tf2js_on_out_of_memory(end_out_of_memory);
    running = job;
}
