#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "base/os.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

int os_processor_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long online = OS_IS_WEBASSEMBLY ? 1 : sysconf(_SC_NPROCESSORS_ONLN);

    return online > 0 ? (int)online : 1;
}

/* The file holds "max" where there is no limit. */
static uint64_t container_memory_limit(void)
{
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "r");
    char line[32] = "";
    uint64_t bytes = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;

    if (file)
        fclose(file);
    return bytes > 0 ? bytes : UINT64_MAX;
}

uint64_t os_memory_limit(void)
{
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t bytes = container_memory_limit();
    struct rlimit space;

    if (pages > 0 && (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) < bytes)
        bytes = (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE);
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < bytes)
        bytes = space.rlim_cur;
    return bytes < SIZE_MAX ? bytes : SIZE_MAX;
}

bool os_has_fast_simd(void)
{
    const char *disabled = getenv("TF2JS_NO_SIMD");

    if (disabled && disabled[0] == '1')
        return false;
#ifdef __x86_64__
    /* Every processor with these two has F16C. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return OS_IS_WEBASSEMBLY;
#endif
}

void os_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

double os_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void os_tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    mallopt(M_MXFAST, 0);    /* fast bins scatter a large graph's nodes */
    mallopt(M_ARENA_MAX, 2); /* each arena reserves 64 MiB of address space */
#endif
}

#ifdef __linux__
static void advise_whole_pages(const void *start, size_t size, int advice)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped = (page - (uintptr_t)start % page) % page;

    if (size >= skipped + page)
        madvise((char *)start + skipped, (size - skipped) / page * page, advice);
}

void os_prefer_huge_pages(void *block, size_t size)
{
    advise_whole_pages(block, size, MADV_HUGEPAGE);
}

void os_drop_pages(const void *start, size_t size)
{
    advise_whole_pages(start, size, MADV_DONTNEED);
}

void os_preallocate(int fd, uint64_t size)
{
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
}
#else
void os_prefer_huge_pages(void *block, size_t size)
{
    (void)block, (void)size;
}

void os_drop_pages(const void *start, size_t size)
{
    (void)start, (void)size;
}

void os_preallocate(int fd, uint64_t size)
{
    (void)fd, (void)size;
}
#endif
