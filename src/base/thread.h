/* Starting a thread that leaves SIGINT and its kin to the main one, which may defer them. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if the system has no thread to spare. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
