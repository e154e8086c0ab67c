/* Splitting strings into tokens, and joining tokens into n-grams. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/string/strings.h"

struct split_token {
    int64_t row, column;
    struct string text; /* not NUL-terminated */
};

struct splitter {
    struct string delimiter;
    bool any_byte; /* each of the delimiter's bytes ends a token, and not only all of it */
    bool skips_empty;
    int64_t most_splits; /* no limit unless positive */
    int64_t row, column; /* of the next token */
    VEC(struct split_token) tokens;
};

bool shape_string_split(struct shape_call *call)
{
    enum dtype dtype = attr_dtype(call->node, "out_type");

    call->out[0] = (struct type){dtype, .shape = SHAPE(UNKNOWN, 2)};
    call->out[1].shape = SHAPE(UNKNOWN);
    call->out[2] = (struct type){dtype, .shape = SHAPE(2)};
    return require_index_dtype(call, dtype) && require_rank(call, 0, 1) &&
           require_count(call, 1, 1);
}

static struct splitter splitter_of(const struct kernel_call *call)
{
    struct splitter splitter = {call->in[1]->strings[0], .any_byte = true, .skips_empty = true};

    if (call->node->op == OP_StringSplit) {
        splitter.skips_empty = attr_bool(call->node, "skip_empty");
        return splitter;
    }
    splitter.most_splits = attr_int(call->node, "maxsplit");
    if (splitter.delimiter.size == 0)
        splitter.delimiter = (struct string){ASCII_SPACES, strlen(ASCII_SPACES)};
    else
        splitter.any_byte = splitter.skips_empty = false;
    return splitter;
}

/* How many of the bytes at `at` are a delimiter; 0 if they start none. */
static size_t delimiter_at(const struct splitter *splitter, struct string string, size_t at)
{
    struct string delimiter = splitter->delimiter;

    if (splitter->any_byte)
        return memchr(delimiter.bytes, string.bytes[at], delimiter.size) != NULL;
    return delimiter.size <= string.size - at &&
                   memcmp(string.bytes + at, delimiter.bytes, delimiter.size) == 0
               ? delimiter.size
               : 0;
}

static void add_token(struct splitter *splitter, const char *bytes, size_t size)
{
    if (size > 0 || !splitter->skips_empty)
        vec_push(&splitter->tokens,
                 (struct split_token){splitter->row, splitter->column++, {bytes, size}});
}

static bool has_split_enough(const struct splitter *splitter)
{
    return splitter->most_splits > 0 && splitter->column >= splitter->most_splits;
}

static void split_string(struct splitter *splitter, struct string string)
{
    size_t start = 0;

    /* StringSplit finds no token in an empty string, and without a delimiter one in each byte. */
    if (splitter->any_byte && (string.size == 0 || splitter->delimiter.size == 0)) {
        for (size_t at = 0; at < string.size; at++)
            add_token(splitter, string.bytes + at, 1);
        return;
    }
    for (size_t at = 0; at < string.size;) {
        size_t size = delimiter_at(splitter, string, at);

        if (has_split_enough(splitter) && (size == 0 || !splitter->skips_empty))
            break;
        if (size > 0) {
            add_token(splitter, string.bytes + start, at - start);
            start = at + size;
        }
        at += MAX(size, 1);
    }

    bool was_done = has_split_enough(splitter);

    if (!was_done) {
        add_token(splitter, string.bytes + start, string.size - start);
        start = string.size;
    }
    /* TensorFlow keeps what follows the last split that it may make, even if that is nothing. */
    if (was_done || (splitter->skips_empty && has_split_enough(splitter)))
        vec_push(&splitter->tokens,
                 (struct split_token){splitter->row,
                                      splitter->column++,
                                      {string.bytes + start, string.size - start}});
}

bool cpu_string_split(struct kernel_call *call)
{
    struct splitter splitter = splitter_of(call);
    int64_t widest = 0;

    for (; splitter.row < call->in[0]->count; splitter.row++) {
        splitter.column = 0;
        split_string(&splitter, call->in[0]->strings[splitter.row]);
        widest = MAX(widest, splitter.column);
    }
    tensor_set_int(call->out[2], 0, splitter.row);
    tensor_set_int(call->out[2], 1, widest);

    int64_t count = splitter.tokens.count;
    bool ok = kernel_output(call, 0, &SHAPE(count, 2)) && kernel_output(call, 1, &SHAPE(count));

    for (int64_t i = 0; ok && i < count; i++) {
        const struct split_token *token = &splitter.tokens.items[i];

        tensor_set_int(call->out[0], 2 * i, token->row);
        tensor_set_int(call->out[0], 2 * i + 1, token->column);
        tensor_set_string(call->out[1], i, token->text.bytes, token->text.size);
    }
    vec_free(&splitter.tokens);
    return ok;
}

bool shape_ngrams(struct shape_call *call)
{
    enum { WIDEST = 1 << 12 };
    const struct attr *widths = attr_get(call->node, "ngram_widths");

    call->out[0].shape = SHAPE(UNKNOWN);
    call->out[1] = (struct type){call->in[1].dtype, .shape = input_shape(call, 1, 1)};
    for (int i = 0; i < widths->count; i++)
        if (widths->ints[i] < 1 || widths->ints[i] > WIDEST)
            return bad_input(call->err, "an n-gram cannot have %" PRId64 " tokens",
                             widths->ints[i]);
    if (attr_int(call->node, "pad_width") > WIDEST)
        return bad_input(call->err, "the padding cannot be that wide");
    return require_index_dtype(call, call->in[1].dtype) && require_rank(call, 0, 1) &&
           require_rank(call, 1, 1);
}

/* The tokens of one row. Without a writer, its n-grams are only counted. */
struct sentence {
    const struct node *node;
    const struct string *tokens;
    int64_t length;
    struct string_writer *writer;
};

static int64_t make_ngrams_of_width(const struct sentence *sentence, int64_t width)
{
    const struct node *node = sentence->node;
    int64_t asked = attr_int(node, "pad_width"),
            padding = asked < 0 ? width - 1 : MIN(asked, width - 1);
    int64_t count = MAX(sentence->length + 2 * padding - width + 1, 0);
    struct string left = attr_bytes(node, "left_pad"), right = attr_bytes(node, "right_pad"),
                  separator = attr_bytes(node, "separator");

    for (int64_t first = -padding; sentence->writer && first < count - padding; first++) {
        for (int64_t i = first; i < first + width; i++) {
            if (i > first)
                writer_add(sentence->writer, separator);
            if (i >= 0 && i < sentence->length)
                writer_add(sentence->writer, sentence->tokens[i]);
            else
                writer_add(sentence->writer, i < 0 ? left : right);
        }
        writer_end_string(sentence->writer);
    }
    return count;
}

static int64_t make_ngrams(const struct sentence *sentence)
{
    const struct attr *widths = attr_get(sentence->node, "ngram_widths");
    int64_t count = 0, padding = MAX(attr_int(sentence->node, "pad_width"), 0);

    for (int i = 0; i < widths->count; i++)
        count += make_ngrams_of_width(sentence, widths->ints[i]);
    if (count == 0 && sentence->length > 0 && attr_bool(sentence->node, "preserve_short_sequences"))
        return make_ngrams_of_width(sentence, sentence->length + 2 * padding);
    return count;
}

/* Fills in the splits of the result. If there are no tokens at all, padding makes no n-grams. */
static bool make_all_ngrams(struct kernel_call *call, struct string_writer *writer, int64_t *total)
{
    const struct tensor *tokens = call->in[0], *splits = call->in[1];

    *total = 0;
    tensor_clear(call->out[1]);
    for (int64_t row = 0; tokens->count > 0 && row + 1 < splits->count; row++) {
        int64_t begin = tensor_get_int(splits, row), end = tensor_get_int(splits, row + 1);

        if (begin < 0 || begin > end || end > tokens->count)
            return bad_input(call->err, "the splits are out of order or out of range");
        *total += make_ngrams(
            &(struct sentence){call->node, tokens->strings + begin, end - begin, writer});
        tensor_set_int(call->out[1], row + 1, *total);
    }
    return true;
}

bool cpu_ngrams(struct kernel_call *call)
{
    int64_t total;

    if (!make_all_ngrams(call, NULL, &total) || !kernel_output(call, 0, &SHAPE(total)))
        return false;

    struct string_writer writer = {call, .out = call->out[0]};
    bool ok = make_all_ngrams(call, &writer, &total);

    return writer_finish(&writer) && ok;
}
