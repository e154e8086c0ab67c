/* The checksum of checkpoints and TFRecord files. */
#ifndef FORMATS_CRC32C_H
#define FORMATS_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Extends `crc`, which starts as 0, over more bytes. */
uint32_t crc32c(uint32_t crc, const void *bytes, size_t size);
/* The scrambled form in which TensorFlow's files store it. */
uint32_t crc32c_masked(uint32_t crc);

#endif
