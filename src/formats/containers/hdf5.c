#include "formats/containers/hdf5.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/containers/hdf5_scan.h"
#include "formats/protobuf/wire.h"

/* The child's allowance of processor time, far above what an intact file takes. */
enum { LEAST_SECONDS = 3, BYTES_PER_SECOND = 2 << 20 };

struct file_image {
    struct buffer *buffer;
    size_t offset, size;
    const struct limits *limits;
};

static unsigned allowed_seconds(const struct file_image *image)
{
    return LEAST_SECONDS + (unsigned)(image->size / BYTES_PER_SECOND);
}

#ifdef __EMSCRIPTEN__

/* Runs hdf5_scan in an instance of its own. Returns all that it wrote, or NULL if out of memory. */
void *host_scan_hdf5(const void *image, size_t size, double most_decoded, unsigned seconds,
                     size_t *report_size);

static struct buffer *scan(const struct file_image *image, struct diagnostic *err)
{
    size_t size = 0;
    void *report = host_scan_hdf5(image->buffer->data + image->offset, image->size,
                                  (double)image->limits->most[LIMIT_DECOMPRESSED_BYTES],
                                  allowed_seconds(image), &size);

    if (!report)
        error_set(err, CAUSE_MEMORY, "its contents do not fit");
    return report ? buffer_wrap(report, size, free) : NULL;
}

#else

static void end_child_out_of_memory(size_t size)
{
    (void)size;
    _exit(ENOMEM);
}

static _Noreturn void run_child(const struct file_image *image, int fd)
{
    rlim_t seconds = allowed_seconds(image);
    FILE *out = fdopen(fd, "w");

    /* The parent's handlers would clear away its half-written files. */
    out_of_memory_handler = end_child_out_of_memory;
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (fd != STDERR_FILENO)
        close(STDERR_FILENO);
    if (out && hdf5_scan(image->buffer->data + image->offset, image->size, image->limits, out))
        fflush(out);
    _exit(0);
}

static struct buffer *read_to_end(int fd)
{
    struct text bytes = {0};
    char chunk[64 << 10];
    ssize_t got;

    while ((got = read(fd, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR))
        text_add_bytes(&bytes, chunk, (size_t)MAX(got, 0));
    return buffer_from_text(&bytes);
}

/* Returns all that the child wrote, whether it finished, crashed or ran out of time. */
static struct buffer *scan_in_child(const struct file_image *image, struct diagnostic *err)
{
    struct buffer *report = NULL;
    int ends[2], status = 0;

    if (pipe(ends) != 0) {
        error_set_errno(err, "cannot make a pipe to read it");
        return NULL;
    }

    pid_t child = fork();

    if (child == 0) {
        close(ends[0]);
        run_child(image, ends[1]);
    }
    if (child < 0)
        error_set_errno(err, "cannot start a process to read it");
    close(ends[1]);
    if (child > 0)
        report = read_to_end(ends[0]);
    close(ends[0]);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!WIFEXITED(status) || WEXITSTATUS(status) != ENOMEM)
        return report;
    error_set(err, CAUSE_MEMORY, "its contents do not fit");
    buffer_release(report);
    return NULL;
}

static struct buffer *scan_in_process(const struct file_image *image)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* HDF5 is not thread-safe */
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);

    if (!out)
        out_of_memory(BUFSIZ);
    pthread_mutex_lock(&lock);

    bool is_written =
        hdf5_scan(image->buffer->data + image->offset, image->size, image->limits, out);

    pthread_mutex_unlock(&lock);
    if (fclose(out) != 0 || !is_written || !bytes)
        out_of_memory(size);
    return buffer_wrap(bytes, size, free);
}

static struct buffer *scan(const struct file_image *image, struct diagnostic *err)
{
    return image->limits->may_fork ? scan_in_child(image, err) : scan_in_process(image);
}

#endif

static bool damaged(struct diagnostic *err)
{
    error_set(err, CAUSE_INPUT, "is a damaged or incomplete HDF5 file");
    return with_remedy(err, "Copy or download it again, or save the model again.");
}

static void add_attribute(struct hdf5_file *file, const char *path, const char *bytes, size_t size)
{
    struct hdf5_texts *texts = arena_alloc(&file->arena, 1, sizeof *texts);

    for (size_t i = 0; i < size; i++)
        texts->count += bytes[i] == '\0';
    texts->items = arena_alloc(&file->arena, (size_t)texts->count, sizeof(char *));
    for (int i = 0; i < texts->count; i++, bytes += strlen(bytes) + 1)
        texts->items[i] = bytes;
    strmap_put(&file->attribute_by_path, path, texts);
}

/* The elements start at the record's offset, and must lie within `room`. */
static bool add_dataset(struct hdf5_file *file, const char *path, const struct hdf5_record *record,
                        const struct file_image *room, struct diagnostic *err)
{
    enum dtype dtype = dtype_from_number(record->dtype);
    struct shape shape;

    if (!dtype_is_plain(dtype) || record->shape.rank < 0 ||
        !shape_from_dims(&shape, record->shape.dims, record->shape.rank, NULL) ||
        !shape_is_known(&shape) || record->offset > room->size ||
        (uint64_t)shape_elements(&shape) * dtype_size(dtype) > room->size - record->offset)
        return damaged(err);
    if (!tensor_check_size(dtype, &shape, room->limits, err))
        return with_context(err, "%s", path);

    struct constant *constant =
        constant_from_buffer(dtype, &shape, room->buffer, room->offset + record->offset);

    vec_push(&file->datasets, (struct hdf5_dataset){path, constant});
    strmap_put(&file->dataset_by_path, path, constant);
    return true;
}

static bool add_record(struct hdf5_file *file, const struct file_image *image, const char *path,
                       struct hdf5_record *record, struct diagnostic *err)
{
    const char *payload = path + record->path_size;
    struct file_image decoded = {file->report, (size_t)(payload - (char *)file->report->data),
                                 record->payload_size, image->limits};

    switch (record->kind) {
    case HDF5_ATTRIBUTE:
        add_attribute(file, path, payload, record->payload_size);
        return true;
    case HDF5_STORED:
        return add_dataset(file, path, record, image, err);
    case HDF5_DECODED:
        record->offset = 0;
        return add_dataset(file, path, record, &decoded, err);
    default:
        if (record->payload_size != sizeof *err)
            return damaged(err);
        if (err)
            memcpy(err, payload, sizeof *err);
        return false;
    }
}

static bool read_report(struct hdf5_file *file, const struct file_image *image,
                        struct diagnostic *err)
{
    const char *at = (char *)file->report->data, *end = at + file->report->size;
    struct hdf5_record record;

    while ((size_t)(end - at) >= sizeof record) {
        memcpy(&record, at, sizeof record);
        at += sizeof record;

        size_t left = (size_t)(end - at);

        if (record.path_size == 0 || record.path_size > left || at[record.path_size - 1] ||
            record.payload_size > left - record.path_size)
            break;
        if (record.kind == HDF5_DONE)
            return true;
        if (!add_record(file, image, at, &record, err))
            return false;
        at += record.path_size + record.payload_size;
    }
    return damaged(err);
}

struct hdf5_file *hdf5_read(struct buffer *buffer, size_t offset, size_t size,
                            const struct limits *limits, struct diagnostic *err)
{
    struct file_image image = {buffer, offset, size, limits};
    struct hdf5_file *file = xcalloc(1, sizeof *file);

    file->report = scan(&image, err);
    if (file->report && read_report(file, &image, err))
        return file;
    hdf5_free(file);
    return NULL;
}

void hdf5_free(struct hdf5_file *file)
{
    if (!file)
        return;
    for (int i = 0; i < file->datasets.count; i++)
        constant_release(file->datasets.items[i].constant);
    vec_free(&file->datasets);
    strmap_free(&file->dataset_by_path);
    strmap_free(&file->attribute_by_path);
    buffer_release(file->report);
    arena_free(&file->arena);
    free(file);
}

struct constant *hdf5_dataset(const struct hdf5_file *file, const char *path)
{
    return strmap_get(&file->dataset_by_path, path);
}

struct hdf5_texts hdf5_attribute(const struct hdf5_file *file, const char *group, const char *name)
{
    char *path = xformat("%s" HDF5_ATTRIBUTE_MARK "%s", group, name);
    const struct hdf5_texts *texts = strmap_get(&file->attribute_by_path, path);

    free(path);
    return texts ? *texts : (struct hdf5_texts){0};
}
