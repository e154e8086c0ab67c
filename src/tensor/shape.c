#include "tensor/shape.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

struct shape shape_of_rank(int rank)
{
    struct shape shape = {.rank = rank};

    for (int i = 0; i < rank; i++)
        shape.dims[i] = UNKNOWN;
    return shape;
}

bool shape_from_dims(struct shape *shape, const int64_t *dims, int64_t rank, struct diagnostic *err)
{
    int64_t nonzero_product = 1;

    if (rank < 0 || rank > MAX_RANK)
        return unsupported(err, "rank %" PRId64 " is beyond the limit of %d", rank, MAX_RANK);
    *shape = (struct shape){.rank = (int)rank};
    for (int i = 0; i < rank; i++) {
        shape->dims[i] = MAX(dims[i], UNKNOWN);
        nonzero_product = dim_mul(nonzero_product, MAX(dims[i], 1));
    }
    if (nonzero_product > MAX_ELEMENTS)
        return bad_input(err, "the shape %s is impossibly large", shape_label(shape).text);
    return true;
}

bool shape_insert(struct shape *shape, int axis, int64_t dim)
{
    if (shape->rank == MAX_RANK)
        return false;
    for (int i = shape->rank++; i > axis; i--)
        shape->dims[i] = shape->dims[i - 1];
    shape->dims[axis] = dim;
    return true;
}

bool shape_append(struct shape *shape, int64_t dim)
{
    return shape_insert(shape, shape->rank, dim);
}

void shape_remove(struct shape *shape, int axis)
{
    shape->rank--;
    for (int i = axis; i < shape->rank; i++)
        shape->dims[i] = shape->dims[i + 1];
}

bool shape_is_known(const struct shape *shape)
{
    return shape_elements(shape) != UNKNOWN;
}

int64_t shape_dim(const struct shape *shape, int axis)
{
    if (axis < 0)
        axis += shape->rank;
    return axis >= 0 && axis < shape->rank ? shape->dims[axis] : UNKNOWN;
}

int64_t shape_product(const struct shape *shape, int begin, int end)
{
    int64_t product = 1;

    for (int i = begin; i < end; i++)
        product = dim_mul(product, shape->dims[i]);
    return product;
}

int64_t shape_elements(const struct shape *shape)
{
    return shape->rank == UNKNOWN ? UNKNOWN : shape_product(shape, 0, shape->rank);
}

void shape_strides(const struct shape *shape, int64_t strides[MAX_RANK])
{
    int64_t stride = 1;

    for (int i = shape->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape->dims[i];
    }
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

bool shape_merge(struct shape *shape, const struct shape *other)
{
    if (shape->rank == UNKNOWN)
        *shape = *other;
    if (other->rank == UNKNOWN)
        return true;
    if (shape->rank != other->rank)
        return false;
    for (int i = 0; i < shape->rank; i++)
        if (!dim_merge(&shape->dims[i], other->dims[i]))
            return false;
    return true;
}

bool shape_compatible(const struct shape *a, const struct shape *b)
{
    struct shape merged = *a;

    return shape_merge(&merged, b);
}

struct shape shape_relax(const struct shape *a, const struct shape *b)
{
    struct shape common = a->rank == b->rank ? *a : UNKNOWN_SHAPE;

    for (int i = 0; i < common.rank; i++)
        if (a->dims[i] != b->dims[i])
            common.dims[i] = UNKNOWN;
    return common;
}

bool shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out)
{
    if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
        *out = UNKNOWN_SHAPE;
        return true;
    }

    struct shape result = {.rank = MAX(a->rank, b->rank)};

    for (int back = 1; back <= result.rank; back++) {
        int64_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t y = back <= b->rank ? b->dims[b->rank - back] : 1;

        if (x == 1)
            x = y;
        else if (y != 1 && !dim_merge(&x, y))
            return false;
        result.dims[result.rank - back] = x;
    }
    *out = result;
    return true;
}

int64_t dim_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    return __builtin_add_overflow(a, b, &sum) || sum > MAX_ELEMENTS ? MAX_ELEMENTS + 1 : sum;
}

int64_t dim_mul(int64_t a, int64_t b)
{
    int64_t product;

    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    if ((uint64_t)(a | b) < UINT64_C(1) << 28) /* spares 32-bit machines a call */
        return a * b;
    if (__builtin_mul_overflow(a, b, &product) || product > MAX_ELEMENTS)
        return MAX_ELEMENTS + 1;
    return product;
}

bool dim_merge(int64_t *dim, int64_t other)
{
    if (*dim == UNKNOWN)
        *dim = other;
    return other == UNKNOWN || *dim == other;
}

struct label shape_label(const struct shape *shape)
{
    struct label label = {"[*"};
    size_t used = shape->rank == UNKNOWN ? 2 : 1;

    for (int i = 0; i < shape->rank; i++) {
        if (i > 0)
            label.text[used++] = ',';
        if (shape->dims[i] == UNKNOWN)
            label.text[used++] = '?';
        else
            used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%" PRId64,
                                     shape->dims[i]);
    }
    label.text[used] = ']';
    label.text[used + 1] = '\0';
    return label;
}

static bool skip(const char **text, const char *token)
{
    *text += strspn(*text, " ");
    if (!starts_with(*text, token))
        return false;
    *text += strlen(token);
    return true;
}

static bool parse_dim(const char **text, int64_t *dim)
{
    char *end;

    *dim = UNKNOWN;
    if (skip(text, "?") || skip(text, "-1") || skip(text, "None") || skip(text, "null"))
        return true;
    if (!isdigit((unsigned char)**text))
        return false;
    *dim = strtoll(*text, &end, 10);
    *text = end;
    return *dim <= MAX_ELEMENTS;
}

bool shape_parse(const char **text, struct shape *shape)
{
    int64_t dim;

    *shape = SCALAR_SHAPE;
    if (!skip(text, "["))
        return false;
    if (skip(text, "*")) {
        *shape = UNKNOWN_SHAPE;
        return skip(text, "]");
    }
    while (!skip(text, "]"))
        if ((shape->rank > 0 && !skip(text, ",")) || !parse_dim(text, &dim) ||
            !shape_append(shape, dim))
            return false;
    return true;
}
