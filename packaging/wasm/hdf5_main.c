/*
 * The module that holds the HDF5 library. Each file gets a fresh instance, which is to WebAssembly
 * what the child process is to the native program: a damaged file can only crash that.
 */
#include <errno.h>
#include <unistd.h>

#include "base/os.h"
#include "formats/containers/hdf5_scan.h"

void scan(const void *image, size_t size, double most_decoded);

void os_poll_host(void)
{
}

static void end_out_of_memory(size_t size)
{
    (void)size;
    _exit(ENOMEM);
}

/* Writes the records to standard output. */
void scan(const void *image, size_t size, double most_decoded)
{
    struct limits limits = default_limits;

    out_of_memory_handler = end_out_of_memory;
    limits.most[LIMIT_DECOMPRESSED_BYTES] = (uint64_t)most_decoded;
    if (hdf5_scan(image, size, &limits, stdout))
        fflush(stdout);
}
