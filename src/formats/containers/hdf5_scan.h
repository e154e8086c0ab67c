/* The child process's side of hdf5.h, and the records that it sends. */
#ifndef FORMATS_CONTAINERS_HDF5_SCAN_H
#define FORMATS_CONTAINERS_HDF5_SCAN_H

#include <stdio.h>

#include "tensor/tensor.h"

enum hdf5_record_kind {
    HDF5_ATTRIBUTE, /* the payload is its texts, each ending in NUL */
    HDF5_STORED,    /* a dataset that lies whole at `offset` */
    HDF5_DECODED,   /* a dataset whose elements are the payload */
    HDF5_FAILED,    /* the payload is a struct diagnostic */
    HDF5_DONE,
};

/* Followed by the path, with its NUL, and then by the payload. */
struct hdf5_record {
    enum hdf5_record_kind kind;
    enum dtype dtype;
    struct shape shape;
    uint64_t offset, path_size, payload_size;
};

/* Stands between a group's path and the name of its attribute. */
#define HDF5_ATTRIBUTE_MARK "//"

/* Never unloads the library, nor frees all that it takes: the process should end next. */
void hdf5_scan(const void *image, size_t size, const struct limits *limits, FILE *out);

#endif
