/* Assembles the slice that is asked for from the slices in which a tensor was saved. */
#include <ctype.h>

#include "formats/checkpoint/index.h"
#include "formats/protobuf/tensor_proto.h"

/* A block of a tensor. */
struct box {
    int64_t start[MAX_RANK];
    struct shape shape;
};

struct part {
    struct box box;
    struct constant *constant;
};

struct assembly {
    struct box wanted;
    VEC(struct part) parts;
};

static void put_byte(struct text *key, uint64_t byte)
{
    text_add_bytes(key, &(uint8_t){(uint8_t)byte}, 1);
}

/* Appends a number in TensorFlow's OrderedCode: big-endian, with a flipped bit for each byte. */
static void put_ordered_number(struct text *key, int64_t number)
{
    int size = 1;

    while (size < 9 && number >= INT64_C(1) << (7 * size - 1))
        size++;
    for (int i = 0; i < size; i++) {
        int shift = 8 * (size - 1 - i), flipped = MIN(MAX(size - 8 * i, 0), 8);

        put_byte(key, (shift < 64 ? (uint64_t)number >> shift : 0) ^ (0xff00U >> flipped));
    }
}

static const Tf__BundleEntry *find_part(const struct checkpoint *checkpoint, const char *name,
                                        const Tf__Slice *slice)
{
    struct text key = {0};

    put_byte(&key, 0);
    text_add(&key, name);
    text_add_bytes(&key, "\0\1", 2);
    put_byte(&key, slice->n_extent > 0);
    if (slice->n_extent > 0)
        put_byte(&key, slice->n_extent);
    for (size_t i = 0; i < slice->n_extent; i++) {
        put_ordered_number(&key, slice->extent[i]->start);
        put_ordered_number(&key, slice->extent[i]->has_length ? slice->extent[i]->length : -1);
    }

    const Tf__BundleEntry *entry = strmap_get_bytes(&checkpoint->entries, key.data, key.size);

    text_free(&key);
    return entry;
}

static bool box_fits(const struct box *box, const struct shape *whole)
{
    for (int i = 0; i < whole->rank; i++)
        if (box->start[i] < 0 || box->shape.dims[i] < 0 || box->start[i] > whole->dims[i] ||
            box->shape.dims[i] > whole->dims[i] - box->start[i])
            return false;
    return true;
}

static bool box_from_message(const Tf__Slice *slice, const struct shape *whole, struct box *box)
{
    *box = (struct box){.shape = *whole};
    if (slice->n_extent != (size_t)whole->rank)
        return false;
    for (int i = 0; i < whole->rank; i++) {
        box->start[i] = slice->extent[i]->start;
        if (slice->extent[i]->has_length)
            box->shape.dims[i] = slice->extent[i]->length;
    }
    return box_fits(box, whole);
}

/* Parses a number and skips the separator after it, which the last one may lack. */
static bool take_number(const char **text, char separator, int64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoll(*text, &end, 10);
    *text = end + (*end == separator);
    return *end == separator || !*end;
}

static bool box_from_text(const char *text, const struct shape *whole, struct box *box)
{
    int64_t size;

    *box = (struct box){.shape = *whole};
    if (!*text)
        return true;
    for (int i = 0; i < whole->rank; i++)
        if (!take_number(&text, ' ', &size) || size != whole->dims[i])
            return false;
    for (int i = 0; i < whole->rank; i++) {
        if (*text == '-')
            text += 1 + (text[1] == ':');
        else if (!take_number(&text, ',', &box->start[i]) ||
                 !take_number(&text, ':', &box->shape.dims[i]))
            return false;
    }
    return !*text && box_fits(box, whole);
}

static struct box overlap(const struct box *a, const struct box *b)
{
    struct box both = *a;

    for (int i = 0; i < a->shape.rank; i++) {
        int64_t end = MIN(a->start[i] + a->shape.dims[i], b->start[i] + b->shape.dims[i]);

        both.start[i] = MAX(a->start[i], b->start[i]);
        both.shape.dims[i] = MAX(end - both.start[i], 0);
    }
    return both;
}

/* Maps the flat `index` of an element of `inner` to its flat index in `outer`. */
static int64_t index_within(const struct box *outer, const struct box *inner, int64_t index)
{
    int64_t place = 0, stride = 1;

    for (int i = inner->shape.rank - 1; i >= 0; i--) {
        place += (inner->start[i] - outer->start[i] + index % inner->shape.dims[i]) * stride;
        index /= inner->shape.dims[i];
        stride *= outer->shape.dims[i];
    }
    return place;
}

static bool copy_part(struct tensor *to, const struct box *wanted, const struct part *part,
                      struct diagnostic *err)
{
    struct box both = overlap(wanted, &part->box);
    int64_t count = shape_elements(&both.shape);
    int64_t row = both.shape.rank > 0 ? shape_dim(&both.shape, -1) : 1;
    struct tensor *from = constant_load(part->constant, err);

    for (int64_t i = 0; from && i < count; i += row)
        tensor_copy(to, index_within(wanted, &both, i), from, index_within(&part->box, &both, i),
                    row);
    tensor_release(from);
    return from != NULL;
}

static struct tensor *load_assembly(const struct constant *self, struct diagnostic *err)
{
    const struct assembly *assembly = self->state;
    struct tensor *tensor = tensor_new(self->dtype, &self->shape);

    tensor_clear(tensor);
    for (int i = 0; i < assembly->parts.count; i++) {
        if (!copy_part(tensor, &assembly->wanted, &assembly->parts.items[i], err)) {
            tensor_release(tensor);
            return NULL;
        }
    }
    return tensor;
}

static void destroy_assembly(void *state)
{
    struct assembly *assembly = state;

    for (int i = 0; i < assembly->parts.count; i++)
        constant_release(assembly->parts.items[i].constant);
    vec_free(&assembly->parts);
    free(assembly);
}

/* A tensor as the index lists it. */
struct listed {
    struct checkpoint *checkpoint;
    const char *name;
    const Tf__BundleEntry *entry;
    struct shape shape;
};

static bool parts_are_wrong(const struct listed *tensor, struct diagnostic *err)
{
    return bad_input(err, "%s: %s: the parts in which it was saved do not make up the tensor",
                     tensor->checkpoint->index->path, tensor->name);
}

static bool add_part(struct assembly *assembly, const struct listed *tensor,
                     const Tf__BundleEntry *stored, const struct box *box, struct diagnostic *err)
{
    if (!stored || stored->dtype != tensor->entry->dtype)
        return parts_are_wrong(tensor, err);

    struct constant *constant = checkpoint_stored(tensor->checkpoint, stored, tensor->name, err);

    if (!constant)
        return false;
    vec_push(&assembly->parts, (struct part){*box, constant});
    return shape_equal(&constant->shape, &box->shape) || parts_are_wrong(tensor, err);
}

static bool gather_parts(struct assembly *assembly, const struct listed *tensor,
                         struct diagnostic *err)
{
    const Tf__BundleEntry *entry = tensor->entry;
    struct box box = {.shape = tensor->shape};
    int64_t covered = 0;

    if (entry->n_slices == 0)
        return add_part(assembly, tensor, entry, &box, err);
    for (size_t i = 0; i < entry->n_slices; i++) {
        if (!box_from_message(entry->slices[i], &tensor->shape, &box))
            return parts_are_wrong(tensor, err);

        struct box both = overlap(&box, &assembly->wanted);
        int64_t count = shape_elements(&both.shape);

        if (count > 0 &&
            !add_part(assembly, tensor,
                      find_part(tensor->checkpoint, tensor->name, entry->slices[i]), &box, err))
            return false;
        covered = dim_add(covered, count);
    }
    return covered == shape_elements(&assembly->wanted.shape) || parts_are_wrong(tensor, err);
}

static struct constant *assemble(const struct listed *tensor, const struct box *wanted,
                                 struct diagnostic *err)
{
    static const struct constant_source source = {NULL, load_assembly, destroy_assembly};
    enum dtype dtype = dtype_from_number(tensor->entry->dtype);
    struct assembly *assembly = xcalloc(1, sizeof *assembly);
    struct constant *constant = NULL;

    assembly->wanted = *wanted;
    if (!tensor_check_size(dtype, &wanted->shape, tensor->checkpoint->limits, err)) {
        error_add_context(err, "%s: %s", tensor->checkpoint->index->path, tensor->name);
    } else if (gather_parts(assembly, tensor, err)) {
        if (assembly->parts.count != 1 ||
            !shape_equal(&assembly->parts.items[0].box.shape, &wanted->shape))
            return constant_new(dtype, &wanted->shape, &source, assembly);
        constant = constant_retain(assembly->parts.items[0].constant);
    }
    destroy_assembly(assembly);
    return constant;
}

static bool look_up(struct checkpoint *checkpoint, const char *name, struct listed *tensor,
                    struct diagnostic *err)
{
    *tensor = (struct listed){checkpoint, name, strmap_get(&checkpoint->entries, name), {0}};
    return (shape_from_message(tensor->entry->shape, &tensor->shape, err) &&
            (shape_is_known(&tensor->shape) || bad_input(err, "its shape is not known"))) ||
           with_context(err, "%s: %s", checkpoint->index->path, name);
}

struct constant *checkpoint_tensor(struct checkpoint *checkpoint, const char *name,
                                   const char *slice, struct diagnostic *err)
{
    struct listed tensor;
    struct box wanted;

    if (!look_up(checkpoint, name, &tensor, err))
        return NULL;
    if (box_from_text(slice, &tensor.shape, &wanted))
        return assemble(&tensor, &wanted, err);
    error_set(err, CAUSE_INPUT, "%s: %s: it was saved as %s, which has no slice \"%s\"",
              checkpoint->index->path, name, shape_label(&tensor.shape).text, slice);
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    const struct box *x = a, *y = b;

    for (int i = 0; i < x->shape.rank; i++)
        if (x->start[i] != y->start[i])
            return x->start[i] < y->start[i] ? -1 : 1;
    return 0;
}

struct constant *checkpoint_part(struct checkpoint *checkpoint, const char *name, int index,
                                 struct diagnostic *err)
{
    struct listed tensor;

    if (!look_up(checkpoint, name, &tensor, err))
        return NULL;

    size_t count = tensor.entry->n_slices;
    struct box *boxes = xcalloc(count, sizeof *boxes);
    struct constant *constant = NULL;
    bool ok = (size_t)index < count;

    for (size_t i = 0; ok && i < count; i++)
        ok = box_from_message(tensor.entry->slices[i], &tensor.shape, &boxes[i]);
    if (ok || parts_are_wrong(&tensor, err)) {
        qsort(boxes, count, sizeof *boxes, compare_starts);
        constant = assemble(&tensor, &boxes[index], err);
    }
    free(boxes);
    return constant;
}
