/* Ways out of the program that skip the usual clean-up: signals, and running out of memory. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"

/* The program's one mutable global: a handler has no other way to learn of these. */
static struct {
    _Atomic(tf2js_job *) job;
    struct cli *cli;
    atomic_bool is_out_of_memory;
} running;

static void remove_unpublished(void)
{
    tf2js_job *job = atomic_exchange(&running.job, NULL);

    if (job)
        tf2js_abandon(job);
}

#define EARLY_MESSAGE "out of memory while starting"
#define EARLY_REMEDY "Give tf2js more memory."

static void end_out_of_memory(size_t bytes)
{
    static const tf2js_diagnostic early = {"error", "system", "", "", EARLY_MESSAGE, EARLY_REMEDY};
    static const char early_report[] =
        "{\"diagnostics\":[],\"error\":{\"severity\":\"error\",\"cause\":\"system\",\"message\":"
        "\"" EARLY_MESSAGE "\",\"remedy\":\"" EARLY_REMEDY "\"},\"ok\":false,\"exit_status\":4}";
    const tf2js_job *job = running.job;
    const char *report = NULL;
    const tf2js_diagnostic *error = job ? tf2js_out_of_memory(job, &report) : NULL;

    (void)bytes;
    /* Several threads may run out at once. The first speaks, and ends the process. */
    while (atomic_exchange(&running.is_out_of_memory, true))
        pause();
    remove_unpublished();
    if (running.cli->wants_json)
        puts(report ? report : early_report);
    print_diagnostic(running.cli, error ? error : &early);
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

void watch_interrupts(struct cli *cli, tf2js_job *job)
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
    running.cli = cli;
    running.job = job;
}
