/* Layers that turn values into category ids, and the encodings of those ids. */
#include <math.h>

#include "keras/layers/builders.h"

enum output_mode setting_output_mode(struct layer_call *call, const char *fallback)
{
    static const char *const spellings[] = {[MODE_INT] = "int",
                                            [MODE_ONE_HOT] = "one_hot",
                                            [MODE_MULTI_HOT] = "multi_hot binary",
                                            [MODE_COUNT] = "count",
                                            [MODE_TF_IDF] = "tf_idf tf-idf"};
    const char *name = setting_text(call, "output_mode", fallback);

    for (size_t mode = 0; mode < COUNT_OF(spellings); mode++)
        if (is_one_of(name, spellings[mode]))
            return (enum output_mode)mode;
    call_refuse(call, "with the output_mode %.20s", name);
    return MODE_INT;
}

enum dtype setting_dtype(const struct layer_call *call, enum dtype fallback)
{
    enum dtype dtype = dtype_from_name(layer_policy(call->layer).name);

    return dtype_is_float(dtype) ? DT_FLOAT : dtype_is_integer(dtype) ? dtype : fallback;
}

static struct value *one_hot(struct builder *b, struct value *ids, int64_t depth)
{
    struct value *on = emit_float(b, 1), *off = emit_float(b, 0), *size = emit_int(b, depth);

    return emit(b, OP_OneHot, VALUES(emit_cast(b, ids, DT_INT32), size, on, off), NO_ATTRS);
}

static struct value *without_last_unit_axis(struct builder *b, struct value *x)
{
    return rank_of(x) > 1 && dim_of(x, -1) == 1 ? emit_squeeze(b, x, -1) : x;
}

/* Combines the one-hot rows of each sample. Keras takes axis 1 for them, also at higher ranks. */
static struct value *combine_rows(struct builder *b, enum op op, struct value *rows)
{
    return emit_reduce(b, op, rows, emit_ints(b, rank_of(rows) > 2), false);
}

struct value *encode_ids(struct builder *b, struct value *ids, enum output_mode mode, int64_t depth)
{
    if (mode == MODE_INT)
        return ids;
    if (mode == MODE_ONE_HOT)
        return one_hot(b, without_last_unit_axis(b, ids), depth);
    if (rank_of(ids) == 2 && dim_of(ids, 1) == 1)
        return one_hot(b, emit_squeeze(b, ids, 1), depth);
    return combine_rows(b, mode == MODE_MULTI_HOT ? OP_Max : OP_Sum, one_hot(b, ids, depth));
}

/* Returns the ids in the layer's output_mode and dtype. */
static bool return_encoded(struct layer_call *call, struct value *ids, enum output_mode mode,
                           int64_t depth)
{
    enum dtype dtype = setting_dtype(call, mode == MODE_INT ? DT_INT64 : DT_FLOAT);

    if (mode == MODE_TF_IDF)
        return call_reject_setting(call, "output_mode");
    return call_return(call, emit_cast(&call->b, encode_ids(&call->b, ids, mode, depth), dtype));
}

bool keras_category_encoding(struct layer_call *call)
{
    struct builder *b = &call->b;
    enum output_mode mode = setting_output_mode(call, "multi_hot");
    int64_t depth = setting_size(call, "num_tokens", 0);
    const cJSON *argument = call_argument(call, "count_weights");

    if (mode == MODE_INT || (argument && mode != MODE_COUNT))
        return call_reject_setting(call, "output_mode");
    if (!argument)
        return return_encoded(call, call_input(call, 0), mode, depth);

    struct value *weights = emit_cast(b, call_value(call, argument, DT_FLOAT), DT_FLOAT);
    struct value *rows = one_hot(b, call_input(call, 0), depth);

    return call_return(call,
                       combine_rows(b, OP_Sum, emit_mul(b, rows, emit_expand(b, weights, -1))));
}

typedef VEC(float) float_vec;

/*
 * Keras 2 stores what adapt() saw: a row of sorted values over a row of their weights. The
 * boundaries are its quantiles, interpolated in Keras's precision, since data may lie right on one.
 */
static void add_quantiles(const struct tensor *summary, int64_t bins, float_vec *boundaries)
{
    int64_t count = summary->shape.dims[1], at = 0;
    const float *values = summary->f32, *weights = values + count;
    double step = 1.0 / (double)bins;
    float total = 0, below = 0;

    for (int64_t i = 0; i < count; i++)
        total += weights[i];
    if ((double)count * step < 1) {
        for (int64_t i = 0; i < count - 1; i++)
            vec_push(boundaries, values[i]);
        return;
    }
    for (int64_t i = 0; i < (int64_t)ceil(1 / step) - 1; i++) {
        double wanted = step + (double)i * step;

        while (at < count - 1 && (below + weights[at]) / total <= wanted)
            below += weights[at++];

        double from = below / total, to = (below + weights[at]) / total;
        double start = values[MAX(at - 1, 0)], slope = (values[at] - start) / (to - from);

        vec_push(boundaries, (float)(start + slope * (wanted - from)));
    }
}

static void read_boundaries(struct layer_call *call, float_vec *boundaries)
{
    struct constant *stored = layer_weight(call->layer, "summary");

    json_for_each_item (item, setting(call, "bin_boundaries"))
        vec_push(boundaries, (float)read_number(call, item, "bin_boundaries", 0));
    if (!stored)
        return;

    const struct tensor *summary = call_load_weight(call, "summary", DT_FLOAT, &SHAPE(2, UNKNOWN));
    int64_t bins = setting_size(call, "num_bins", 0);

    if (summary && summary->count == 0)
        call_fail(call, "it has no bin_boundaries, because adapt() was never called");
    else if (summary)
        add_quantiles(summary, bins, boundaries);
}

bool keras_discretization(struct layer_call *call)
{
    struct builder *b = &call->b;
    enum output_mode mode = setting_output_mode(call, "int");
    struct value *x = call_input(call, 0);
    float_vec boundaries = {0};

    read_boundaries(call, &boundaries);
    if (call_dialect(call) == KERAS_3 || !dtype_is_integer(dtype_of(x)))
        x = call_float_input(call);

    int count = boundaries.count;
    struct value *ids = emit(b, OP_Bucketize, VALUES(x),
                             ATTRS(LIST_ATTR("boundaries", ATTR_FLOAT, count, boundaries.items)));

    vec_free(&boundaries);
    if (mode == MODE_INT && call_dialect(call) == KERAS_3)
        return call_return(call, ids);
    return return_encoded(call, ids, mode, count + 1);
}

struct value *hash_into_bins(struct layer_call *call, struct value *x, int64_t bins)
{
    struct builder *b = &call->b;

    if (setting(call, "salt") && call_is_sound(call)) {
        call_unsupported(call, "%s with a salt takes a keyed hash, which TF.js lacks",
                         call->layer->class_name);
        set_remedy(call->network->err, "Train the model without the salt.");
    }
    if (dtype_of(x) != DT_STRING)
        x = emit1(b, OP_AsString, emit_cast(b, x, DT_INT64));
    return emit(b, OP_StringToHashBucketFast, VALUES(x), ATTRS(INT_ATTR("num_buckets", bins)));
}

static struct value *equals_mask(struct layer_call *call, struct value *x, const cJSON *mask)
{
    if (dtype_of(x) != DT_STRING)
        return emit_with_scalar(&call->b, OP_Equal, x, read_number(call, mask, "mask_value", 0));
    if (!read_text(mask))
        call_reject_setting(call, "mask_value");
    return emit2(&call->b, OP_Equal, x,
                 emit_string(&call->b, read_text(mask) ? read_text(mask) : ""));
}

bool keras_hashing(struct layer_call *call)
{
    struct builder *b = &call->b;
    enum output_mode mode = setting_output_mode(call, "int");
    int64_t bins = setting_size(call, "num_bins", 0);
    const cJSON *mask = setting(call, "mask_value");
    struct value *x = call_input(call, 0);

    if (mode == MODE_ONE_HOT && call_dialect(call) == KERAS_3)
        x = without_last_unit_axis(b, x);
    if (!mask || bins == 1)
        return return_encoded(call, hash_into_bins(call, x, bins), mode, bins);

    /* Bin 0 is kept for the mask. */
    struct value *ids = emit_shifted(b, hash_into_bins(call, x, bins - 1), 1);

    return return_encoded(call, emit_scalar_where(b, equals_mask(call, x, mask), 0, ids), mode,
                          bins);
}

bool keras_hashed_crossing(struct layer_call *call)
{
    /* The default of tf.sparse.cross_hashed. */
    static const int64_t hash_key = 0xDECAFCAFFE;
    struct builder *b = &call->b;
    enum output_mode mode = setting_output_mode(call, "int");
    int64_t bins = setting_size(call, "num_bins", 0);
    value_vec columns = {0};

    for (int i = 0; i < call->inputs.count; i++) {
        struct value *x = call_input(call, i);

        if (rank_of(x) != 1 && (rank_of(x) != 2 || dim_of(x, 1) != 1))
            call_fail(call, "it crosses one value of each sample, and is given the shape %s",
                      shape_label(shape_of(x)).text);
        x = emit_with_unit_axes(b, x, 1);
        vec_push(&columns, dtype_of(x) == DT_STRING ? x : emit_cast(b, x, DT_INT64));
    }

    struct node *cross =
        emit_node(b, OP_SparseCross, VALUES_OF(columns),
                  ATTRS(BOOL_ATTR("hashed_output", true), INT_ATTR("num_buckets", bins),
                        INT_ATTR("hash_key", hash_key)));
    struct value *ids = emit_with_unit_axes(b, output(cross, 1), rank_of(call_input(call, 0)) == 2);

    vec_free(&columns);
    return return_encoded(call, ids, mode, bins);
}
