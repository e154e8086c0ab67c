/* Every call beyond POSIX, each with a portable fallback. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __EMSCRIPTEN__
#define OS_IS_WEBASSEMBLY true
/* Nothing can interrupt WebAssembly, so long loops ask whether the host has cancelled. */
void os_poll_host(void);
#else
#define OS_IS_WEBASSEMBLY false
static inline void os_poll_host(void)
{
}
#endif

/* For a remedy, where WebAssembly is the obstacle. */
#define USE_NATIVE_PROGRAM                                                                         \
    "Use the native tf2js, on Linux or in WSL or Docker: it comes with the Linux wheel, or "       \
    "from `make setup install`."

int os_processor_count(void);
/* The bytes of memory that the machine, the container and `ulimit -v` all allow. */
uint64_t os_memory_limit(void);
/* Whether AVX2, FMA and F16C, or relaxed SIMD, may be used. TF2JS_NO_SIMD=1 says no. */
bool os_has_fast_simd(void);
/* A pause inside a spin loop. */
void os_relax(void);
double os_seconds(void);

/* Keeps freed tensors in the process, which spares the next op its page faults. */
void os_tune_allocator(void);
void os_prefer_huge_pages(void *block, size_t size);
/* Takes part of a read-only file mapping out of the resident set. */
void os_drop_pages(const void *start, size_t size);
/* Only a hint, which makes the writes that follow faster. */
void os_preallocate(int fd, uint64_t size);

#endif
