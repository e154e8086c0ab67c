#include "formats/containers/hdf5_scan.h"

struct record_stream {
    FILE *out;
    bool is_cut_short; /* a stream in memory that cannot grow does not set ferror() */
};

static void send(struct record_stream *stream, struct hdf5_record record, const char *path,
                 const void *payload)
{
    record.path_size = strlen(path) + 1;
    if (fwrite(&record, sizeof record, 1, stream->out) != 1 ||
        fwrite(path, 1, record.path_size, stream->out) != record.path_size ||
        (payload && fwrite(payload, 1, record.payload_size, stream->out) != record.payload_size))
        stream->is_cut_short = true;
}

#ifdef HAVE_HDF5

#include <dlfcn.h>
#include <hdf5.h>

#ifndef HDF5_SONAME
#define HDF5_SONAME "libhdf5.so"
#endif

// clang-format off
#define HDF5_SYMBOLS(X)                                                                            \
    X(H5open) X(H5Eset_auto2) X(H5PLset_loading_state) X(H5Fopen) X(H5Lvisit) X(H5Iget_type)       \
    X(H5Oopen) X(H5Oclose) X(H5Aiterate2) X(H5Aopen) X(H5Aget_type) X(H5Aget_space) X(H5Aread)     \
    X(H5Aclose) X(H5Dget_type) X(H5Dget_space) X(H5Dget_create_plist) X(H5Dget_offset) X(H5Dread)  \
    X(H5Pcreate) X(H5Pset_fapl_core) X(H5Pset_file_image) X(H5Pset_file_image_callbacks)           \
    X(H5Pget_layout) X(H5Pget_external_count) X(H5Pclose) X(H5Sget_simple_extent_npoints)          \
    X(H5Sget_simple_extent_ndims) X(H5Sget_simple_extent_dims) X(H5Sclose) X(H5Tget_class)         \
    X(H5Tget_size) X(H5Tget_sign) X(H5Tget_order) X(H5Tget_ebias) X(H5Tset_order) X(H5Tcopy)       \
    X(H5Tis_variable_str) X(H5Tget_native_type) X(H5Tclose) X(H5P_CLS_FILE_ACCESS_ID_g)            \
    X(H5Eget_auto2) X(H5Eclear2) X(H5PLget_loading_state) X(H5Fclose) X(H5free_memory)
// clang-format on

/* Some names are macros for a numbered version, so they are expanded before they are quoted. */
#define QUOTED(name) #name

struct scanner {
#define DECLARE(name) __typeof__(name) *name;
    HDF5_SYMBOLS(DECLARE)
#undef DECLARE
    const struct limits *limits;
    struct record_stream *stream;
    const char *path; /* of the group or dataset being visited */
    uint64_t decoded_bytes;
    struct diagnostic *err;
};

/* Define HDF5_LINKED where the library is linked in, as it must be without dlopen. */
static bool load_library(struct scanner *scan)
{
#ifdef HDF5_LINKED
    bool found = true;
#define LOAD(name) scan->name = &name;
#else
    void *library = dlopen(HDF5_SONAME, RTLD_LAZY);
    bool found = library != NULL;

    /* The dynamic loader sets no errno, and says this where mmap fails. */
    if (!found && strstr(dlerror(), " map ")) {
        error_set(scan->err, CAUSE_MEMORY, "the HDF5 library does not fit");
        return false;
    }
#define LOAD(name) found = found && (scan->name = dlsym(library, QUOTED(name))) != NULL;
#endif
    HDF5_SYMBOLS(LOAD)
#undef LOAD
    if (found && scan->H5open() >= 0)
        return true;
    error_set(scan->err, CAUSE_SYSTEM, "reading it needs the HDF5 library, %s", HDF5_SONAME);
    return with_remedy(scan->err, "Install it: libhdf5-dev on Debian and Ubuntu.");
}

/* These callbacks make the library work on the caller's image, where it would copy it. */

static void *share_image(size_t size, H5FD_file_image_op_t reason, void *image)
{
    (void)size, (void)reason;
    return image;
}

static void *skip_copy(void *to, const void *from, size_t size, H5FD_file_image_op_t reason,
                       void *image)
{
    (void)from, (void)size, (void)reason, (void)image;
    return to;
}

static herr_t keep_image(void *block, H5FD_file_image_op_t reason, void *image)
{
    (void)block, (void)reason, (void)image;
    return 0;
}

static void *share_state(void *image)
{
    return image;
}

static herr_t keep_state(void *image)
{
    (void)image;
    return 0;
}

static hid_t open_image(const struct scanner *scan, void *image, size_t size)
{
    enum { READ_ONLY = 0 };
    H5FD_file_image_callbacks_t callbacks = {share_image, skip_copy,  NULL, keep_image,
                                             share_state, keep_state, image};
    hid_t access = scan->H5Pcreate(*scan->H5P_CLS_FILE_ACCESS_ID_g), file = -1;
    /*
     * The library insists on a name that no file has. It takes two files of one name for the same
     * file, and a damaged one may fail to close, so no name is used twice.
     */
    static unsigned long opened;
    char name[48];

    snprintf(name, sizeof name, "/dev/null/tf2js-%lu", opened++);
    if (scan->H5Pset_fapl_core(access, 1, false) >= 0 &&
        scan->H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        scan->H5Pset_file_image(access, image, size) >= 0)
        file = scan->H5Fopen(name, READ_ONLY, access);
    scan->H5Pclose(access);
    return file;
}

static bool read_texts(const struct scanner *scan, hid_t attribute, hid_t type, struct text *texts)
{
    hid_t space = scan->H5Aget_space(attribute), native = scan->H5Tget_native_type(type, 0);
    hssize_t count = scan->H5Sget_simple_extent_npoints(space);
    bool indirect = scan->H5Tis_variable_str(type) > 0;
    size_t size = indirect ? sizeof(char *) : scan->H5Tget_size(native);
    char *items = count >= 0 ? calloc((size_t)count + 1, size) : NULL;
    bool ok = items && scan->H5Aread(attribute, native, items) >= 0;

    for (hssize_t i = 0; ok && i < count; i++) {
        char *text = indirect ? ((char **)items)[i] : items + i * size;

        if (text)
            text_add_bytes(texts, text, indirect ? strlen(text) : strnlen(text, size));
        text_add_bytes(texts, "", 1);
        if (indirect)
            scan->H5free_memory(text);
    }
    free(items);
    scan->H5Tclose(native);
    scan->H5Sclose(space);
    return ok;
}

static herr_t visit_attribute(hid_t group, const char *name, const H5A_info_t *info, void *state)
{
    const struct scanner *scan = state;
    hid_t attribute = scan->H5Aopen(group, name, H5P_DEFAULT), type = scan->H5Aget_type(attribute);
    struct text texts = {0};
    bool ok = type >= 0 &&
              (scan->H5Tget_class(type) != H5T_STRING || read_texts(scan, attribute, type, &texts));

    (void)info;
    if (ok && texts.size > 0) {
        char *path = xformat("%s" HDF5_ATTRIBUTE_MARK "%s", scan->path, name);

        send(scan->stream, (struct hdf5_record){HDF5_ATTRIBUTE, .payload_size = texts.size}, path,
             texts.data);
        free(path);
    }
    text_free(&texts);
    scan->H5Tclose(type);
    scan->H5Aclose(attribute);
    return ok ? 0 : -1;
}

static bool scan_group(struct scanner *scan, hid_t group)
{
    return scan->H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, visit_attribute, scan) >=
           0;
}

static enum dtype element_dtype(const struct scanner *scan, hid_t type)
{
    static const enum dtype floats[] = {[2] = DT_HALF, [4] = DT_FLOAT, [8] = DT_DOUBLE},
                            signeds[] = {[1] = DT_INT8, DT_INT16, [4] = DT_INT32, [8] = DT_INT64},
                            others[] = {
                                [1] = DT_UINT8, DT_UINT16, [4] = DT_UINT32, [8] = DT_UINT64};
    static const size_t ieee_biases[] = {[2] = 15, [4] = 127, [8] = 1023};
    size_t size = scan->H5Tget_size(type);
    H5T_class_t class = scan->H5Tget_class(type);

    if (size >= COUNT_OF(floats))
        return DT_UNKNOWN;
    if (class == H5T_FLOAT)
        return scan->H5Tget_ebias(type) == ieee_biases[size] ? floats[size] : DT_UNKNOWN;
    /* HDF5 has no bfloat16, so h5py stores it as two opaque bytes. */
    if (class == H5T_OPAQUE)
        return size == 2 ? DT_BFLOAT16 : DT_UNKNOWN;
    if (class == H5T_INTEGER)
        return scan->H5Tget_sign(type) == H5T_SGN_NONE ? others[size] : signeds[size];
    return DT_UNKNOWN;
}

static bool read_shape(const struct scanner *scan, hid_t dataset, struct shape *shape)
{
    hid_t space = scan->H5Dget_space(dataset);
    int rank = scan->H5Sget_simple_extent_ndims(space);
    hsize_t sizes[MAX_RANK];
    int64_t dims[MAX_RANK];
    bool ok = rank >= 0 && rank <= MAX_RANK &&
              scan->H5Sget_simple_extent_dims(space, sizes, NULL) == rank;

    for (int i = 0; ok && i < rank; i++)
        dims[i] = (int64_t)MIN(sizes[i], (hsize_t)INT64_MAX);
    scan->H5Sclose(space);
    return ok && shape_from_dims(shape, dims, rank, scan->err);
}

/* Sends the elements of a dataset that is chunked, compressed or big-endian. */
static bool send_decoded(struct scanner *scan, hid_t dataset, hid_t type, struct hdf5_record record)
{
    record.kind = HDF5_DECODED;
    record.payload_size = (uint64_t)shape_elements(&record.shape) * dtype_size(record.dtype);
    scan->decoded_bytes += record.payload_size;
    if (!limit_check(scan->limits, LIMIT_DECOMPRESSED_BYTES, scan->decoded_bytes, scan->err))
        return false;

    void *elements = calloc(record.payload_size + 1, 1);

    if (!elements)
        return failed_system(scan->err, "%s cannot be decoded", scan->path);

    hid_t wanted = scan->H5Tcopy(type);
    bool ok = (record.dtype == DT_BFLOAT16 || scan->H5Tset_order(wanted, H5T_ORDER_LE) >= 0) &&
              scan->H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements) >= 0;

    if (ok)
        send(scan->stream, record, scan->path, elements);
    free(elements);
    scan->H5Tclose(wanted);
    return ok;
}

static bool points_outside(const struct scanner *scan)
{
    error_set(scan->err, CAUSE_INPUT, "%s points outside the file, which is not allowed",
              scan->path);
    return with_remedy(scan->err, "Save the model again as one self-contained file.");
}

static bool scan_dataset(struct scanner *scan, hid_t dataset)
{
    hid_t storage = scan->H5Dget_create_plist(dataset);
    H5D_layout_t layout = scan->H5Pget_layout(storage);
    int external_files = scan->H5Pget_external_count(storage);

    scan->H5Pclose(storage);
    if (layout == H5D_VIRTUAL || external_files > 0)
        return points_outside(scan);

    hid_t type = scan->H5Dget_type(dataset);
    struct hdf5_record record = {HDF5_STORED, element_dtype(scan, type),
                                 .offset = scan->H5Dget_offset(dataset)};
    bool ok = storage >= 0 && type >= 0;

    if (ok && record.dtype != DT_UNKNOWN) {
        ok = read_shape(scan, dataset, &record.shape);
        if (ok && record.offset != HADDR_UNDEF &&
            (record.dtype == DT_BFLOAT16 || scan->H5Tget_order(type) == H5T_ORDER_LE))
            send(scan->stream, record, scan->path, NULL);
        else
            ok = ok && send_decoded(scan, dataset, type, record);
    }
    scan->H5Tclose(type);
    return ok;
}

/* Only hard links are followed. */
static herr_t visit_link(hid_t root, const char *path, const H5L_info_t *link, void *state)
{
    struct scanner *scan = state;

    scan->path = path;
    if (!check_not_cancelled(scan->limits, scan->err))
        return -1;
    if (link->type != H5L_TYPE_HARD)
        return link->type == H5L_TYPE_SOFT || points_outside(scan) ? 0 : -1;

    hid_t object = scan->H5Oopen(root, path, H5P_DEFAULT);
    H5I_type_t kind = scan->H5Iget_type(object);
    bool ok = kind == H5I_GROUP     ? scan_group(scan, object)
              : kind == H5I_DATASET ? scan_dataset(scan, object)
                                    : object >= 0;

    scan->H5Oclose(object);
    return ok ? 0 : -1;
}

static bool scan_image(const void *image, size_t size, const struct limits *limits,
                       struct record_stream *stream, struct diagnostic *err)
{
    struct scanner scan = {.limits = limits, .stream = stream, .path = "", .err = err};
    H5E_auto2_t printer = NULL;
    void *printer_state = NULL;
    unsigned plugins = 0;

    if (!load_library(&scan))
        return false;
    /* No errors are printed, and no filter that the file names is loaded and run. */
    scan.H5Eget_auto2(H5E_DEFAULT, &printer, &printer_state);
    scan.H5PLget_loading_state(&plugins);
    scan.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    scan.H5PLset_loading_state(0);

    hid_t file = open_image(&scan, (void *)image, size);
    bool ok = file >= 0 && scan_group(&scan, file) &&
              scan.H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &scan) >= 0;

    scan.H5Fclose(file);
    scan.H5Eclear2(H5E_DEFAULT);
    scan.H5PLset_loading_state(plugins);
    scan.H5Eset_auto2(H5E_DEFAULT, printer, printer_state);
    return ok;
}

#else

static bool scan_image(const void *image, size_t size, const struct limits *limits,
                       struct record_stream *stream, struct diagnostic *err)
{
    (void)image, (void)size, (void)limits, (void)stream;
    error_set(err, CAUSE_SYSTEM, "is an HDF5 file, and this tf2js was built without HDF5");
    return with_remedy(err, "Install libhdf5-dev and build tf2js again.");
}

#endif

bool hdf5_scan(const void *image, size_t size, const struct limits *limits, FILE *out)
{
    struct record_stream stream = {.out = out};
    struct diagnostic err = {0};

    if (scan_image(image, size, limits, &stream, &err))
        send(&stream, (struct hdf5_record){.kind = HDF5_DONE}, "", NULL);
    else if (err.cause != CAUSE_NONE)
        send(&stream, (struct hdf5_record){HDF5_FAILED, .payload_size = sizeof err}, "", &err);
    return !stream.is_cut_short;
}
