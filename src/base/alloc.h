/* Allocation that never returns NULL: running out of memory ends the process. */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/diagnostic.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define NEVER_NULL __attribute__((returns_nonnull))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *block, size_t count, size_t size) NEVER_NULL;
/* Aligned for any vector instruction. Release with free(). */
void *xaligned(size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t size) NEVER_NULL;
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *xvformat(const char *format, va_list args) NEVER_NULL;

/* The library's one setting for the whole process. See tf2js_on_out_of_memory. */
extern void (*_Atomic out_of_memory_handler)(size_t size);
/* Calls the handler, and aborts if there is none or it returns. */
_Noreturn void out_of_memory(size_t size);

#endif
