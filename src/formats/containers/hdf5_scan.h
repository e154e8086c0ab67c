/* The part of hdf5.h that calls the HDF5 library. It describes a file as a stream of records. */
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

/*
 * Returns false if writing fails. A damaged file gives neither HDF5_DONE nor HDF5_FAILED. Only one
 * thread may call it at a time. The library stays loaded, with the settings that it had before.
 */
bool hdf5_scan(const void *image, size_t size, const struct limits *limits, FILE *out);

#endif
