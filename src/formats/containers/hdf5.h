/*
 * The arrays and text attributes of an HDF5 file. The HDF5 library can crash or spin on a damaged
 * file, so it runs in a child process if the limits allow a fork, and otherwise in this one.
 */
#ifndef FORMATS_CONTAINERS_HDF5_H
#define FORMATS_CONTAINERS_HDF5_H

#include "base/strmap.h"
#include "tensor/constant.h"

struct hdf5_dataset {
    const char *path; /* "group/name" */
    struct constant *constant;
};

/* Datasets that hold neither floats nor integers are left out, as are attributes without text. */
struct hdf5_file {
    VEC(struct hdf5_dataset) datasets;

    /* Private. */
    struct strmap dataset_by_path, attribute_by_path;
    struct buffer *report;
    struct arena arena;
};

struct hdf5_texts {
    const char **items;
    int count;
};

/* Reads a range of `buffer`. Links and storage that point outside the file are refused. */
MUST_CHECK struct hdf5_file *hdf5_read(struct buffer *buffer, size_t offset, size_t size,
                                       const struct limits *limits, struct diagnostic *err);
void hdf5_free(struct hdf5_file *file);
/* NULL if absent. Retain the constant to keep it beyond the file. */
struct constant *hdf5_dataset(const struct hdf5_file *file, const char *path);
/* Empty if absent. The root group is "". */
struct hdf5_texts hdf5_attribute(const struct hdf5_file *file, const char *group, const char *name);

#endif
