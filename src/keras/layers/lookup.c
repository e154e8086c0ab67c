/* StringLookup and IntegerLookup. */
#include "keras/layers/lookup.h"

#include <errno.h>
#include <inttypes.h>

/* Tokens are kept as text until they go into a table, as a vocabulary file spells them. */
struct token_list {
    name_vec tokens;
    const char *mask, *unknown; /* NULL for none */
};

/* Returns NULL for None. */
static const char *token_text(struct layer_call *call, const cJSON *item, const char *what)
{
    int64_t number;

    if (!item || (read_text(item) && !call_is(call, LAYER_IntegerLookup)))
        return read_text(item);
    if (call_is(call, LAYER_IntegerLookup) && json_to_int(item, &number))
        return arena_format(&call->network->arena, "%" PRId64, number);
    call_reject_setting(call, what);
    return "0";
}

/* Keras joins the tokens with newlines, which become CR LF on Windows. */
static void split_lines(struct layer_call *call, struct string file, name_vec *tokens)
{
    char *line = arena_strndup(&call->network->arena, file.bytes, file.size);
    const char *first_end = strchr(line, '\n');
    bool has_returns = first_end && first_end > line && first_end[-1] == '\r';

    if (strlen(line) != file.size || !is_utf8(file.bytes, file.size)) {
        call_fail(call, "its vocabulary.txt is not UTF-8 text");
        set_remedy(call->network->err,
                   "Save the model again, with PYTHONUTF8=1 in the environment.");
        return;
    }
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *(has_returns && end > line && end[-1] == '\r' ? end - 1 : end) = '\0';
        vec_push(tokens, line);
    }
    vec_push(tokens, line);
}

static void read_tokens(struct layer_call *call, name_vec *tokens)
{
    const cJSON *given = setting(call, "vocabulary");

    if (cJSON_IsArray(given)) {
        json_for_each_item (item, given)
            vec_push(tokens, token_text(call, item, "vocabulary"));
    } else if (layer_weight(call->layer, "vocabulary")) {
        const struct tensor *file = call_load_weight(call, "vocabulary", DT_STRING, &SCALAR_SHAPE);

        if (file)
            split_lines(call, file->strings[0], tokens);
    } else if (call_is_sound(call)) {
        call_unsupported(call, "its vocabulary is not in the file");
        set_remedy(call->network->err,
                   "Save the model as .keras, not .h5. If the vocabulary is a file of its own, "
                   "give the layer its lines as a list.");
    }
}

static bool starts_with_special_tokens(const struct lookup *lookup, const struct token_list *v)
{
    if (v->tokens.count < lookup->first_token)
        return false;
    for (int64_t i = 0; i < lookup->first_token; i++) {
        const char *special = i < lookup->first_bucket ? v->mask : v->unknown;

        if (!special || !streq(v->tokens.items[i], special))
            return false;
    }
    return true;
}

static void set_token(struct layer_call *call, struct tensor *tensor, int64_t at, const char *token)
{
    char *end;

    if (tensor->dtype == DT_STRING) {
        tensor_set_string(tensor, at, token, strlen(token));
        return;
    }
    errno = 0;
    tensor->i64[at] = strtoll(token, &end, 10);
    if (errno || end == token || *end)
        call_fail(call, "its vocabulary has \"%.40s\", which is no integer", token);
}

/* The table holds the mask too, which saves comparing strings. */
static struct value *emit_table(const struct lookup *lookup, const struct token_list *v)
{
    int64_t count = lookup->end - lookup->first_token, size = count + (v->mask != NULL);
    const char *const *listed = v->tokens.items + (v->tokens.count - count);
    struct tensor *tokens = tensor_new(lookup->dtype, &SHAPE(size));
    struct tensor *ids = tensor_new(DT_INT64, &SHAPE(size));

    for (int64_t i = 0; i < size; i++) {
        set_token(lookup->call, tokens, i, i < count ? listed[i] : v->mask);
        ids->i64[i] = i < count                  ? lookup->first_token + i
                      : lookup->mode == MODE_INT ? 0
                                                 : lookup->depth;
    }

    struct constant *keys = constant_from_tensor(lookup->is_inverted ? ids : tokens);
    struct constant *values = constant_from_tensor(lookup->is_inverted ? tokens : ids);
    struct value *table = emit_bound_table(&lookup->call->b, keys, values);

    constant_release(keys);
    constant_release(values);
    return table;
}

static struct value *emit_fallback(const struct lookup *lookup, const struct token_list *v)
{
    struct builder *b = &lookup->call->b;

    if (!lookup->is_inverted)
        return emit_scalar(
            b, DT_INT64,
            lookup->first_token - lookup->first_bucket == 1 ? (double)lookup->first_bucket : -1);

    struct tensor *unknown = tensor_new(lookup->dtype, &SCALAR_SHAPE);

    if (!v->unknown || lookup->mode != MODE_INT)
        call_reject_setting(lookup->call, v->unknown ? "output_mode" : "oov_token");
    set_token(lookup->call, unknown, 0, v->unknown ? v->unknown : "0");
    return emit_tensor(b, unknown);
}

/* A token with a newline in it spoils the file, which only the recorded size shows. */
static void count_ids(struct lookup *lookup, struct token_list *v)
{
    struct layer_call *call = lookup->call;
    const cJSON *recorded = setting(call, "vocabulary_size");

    lookup->lists_special_ids = starts_with_special_tokens(lookup, v);
    lookup->end = v->tokens.count + (lookup->lists_special_ids ? 0 : lookup->first_token);

    int64_t size = recorded ? read_int(call, recorded, "vocabulary_size", 0) : lookup->end;

    if (size == lookup->end - 1 && v->tokens.count > 0 && !vec_last(&v->tokens)[0]) {
        v->tokens.count--; /* the file ends in a newline */
        lookup->end--;
    }
    if (size != lookup->end || size < lookup->first_token)
        call_fail(call,
                  "its vocabulary has %" PRId64 " entries, where it had %" PRId64
                  " when it was saved",
                  lookup->end, size);

    bool is_padded = setting_bool(call, "pad_to_max_tokens", false) && lookup->mode != MODE_INT;

    lookup->depth = is_padded ? setting_size(call, "max_tokens", 0) : lookup->end;
    if (lookup->depth < lookup->end)
        call_reject_setting(call, "max_tokens");
}

bool lookup_read(struct layer_call *call, struct lookup *lookup)
{
    bool is_text = call_is(call, LAYER_TextVectorization);
    const cJSON *buckets = setting(call, "num_oov_indices");
    const char *encoding = setting_text(call, "encoding", "utf-8");
    struct token_list v = {
        .mask = is_text ? "" : token_text(call, setting(call, "mask_token"), "mask_token"),
        .unknown = is_text ? "[UNK]" : token_text(call, setting(call, "oov_token"), "oov_token")};

    *lookup = (struct lookup){call, call_is(call, LAYER_IntegerLookup) ? DT_INT64 : DT_STRING,
                              setting_output_mode(call, "int"),
                              .is_inverted = setting_bool(call, "invert", false)};
    lookup->first_bucket = v.mask && lookup->mode == MODE_INT;
    lookup->first_token =
        lookup->first_bucket + (buckets ? read_int(call, buckets, "num_oov_indices", 0) : 1);
    if (!is_one_of(encoding, "utf-8 utf8 UTF-8 UTF8 ascii"))
        call_refuse(call, "with the encoding %.20s", encoding);
    read_tokens(call, &v.tokens);
    if (call_is_sound(call))
        count_ids(lookup, &v);
    if (call_is_sound(call)) {
        lookup->table = emit_table(lookup, &v);
        lookup->fallback = emit_fallback(lookup, &v);
    }
    vec_free(&v.tokens);
    return call_is_sound(call);
}

static struct value *find_in_table(const struct lookup *lookup, struct value *keys)
{
    return emit3(&lookup->call->b, OP_LookupTableFindV2, lookup->table, keys, lookup->fallback);
}

static struct value *bucket_of(struct layer_call *call, struct value *tokens, int64_t buckets)
{
    const char *method = setting_text(call, "oov_method", "floormod");

    if (!is_one_of(method, "floormod farmhash"))
        call_refuse(call, "with the oov_method %.20s", method);
    if (dtype_of(tokens) != DT_STRING && streq(method, "floormod"))
        return emit_with_scalar(&call->b, OP_FloorMod, tokens, (double)buckets);
    return hash_into_bins(call, tokens, buckets);
}

struct value *lookup_ids(const struct lookup *lookup, struct value *tokens)
{
    struct builder *b = &lookup->call->b;
    int64_t buckets = lookup->first_token - lookup->first_bucket;
    struct value *ids = find_in_table(lookup, tokens);

    if (buckets <= 1)
        return ids;

    struct value *bucket =
        emit_shifted(b, bucket_of(lookup->call, tokens, buckets), (double)lookup->first_bucket);

    return emit_select(b, emit_is_negative(b, ids), bucket, ids);
}

/* Given weights may leave out the buckets, which then get their mean, and the padding. */
static struct value *emit_idf_weights(const struct lookup *lookup)
{
    struct layer_call *call = lookup->call;
    struct builder *b = &call->b;
    struct value *stored = call_weight(call, "idf_weights", &SHAPE(lookup->depth));

    if (stored)
        return stored;

    struct value *given = call_value(call, setting(call, "idf_weights"), DT_FLOAT);
    int64_t before = lookup->lists_special_ids ? 0 : lookup->first_token;
    struct value *mean = emit_reduce(b, OP_Mean, given, emit_int(b, 0), false);
    struct value *front = emit2(b, OP_Fill, emit_ints(b, before), mean);
    struct value *sizes = emit_ints(b, lookup->depth - lookup->end);

    if (!shape_equal(shape_of(given), &SHAPE(lookup->end - before)))
        call_reject_setting(call, "idf_weights");
    return emit_concat(b, VALUES(front, given, emit2(b, OP_Fill, sizes, emit_float(b, 0))), 0);
}

struct value *lookup_output(const struct lookup *lookup, struct value *encoded)
{
    struct layer_call *call = lookup->call;
    /* Keras 3 ignores the layer's dtype, and counts in integers. */
    enum dtype dtype = call_dialect(call) == KERAS_3
                           ? DT_INT64
                           : setting_dtype(call, lookup->mode == MODE_INT ? DT_INT64 : DT_FLOAT);

    if (lookup->mode == MODE_TF_IDF)
        return emit_mul(&call->b, encoded, emit_idf_weights(lookup));
    return emit_cast(&call->b, encoded, dtype);
}

bool keras_lookup(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_input(call, 0);
    struct lookup lookup;

    if (!lookup_read(call, &lookup))
        return false;
    if ((dtype_of(x) == DT_STRING) != (lookup.dtype == DT_STRING && !lookup.is_inverted))
        return call_fail(call, "it cannot take %s values", dtype_name(dtype_of(x)));
    if (dtype_of(x) != DT_STRING)
        x = emit_cast(b, x, DT_INT64);
    if (lookup.is_inverted)
        return call_return(call, find_in_table(&lookup, x));
    return call_return(call, lookup_output(&lookup, encode_ids(b, lookup_ids(&lookup, x),
                                                               lookup.mode, lookup.depth)));
}
