/* Stands in for the parts of src/ and of the C library that would need an operating system. */
#include "base/alloc.h"
#include "base/os.h"
#include "formats/file_range.h"
#include "host.h"

enum { PAGE_BYTES = 64 << 10, LEAST_GROWTH = 16 << 20 };

bool measure_file(const char *path, uint64_t *size)
{
    double found = host_file_size(path);

    *size = found < 0 ? 0 : (uint64_t)found;
    return found >= 0;
}

bool read_file_range(const char *path, uint64_t offset, size_t size, uint8_t *to,
                     struct diagnostic *err)
{
    (void)err;
    host_read_file(path, (double)offset, size, to);
    return true;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
bool __wrap_path_links_outside(const char *path, const char *model)
{
    (void)path, (void)model;
    return false;
}

bool os_has_fast_simd(void)
{
    return true;
}

int os_processor_count(void)
{
    return 1;
}

void os_poll_host(void)
{
}

void os_relax(void)
{
}

void os_prefer_huge_pages(void *block, size_t size)
{
    (void)block, (void)size;
}

#ifdef __wasm__

size_t emscripten_get_heap_size(void)
{
    return MIN(__builtin_wasm_memory_size(0), SIZE_MAX / PAGE_BYTES) * PAGE_BYTES;
}

/* Growing is slow, so it takes more than is asked for if it can. */
int emscripten_resize_heap(size_t size)
{
    size_t pages = (size - emscripten_get_heap_size()) / PAGE_BYTES + 1;
    size_t spare = MAX(emscripten_get_heap_size() / 4, LEAST_GROWTH) / PAGE_BYTES;

    return __builtin_wasm_memory_grow(0, pages + spare) != SIZE_MAX ||
           __builtin_wasm_memory_grow(0, pages) != SIZE_MAX;
}

#endif
