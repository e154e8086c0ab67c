/* Samples from .npy and .npz files: the rows of arrays, left in their files where possible. */
#include <inttypes.h>

#include "base/path.h"
#include "data/sample_source.h"
#include "formats/containers/zip_archive.h"
#include "formats/samples/npy.h"

struct array {
    const char *place; /* for messages */
    struct constant *values;
};

struct arrays {
    name_vec keys;
    VEC(struct array) all;
    int *positions; /* for each input, and then the label */
};

static bool add_array(struct sample_source *source, const char *name, const char *place,
                      const struct zip_entry *bytes, struct diagnostic *err)
{
    struct arrays *arrays = source->state;
    struct constant *values =
        npy_open(bytes->buffer, bytes->offset, bytes->size, source->options->limits, err);
    const char *key = arena_strndup(&source->arena, name,
                                    strlen(name) - (ends_with(name, ".npy") ? strlen(".npy") : 0));

    if (!values)
        return with_context(err, "%s", place);
    vec_push(&arrays->keys, key);
    vec_push(&arrays->all, (struct array){place, values});
    return true;
}

static bool add_archive(struct sample_source *source, struct buffer *file, const char *path,
                        struct diagnostic *err)
{
    struct zip_archive *archive = zip_archive_open(file, err);
    bool ok = archive || with_context(err, "%s", path);

    for (int64_t i = 0; ok && i < zip_archive_count(archive); i++) {
        const char *name = zip_archive_name(archive, i),
                   *place = arena_format(&source->arena, "%s: %s", path, name);
        struct zip_entry entry = {0};

        ok = zip_archive_read(archive, name, source->options->limits, &entry, err)
                 ? add_array(source, name, place, &entry, err)
                 : with_context(err, "%s", path);
        buffer_release(entry.buffer);
    }
    zip_archive_close(archive);
    return ok;
}

static bool add_file(struct sample_source *source, const char *given, struct diagnostic *err)
{
    const char *equals = path_is_file(given) ? NULL : strchr(given, '='),
               *path = equals ? equals + 1 : given;
    const char *name =
        equals ? arena_strndup(&source->arena, given, (size_t)(equals - given)) : path_base(path);
    struct buffer *file = buffer_open(path, source->options->limits, err);
    bool ok = file && (is_npy(file) ? add_array(source, name, path,
                                                &(struct zip_entry){file, 0, file->size}, err)
                                    : add_archive(source, file, path, err));

    buffer_release(file);
    return ok;
}

static struct tensor *read_row(const struct array *array, int64_t index, struct diagnostic *err)
{
    const struct constant *values = array->values;
    struct shape shape = values->shape;

    shape_remove(&shape, 0);
    if (values->tensor)
        return tensor_view(values->tensor, index * shape_elements(&shape), &shape);

    struct tensor *row = tensor_new(values->dtype, &shape);

    if (!constant_read(values, (size_t)index * tensor_bytes(row), tensor_bytes(row), row->data,
                       err))
        tensors_release(&row, 1);
    return row;
}

static bool load_rows(const struct sample_source *self, int64_t index, struct tensor **tensors,
                      int64_t *label, struct diagnostic *err)
{
    const struct arrays *arrays = self->state;
    int inputs = self->options->inputs.count;

    for (int i = 0; i < inputs + self->has_labels; i++) {
        const struct array *array = &arrays->all.items[arrays->positions[i]];
        struct tensor *row = read_row(array, index, err);

        if (row && i == inputs)
            *label = label_from_values(row);
        else if (row)
            tensors[i] = field_from_values(&self->fields[i], row, err);
        tensor_release(row);
        if (!row || (i < inputs && !tensors[i]))
            return with_context(err, "%s: row %" PRId64, array->place, index);
    }
    return true;
}

/* Allows for an array that is one sample without a row axis, or has a whole input in each row. */
static void settle_rows(struct array *array, struct field *field)
{
    struct shape shape = array->values->shape;

    if (field && shape.rank == field->input->shape.rank + 1 && shape.rank > 1 &&
        shape.dims[shape.rank - 1] != 1)
        field_make_whole(field);
    if ((shape.rank == 0 || (field && shape_is_known(&field->shape) &&
                             shape_equal(&shape, &field->shape) && shape_elements(&shape) > 1)) &&
        shape_insert(&shape, 0, 1)) {
        struct constant *one = constant_reshape(array->values, &shape);

        constant_release(array->values);
        array->values = one;
    }
}

static bool count_rows(struct sample_source *source, struct diagnostic *err)
{
    struct arrays *arrays = source->state;
    int inputs = source->options->inputs.count;

    for (int i = 0; i < inputs + source->has_labels; i++) {
        struct array *array = &arrays->all.items[arrays->positions[i]];

        settle_rows(array, i < inputs ? &source->fields[i] : NULL);
        if (i > 0 && array->values->shape.dims[0] != source->count)
            return bad_input(err,
                             "%s: it has %" PRId64 " rows, where the other arrays have %" PRId64,
                             array->place, array->values->shape.dims[0], source->count);
        if (array->values->count == 0)
            return bad_input(err, "%s: the array is empty", array->place);
        source->count = array->values->shape.dims[0];
    }
    return true;
}

static void destroy(void *state)
{
    struct arrays *arrays = state;

    for (int i = 0; i < arrays->all.count; i++)
        constant_release(arrays->all.items[i].values);
    vec_free(&arrays->all);
    vec_free(&arrays->keys);
}

bool open_arrays(struct sample_source *source, const name_vec *paths, struct diagnostic *err)
{
    struct arrays *arrays = arena_alloc(&source->arena, 1, sizeof *arrays);
    int inputs = source->options->inputs.count;

    source->state = arrays;
    source->load = load_rows;
    source->destroy = destroy;
    for (int i = 0; i < paths->count; i++)
        if (!add_file(source, paths->items[i], err))
            return false;
    arrays->positions = arena_alloc(&source->arena, (size_t)inputs + 1, sizeof(int));
    if (!match_keys(source->options, &arrays->keys, arrays->keys.count == 1 ? 0 : UNKNOWN,
                    arrays->positions, err))
        return with_context(err, "%s", paths->items[0]);
    source->has_labels = arrays->positions[inputs] != UNKNOWN && arrays->keys.count > 1;
    return count_rows(source, err);
}
