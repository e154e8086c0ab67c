/*
 * Starts threads that have their starter's locale, and that block SIGINT, SIGTERM and SIGHUP, so
 * that the starter can defer those signals while it publishes.
 */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if the system has no thread to spare. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
