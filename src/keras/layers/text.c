/* TextVectorization: standardizes and splits text, forms n-grams, and looks them up. */
#include "keras/layers/lookup.h"

enum { WIDEST_NGRAM = 64 };

/* Sample i has values[splits[i]:splits[i + 1]]. */
struct token_rows {
    struct value *values, *splits;
};

/* Returns NULL for None. A function of the user's is refused. */
static const char *setting_method(struct layer_call *call, const char *key, const char *methods)
{
    const cJSON *item = setting(call, key);

    if (!item || (cJSON_IsString(item) && is_one_of(item->valuestring, methods)))
        return item ? item->valuestring : NULL;
    call_refuse(call, "with a Python function for %s", key);
    return NULL;
}

static struct value *standardize(struct layer_call *call, struct value *text)
{
    const char *method =
        setting_method(call, "standardize", "lower strip_punctuation lower_and_strip_punctuation");

    if (method && starts_with(method, "lower"))
        text = emit1(&call->b, OP_StringLower, text);
    if (method && ends_with(method, "punctuation"))
        text = emit(&call->b, OP_StaticRegexReplace, VALUES(text),
                    ATTRS(STRING_ATTR("pattern", "[[:punct:]]"), STRING_ATTR("rewrite", "")));
    return text;
}

static struct token_rows split_at_spaces(struct builder *b, struct value *text)
{
    struct node *split = emit_node(b, OP_StringSplitV2, VALUES(text, emit_string(b, "")),
                                   ATTRS(TYPE_ATTR("out_type", DT_INT32)));
    struct value *rows = emit_gather(b, output(split, 0), emit_int(b, 0), 1);
    struct value *lengths = emit_bincount(b, rows, emit_dim(b, text, 0));
    struct value *padded = emit_vector(b, VALUES(emit_int(b, 0), lengths));

    return (struct token_rows){output(split, 1), emit2(b, OP_Cumsum, padded, emit_int(b, 0))};
}

static struct token_rows split_into_characters(struct builder *b, struct value *text)
{
    struct node *decoded =
        emit_node(b, OP_UnicodeDecode, VALUES(text),
                  ATTRS(STRING_ATTR("input_encoding", "UTF-8"), TYPE_ATTR("Tsplits", DT_INT32)));
    struct value *codes = output(decoded, 1);
    struct value *singly = emit_count_to(b, emit_add_int(b, emit_dim(b, codes, 0), 1));

    return (struct token_rows){emit(b, OP_UnicodeEncode, VALUES(codes, singly),
                                    ATTRS(STRING_ATTR("output_encoding", "UTF-8"))),
                               output(decoded, 0)};
}

/* Takes each row of a matrix as the tokens of one sample. */
static struct token_rows rows_as_tokens(struct builder *b, struct value *matrix)
{
    struct value *rows = emit_count_to(b, emit_add_int(b, emit_dim(b, matrix, 0), 1));

    return (struct token_rows){emit_flatten(b, matrix), emit_mul(b, rows, emit_dim(b, matrix, 1))};
}

/* The setting lists the widths, or is the last of 1, 2, ... */
static struct token_rows join_ngrams(struct layer_call *call, struct token_rows tokens,
                                     const cJSON *item)
{
    int64_t widths[WIDEST_NGRAM];
    int64_t count =
        cJSON_IsArray(item) ? cJSON_GetArraySize(item) : read_int(call, item, "ngrams", 1);

    if (count > WIDEST_NGRAM) {
        call_refuse(call, "with more than %d widths of n-grams", WIDEST_NGRAM);
        return tokens;
    }
    for (int i = 0; i < count; i++)
        widths[i] =
            cJSON_IsArray(item) ? read_int(call, cJSON_GetArrayItem(item, i), "ngrams", 1) : i + 1;

    struct node *joined =
        emit_node(&call->b, OP_StringNGrams, VALUES(tokens.values, tokens.splits),
                  ATTRS(STRING_ATTR("separator", " "),
                        LIST_ATTR("ngram_widths", ATTR_INT, (int)count, widths),
                        STRING_ATTR("left_pad", ""), STRING_ATTR("right_pad", ""),
                        INT_ATTR("pad_width", 0), BOOL_ATTR("preserve_short_sequences", false)));

    return (struct token_rows){output(joined, 0), output(joined, 1)};
}

/*
 * Emits a matrix with the ids of each sample's first `width` tokens, or of all for a width of 0.
 * The rest is padded with the id of the mask, "". Looking that up too keeps the lookup from being
 * empty, which TF.js cannot run.
 */
static struct value *padded_ids(const struct lookup *lookup, struct token_rows tokens,
                                int64_t width)
{
    struct builder *b = &lookup->call->b;
    struct value *ids = lookup_ids(lookup, emit_prepend_row(b, tokens.values, emit_string(b, "")));
    struct value *starts = emit_expand(b, emit_slice(b, tokens.splits, 0, 0, -1, 1), 1);
    struct value *ends = emit_expand(b, emit_slice(b, tokens.splits, 0, 1, 0, 1), 1);
    struct value *columns =
        width > 0 ? emit_int(b, width) : emit_largest(b, emit_sub(b, ends, starts));
    struct value *places = emit_add(b, starts, emit_count_to(b, columns));
    struct value *is_token = emit2(b, OP_Less, places, ends);

    return emit_gather(b, ids, emit_zero_unless(b, is_token, emit_add_int(b, places, 1)), 0);
}

/* Counts each id in each row. Unlike a sum of one-hot rows, this suits a large vocabulary. */
static struct value *count_in_rows(const struct lookup *lookup, struct value *ids)
{
    struct builder *b = &lookup->call->b;
    struct value *rows = emit_dim(b, ids, 0), *bins = emit_int(b, lookup->depth + 1);
    struct value *firsts = emit_expand(b, emit_mul(b, emit_count_to(b, rows), bins), 1);
    struct value *flat = emit_flatten(b, emit_add(b, firsts, emit_cast(b, ids, DT_INT32)));
    struct value *counts = emit_cast(b, emit_bincount(b, flat, emit_mul(b, rows, bins)), DT_FLOAT);

    /* The last bin has counted the mask. */
    counts = emit_reshape(b, counts, &SHAPE(UNKNOWN, lookup->depth + 1));
    counts = emit_slice(b, counts, 1, 0, lookup->depth, 1);
    return lookup->mode == MODE_MULTI_HOT ? emit_with_scalar(b, OP_Minimum, counts, 1) : counts;
}

static struct value *encode_tokens(const struct lookup *lookup, struct token_rows tokens,
                                   int64_t width)
{
    struct value *ids = padded_ids(lookup, tokens, width);

    if (lookup->mode == MODE_ONE_HOT)
        call_refuse(lookup->call, "with one_hot for each of many tokens, which is ragged,");
    return lookup->mode == MODE_INT ? ids : count_in_rows(lookup, ids);
}

bool keras_text_vectorization(struct layer_call *call)
{
    struct builder *b = &call->b;
    const char *split = setting_method(call, "split", "whitespace character");
    const cJSON *ngrams = setting(call, "ngrams");
    int64_t width = setting(call, "output_sequence_length")
                        ? setting_size(call, "output_sequence_length", 0)
                        : 0;
    struct value *text = call_input(call, 0);
    struct lookup lookup;

    if (setting_bool(call, "ragged", false)) {
        call_unsupported(call, "TF.js has no ragged tensors");
        return with_remedy(call->network->err, "Build the layer with ragged=False.");
    }
    if (dtype_of(text) != DT_STRING)
        return call_fail(call, "it cannot take %s values", dtype_name(dtype_of(text)));
    text = standardize(call, text);
    if (!lookup_read(call, &lookup))
        return false;
    if (!split && !ngrams && width == 0)
        return call_return(call, lookup_output(&lookup, encode_ids(b, lookup_ids(&lookup, text),
                                                                   lookup.mode, lookup.depth)));
    if (split && rank_of(text) == 2)
        text = emit_squeeze(b, text, 1);
    if (rank_of(text) != (split ? 1 : 2))
        return call_refuse(call, "of a tensor of shape %s", shape_label(shape_of(text)).text);

    struct token_rows tokens = !split                       ? rows_as_tokens(b, text)
                               : streq(split, "whitespace") ? split_at_spaces(b, text)
                                                            : split_into_characters(b, text);

    if (ngrams)
        tokens = join_ngrams(call, tokens, ngrams);
    return call_return(call, lookup_output(&lookup, encode_tokens(&lookup, tokens, width)));
}
