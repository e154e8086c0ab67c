/* SparseCross: in each row, a hash of every way to take one feature from each column. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/string/fingerprint.h"

struct column {
    const struct tensor *values;
    const struct tensor *indices; /* NULL if the column is dense */
    int64_t begin, end;           /* the values of the current row */
};

struct crossing {
    struct kernel_call *call;
    int column_count;
    struct column *columns;
    int64_t rows;
};

static bool check_column(struct shape_call *call, int values, int rank)
{
    enum dtype dtype = call->in[values].dtype;

    if (dtype != DT_STRING && !dtype_is_integer(dtype))
        return bad_input(call->err, "features of %s cannot be crossed", dtype_name(dtype));
    return require_rank(call, values, rank);
}

static bool check_sparse_column(struct shape_call *call, int index, int count)
{
    int64_t entries = shape_dim(&call->in[count + index].shape, 0);

    return check_column(call, count + index, 1) &&
           require_index_dtype(call, call->in[index].dtype) &&
           require_index_dtype(call, call->in[2 * count + index].dtype) &&
           require_shape(call, index, &SHAPE(entries, 2)) &&
           require_shape(call, 2 * count + index, &SHAPE(2));
}

bool shape_sparse_cross(struct shape_call *call)
{
    int64_t sparse = attr_int(call->node, "N"), rows = UNKNOWN, width = sparse > 0 ? UNKNOWN : 1;

    for (int i = 0; i < call->out_count; i++)
        call->out[i].dtype = attr_dtype(call->node, "out_type");
    if (!attr_bool(call->node, "hashed_output"))
        return unsupported(call->err, "hashed_output is false, and tf2js only hashes crosses");
    if (sparse < 0 || sparse > call->in_count / 3 || attr_int(call->node, "num_buckets") < 0)
        return bad_input(call->err, "N or num_buckets is impossible");
    for (int i = 0; i < sparse; i++)
        if (!check_sparse_column(call, i, (int)sparse))
            return false;
    for (int i = 3 * (int)sparse; i < call->in_count; i++) {
        if (!check_column(call, i, 2) || !require_shape(call, i, &SHAPE(rows, UNKNOWN)))
            return false;
        dim_merge(&rows, shape_dim(&call->in[i].shape, 0));
        width = dim_mul(width, shape_dim(&call->in[i].shape, 1));
    }
    call->out[0].shape = SHAPE(dim_mul(rows, width), 2);
    call->out[1].shape = SHAPE(dim_mul(rows, width));
    call->out[2].shape = SHAPE(2);
    return require_index_dtype(call, call->out[0].dtype);
}

/* Moves every column on to this row, and returns the number of its crosses. */
static int64_t enter_row(const struct crossing *c, int64_t row)
{
    int64_t crosses = 1;

    for (struct column *column = c->columns; column < c->columns + c->column_count; column++) {
        column->end = column->begin = row == 0 ? 0 : column->end;
        if (!column->indices)
            column->end += column->values->shape.dims[1];
        while (column->indices && column->end < column->values->count &&
               tensor_get_int(column->indices, 2 * column->end) == row)
            column->end++;
        crosses = dim_mul(crosses, column->end - column->begin);
    }
    return crosses;
}

/* Hashes one of the current row's crosses, among which the last column varies fastest. */
static int64_t hash_cross(const struct crossing *c, int64_t cross, int64_t crosses)
{
    uint64_t hash = (uint64_t)attr_int(c->call->node, "hash_key");
    int64_t buckets = attr_int(c->call->node, "num_buckets");

    for (struct column *column = c->columns; column < c->columns + c->column_count; column++) {
        const struct tensor *values = column->values;

        crosses /= column->end - column->begin;

        int64_t at = column->begin + cross / crosses % (column->end - column->begin);

        hash = combine_fingerprints(hash, values->dtype == DT_STRING
                                              ? fingerprint(values->strings[at])
                                              : (uint64_t)tensor_get_int(values, at));
    }
    return (int64_t)(hash % (uint64_t)(buckets > 0 ? buckets : INT64_MAX));
}

static bool write_crosses(const struct crossing *c)
{
    struct kernel_call *call = c->call;
    int64_t total = 0, widest = 0;

    for (int64_t row = 0; row < c->rows; row++) {
        int64_t crosses = enter_row(c, row);

        total = dim_add(total, crosses);
        widest = MAX(widest, crosses);
    }
    if (!call->out[1] &&
        (!kernel_output(call, 0, &SHAPE(total, 2)) || !kernel_output(call, 1, &SHAPE(total))))
        return false;
    for (int64_t row = 0, at = 0; row < c->rows; row++) {
        for (int64_t cross = 0, crosses = enter_row(c, row); cross < crosses; cross++, at++) {
            tensor_set_int(call->out[0], 2 * at, row);
            tensor_set_int(call->out[0], 2 * at + 1, cross);
            tensor_set_int(call->out[1], at, hash_cross(c, cross, crosses));
        }
    }
    tensor_set_int(call->out[2], 0, c->rows);
    tensor_set_int(call->out[2], 1, widest);
    return true;
}

bool cpu_sparse_cross(struct kernel_call *call)
{
    int sparse = (int)attr_int(call->node, "N");
    const struct tensor *last = call->in[call->in_count - 1];
    struct crossing c = {call, call->in_count - 2 * sparse,
                         .rows = call->in_count > 3 * sparse ? last->shape.dims[0]
                                                             : tensor_get_int(last, 0)};

    for (int i = 0; i < sparse; i++)
        if (c.rows < 0 || tensor_get_int(call->in[2 * sparse + i], 0) != c.rows)
            return bad_input(call->err, "the columns differ in their numbers of rows");
    if (!tensor_check_size(DT_INT64, &SHAPE(c.rows), call->runtime->limits, call->err))
        return false;
    c.columns = xcalloc((size_t)c.column_count, sizeof *c.columns);
    for (int i = 0; i < c.column_count; i++)
        c.columns[i] = (struct column){call->in[i + (i < sparse ? 1 : 2) * sparse],
                                       .indices = i < sparse ? call->in[i] : NULL};

    bool ok = write_crosses(&c);

    free(c.columns);
    return ok;
}
