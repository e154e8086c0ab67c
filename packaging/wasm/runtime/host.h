/* What the runtime imports from web/runtime/instance.mjs. */
#ifndef RUNTIME_HOST_H
#define RUNTIME_HOST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) name
#else
#define EXPORT(name) name
#endif

/* Returns -1 if the model has no such shard. */
double host_file_size(const char *path);
void host_read_file(const char *path, double offset, size_t size, void *to);
/* JavaScript's String.replace, which is what TF.js calls. The caller frees the result. */
char *host_replace(const char *text, size_t size, const char *pattern, const char *rewrite,
                   bool is_global, size_t *result_size);
void host_out_of_memory(size_t size);

/* Has a worker call thread_main(start), with its stack below `stack_top`. */
bool host_start_thread(void *start, void *stack_top);
/* Sleeps while the word has that value, but may return at once. */
void host_wait(atomic_int *word, int value);
void host_wake(atomic_int *word);

#endif
