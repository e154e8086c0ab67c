/* Conversion between UTF-8 and code points. */
#include "ops/string/unicode.h"

#include <inttypes.h>
#include <strings.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/string/strings.h"

enum { LAST_CODE_POINT = 0x10ffff, REPLACEMENT_CHARACTER = 0xfffd, MALFORMED = -1 };

/* The narrow ranges rule out overlong forms, surrogates and what lies beyond U+10FFFF. */
struct utf8_lead utf8_lead(int byte)
{
    if (byte < 0xc2 || byte > 0xf4)
        return (struct utf8_lead){byte, byte < FIRST_FOLLOWER ? 0 : -1, 1, 0};

    int followers = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
    int lowest = byte == 0xe0 ? 0xa0 : byte == 0xf0 ? 0x90 : FIRST_FOLLOWER;
    int highest = byte == 0xed ? 0x9f : byte == 0xf4 ? 0x8f : LAST_FOLLOWER;

    return (struct utf8_lead){byte & (0x3f >> followers), followers, lowest, highest};
}

static bool is_scalar_value(int64_t code)
{
    return code >= 0 && code <= LAST_CODE_POINT && (code < 0xd800 || code > 0xdfff);
}

static bool is_noncharacter(int64_t code)
{
    return (code & 0xfffe) == 0xfffe || (code >= 0xfdd0 && code <= 0xfdef);
}

static bool check_options(const struct shape_call *call, const char *encoding_attr)
{
    const char *encoding = attr_string(call->node, encoding_attr);

    if (strcasecmp(encoding, "UTF-8") != 0 && strcasecmp(encoding, "UTF8") != 0)
        return unsupported(call->err, "%s is %s, and tf2js knows only UTF-8", encoding_attr,
                           encoding);
    if (!is_one_of(attr_string(call->node, "errors"), "strict replace ignore"))
        return bad_input(call->err, "errors cannot be %s", attr_string(call->node, "errors"));
    return is_scalar_value(attr_int(call->node, "replacement_char")) ||
           bad_input(call->err, "replacement_char is no Unicode character");
}

bool shape_unicode_decode(struct shape_call *call)
{
    int64_t splits = dim_add(shape_elements(&call->in[0].shape), 1);

    call->out[0] = (struct type){attr_dtype(call->node, "Tsplits"), .shape = SHAPE(splits)};
    call->out[1] = (struct type){DT_INT32, .shape = SHAPE(UNKNOWN)};
    if (call->out_count == 3)
        call->out[2] = (struct type){attr_dtype(call->node, "out_type"), .shape = SHAPE(UNKNOWN)};
    return require_index_dtype(call, call->out[0].dtype) &&
           require_index_dtype(call, call->out[call->out_count - 1].dtype) &&
           check_options(call, "input_encoding");
}

/* Reads a character and advances past it. A malformed one ends before the byte that spoils it. */
static int32_t next_character(struct string string, size_t *at)
{
    struct utf8_lead lead = utf8_lead((unsigned char)string.bytes[(*at)++]);
    int32_t code = lead.payload;

    for (int i = 0; i < lead.followers; i++, (*at)++) {
        int byte = (unsigned char)string.bytes[*at]; /* the final NUL ends any character */

        if (byte < (i == 0 ? lead.lowest : FIRST_FOLLOWER) ||
            byte > (i == 0 ? lead.highest : LAST_FOLLOWER))
            return MALFORMED;
        code = code << FOLLOWER_BITS | (byte - FIRST_FOLLOWER);
    }
    return lead.followers < 0 ? MALFORMED : code;
}

/* Counts the string's characters in `count`, and writes them if their output is there. */
static bool decode_string(struct kernel_call *call, struct string string, int64_t *count)
{
    const struct node *node = call->node;
    int32_t last_bad = attr_bool(node, "replace_control_characters") ? LAST_CONTROL : MALFORMED;

    for (size_t at = 0; at < string.size;) {
        size_t start = at;
        int64_t code = next_character(string, &at);

        if (code <= last_bad && attr_is(node, "errors", "strict"))
            return bad_input(call->err, "byte %zu of a string starts no valid character", start);
        if (code <= last_bad && attr_is(node, "errors", "ignore"))
            continue;
        if (call->out[1])
            tensor_set_int(call->out[1], *count,
                           code <= last_bad ? attr_int(node, "replacement_char") : code);
        if (call->out[1] && call->out_count == 3)
            tensor_set_int(call->out[2], *count, (int64_t)start);
        (*count)++;
    }
    return true;
}

static bool decode_all(struct kernel_call *call, int64_t *count)
{
    *count = 0;
    tensor_set_int(call->out[0], 0, 0);
    for (int64_t i = 0; i < call->in[0]->count; i++) {
        if (!decode_string(call, call->in[0]->strings[i], count))
            return false;
        tensor_set_int(call->out[0], i + 1, *count);
    }
    return true;
}

bool cpu_unicode_decode(struct kernel_call *call)
{
    int64_t count;

    if (!decode_all(call, &count))
        return false;
    for (int i = 1; i < call->out_count; i++)
        if (!kernel_output(call, i, &SHAPE(count)))
            return false;
    return decode_all(call, &count);
}

bool shape_unicode_encode(struct shape_call *call)
{
    int64_t splits = shape_dim(&call->in[1].shape, 0);

    call->out[0] = (struct type){DT_STRING, .shape = SHAPE(splits > 0 ? splits - 1 : UNKNOWN)};
    if (splits == 0)
        return bad_input(call->err, "the row splits are empty");
    return require_rank(call, 0, 1) && require_rank(call, 1, 1) &&
           check_options(call, "output_encoding");
}

static void write_character(struct string_writer *writer, int64_t code)
{
    static const int marks[] = {0, 0xc0, 0xe0, 0xf0};
    int followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[1 + MOST_FOLLOWERS];

    for (int i = followers; i > 0; i--, code >>= FOLLOWER_BITS)
        bytes[i] = (char)(FIRST_FOLLOWER | (code & 0x3f));
    bytes[0] = (char)(marks[followers] | code);
    writer_add(writer, (struct string){bytes, (size_t)followers + 1});
}

static bool encode_row(struct string_writer *writer, int64_t begin, int64_t end)
{
    const struct kernel_call *call = writer->call;

    if (begin < 0 || begin > end || end > call->in[0]->count)
        return bad_input(call->err, "the splits are out of order or out of range");
    for (int64_t i = begin; i < end; i++) {
        int64_t code = tensor_get_int(call->in[0], i);
        bool is_bad = !is_scalar_value(code) || is_noncharacter(code);

        if (is_bad && attr_is(call->node, "errors", "strict"))
            return bad_input(call->err, "%" PRId64 " is no Unicode character", code);
        if (is_bad && attr_is(call->node, "errors", "replace"))
            code = attr_int(call->node, "replacement_char");
        /* With "ignore", TensorFlow leaves out only what is no code point at all. */
        if (code >= 0 && code <= LAST_CODE_POINT)
            write_character(writer, is_scalar_value(code) ? code : REPLACEMENT_CHARACTER);
    }
    writer_end_string(writer);
    return true;
}

bool cpu_unicode_encode(struct kernel_call *call)
{
    struct string_writer writer = {call, .out = call->out[0]};
    bool ok = true;

    for (int64_t row = 0; ok && row < writer.out->count; row++)
        ok = encode_row(&writer, tensor_get_int(call->in[1], row),
                        tensor_get_int(call->in[1], row + 1));
    return writer_finish(&writer) && ok;
}
