#include "base/thread.h"

#include <locale.h>
#include <signal.h>

#include "base/alloc.h"

enum { STACK_BYTES = 1 << 20 };

struct launch {
    void *(*run)(void *);
    void *argument;
    locale_t locale;
};

static void *run_in_locale(void *argument)
{
    struct launch launch = *(struct launch *)argument;

    free(argument);
    uselocale(launch.locale);
    return launch.run(launch.argument);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    struct launch *launch = xmalloc(sizeof *launch);
    pthread_attr_t attributes;
    sigset_t endings, before;

    *launch = (struct launch){run, argument, uselocale((locale_t)0)};
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    bool started = pthread_create(thread, &attributes, run_in_locale, launch) == 0;

    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        free(launch);
    return started;
}
