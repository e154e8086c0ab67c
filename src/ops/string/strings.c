/* Ops that make one string from each element, or from several. */
#include "ops/string/strings.h"

#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

enum { WIDEST_NUMBER = 4096 };

struct string attr_bytes(const struct node *node, const char *name)
{
    return attr_get(node, name)->strings[0];
}

void writer_add(struct string_writer *writer, struct string piece)
{
    writer->bytes += piece.size;
    writer->failed =
        writer->failed || !limit_check(writer->call->runtime->limits, LIMIT_TENSOR_BYTES,
                                       writer->bytes, writer->call->err);
    if (!writer->failed)
        text_add_bytes(&writer->text, piece.bytes, piece.size);
}

void writer_end_string(struct string_writer *writer)
{
    tensor_set_string(writer->out, writer->count++, text_string(&writer->text), writer->text.size);
    text_clear(&writer->text);
}

bool writer_finish(struct string_writer *writer)
{
    text_free(&writer->text);
    return !writer->failed;
}

/* Scalar inputs are broadcast, and all others must have one shape. */
bool shape_string_join(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;
    bool all_scalars = true;

    for (int i = 0; i < call->in_count; i++) {
        if (call->in[i].shape.rank == 0)
            continue;
        if (!require_shape(call, i, shape))
            return false;
        shape_merge(shape, &call->in[i].shape);
        all_scalars = false;
    }
    if (all_scalars)
        *shape = SCALAR_SHAPE;
    return true;
}

bool cpu_string_join(struct kernel_call *call)
{
    struct string_writer writer = {call, .out = call->out[0]};
    struct string separator = attr_bytes(call->node, "separator");

    for (int64_t i = 0; i < writer.out->count; i++) {
        for (int k = 0; k < call->in_count; k++) {
            if (k > 0)
                writer_add(&writer, separator);
            writer_add(&writer, call->in[k]->strings[call->in[k]->shape.rank == 0 ? 0 : i]);
        }
        writer_end_string(&writer);
    }
    return writer_finish(&writer);
}

bool shape_reduce_join(struct shape_call *call)
{
    const struct shape *from = &call->in[0].shape;
    bool joined[MAX_RANK] = {0}, keeps = attr_bool(call->node, "keep_dims");

    if (!call->in[1].value || from->rank == UNKNOWN)
        return true;
    if (!require_axes(call, 1, false, joined))
        return false;
    call->out[0].shape = SCALAR_SHAPE;
    for (int i = 0; i < from->rank; i++)
        if (keeps || !joined[i])
            shape_append(&call->out[0].shape, joined[i] ? 1 : from->dims[i]);
    return true;
}

/* The axes that stay, and then the joined ones, of which the first named varies fastest. */
static struct region joining_order(const struct tensor *in, const struct tensor *axes)
{
    struct region whole = region_of(&in->shape), ordered = {0};
    bool joined[MAX_RANK] = {0};

    for (int64_t i = 0; i < axes->count; i++)
        joined[checked_axis(axes, i, whole.rank)] = true;
    for (int axis = 0; axis < whole.rank; axis++)
        if (!joined[axis])
            region_append(&ordered, whole.sizes[axis], whole.steps[axis]);
    for (int64_t i = axes->count - 1; i >= 0; i--) {
        int axis = checked_axis(axes, i, whole.rank);

        region_append(&ordered, whole.sizes[axis], whole.steps[axis]);
    }
    return ordered;
}

bool cpu_reduce_join(struct kernel_call *call)
{
    struct string_writer writer = {call, .out = call->out[0]};
    struct string separator = attr_bytes(call->node, "separator");
    struct region order = joining_order(call->in[0], call->in[1]);
    struct tensor *pieces = tensor_new(DT_STRING, &call->in[0]->shape);
    int64_t per_string = pieces->count / writer.out->count;

    region_read(NULL, pieces, call->in[0], &order);
    for (int64_t i = 0; i < pieces->count; i++) {
        writer_add(&writer, pieces->strings[i]);
        if ((i + 1) % per_string != 0)
            writer_add(&writer, separator);
        else
            writer_end_string(&writer);
    }
    tensor_release(pieces);
    return writer_finish(&writer);
}

/* StringLower and StringUpper. Only the ASCII letters change. */
bool cpu_change_case(struct kernel_call *call)
{
    char first = call->node->op == OP_StringLower ? 'A' : 'a';
    bool is_unicode = !attr_is(call->node, "encoding", "");
    struct string_writer writer = {call, .out = call->out[0]};

    for (int64_t i = 0; i < writer.out->count; i++) {
        writer_add(&writer, call->in[0]->strings[i]);
        for (size_t k = 0; k < writer.text.size; k++) {
            char *letter = &writer.text.data[k];

            if (is_unicode && (unsigned char)*letter > 0x7f) {
                error_set(call->err, CAUSE_UNSUPPORTED,
                          "tf2js knows the case of ASCII letters only");
                writer.failed = true;
            }
            if (*letter >= first && *letter < first + 26)
                *letter ^= 'a' ^ 'A';
        }
        writer_end_string(&writer);
    }
    return writer_finish(&writer);
}

static bool is_space(char byte)
{
    return byte != '\0' && strchr(ASCII_SPACES, byte);
}

bool cpu_string_strip(struct kernel_call *call)
{
    for (int64_t i = 0; i < call->in[0]->count; i++) {
        struct string string = call->in[0]->strings[i];
        size_t begin = strspn(string.bytes, ASCII_SPACES), end = string.size;

        while (end > begin && is_space(string.bytes[end - 1]))
            end--;
        tensor_set_string(call->out[0], i, string.bytes + begin, end - begin);
    }
    return true;
}

bool shape_string_length(struct shape_call *call)
{
    call->out[0].dtype = DT_INT32;
    return shape_same(call);
}

bool cpu_string_length(struct kernel_call *call)
{
    bool counts_bytes = attr_is(call->node, "unit", "BYTE");

    for (int64_t i = 0; i < call->in[0]->count; i++) {
        struct string string = call->in[0]->strings[i];
        int64_t length = 0;

        for (size_t k = 0; k < string.size; k++)
            length += counts_bytes || ((unsigned char)string.bytes[k] & 0xc0) != 0x80;
        tensor_set_int(call->out[0], i, length);
    }
    return true;
}

bool shape_as_string(struct shape_call *call)
{
    const char *fill = attr_string(call->node, "fill");

    call->out[0].dtype = DT_STRING;
    if (dtype_is_complex(call->in[0].dtype))
        return unsupported(call->err, "tf2js cannot print complex numbers");
    if (strlen(fill) > 1 || !strchr(" +-0#", fill[0]) ||
        MAX(attr_int(call->node, "width"), attr_int(call->node, "precision")) > WIDEST_NUMBER)
        return bad_input(call->err, "the fill, the width or the precision is impossible");
    return shape_same(call);
}

/* The attributes are the parts of a printf conversion, with `fill` as its flag. */
static void print_element(const struct node *node, const struct tensor *in, int64_t index,
                          struct text *out)
{
    int width = (int)MAX(attr_int(node, "width"), 0);
    int precision = (int)MAX(attr_int(node, "precision"), -1);
    const char *conversion = dtype_is_unsigned(in->dtype) ? PRIu64 : PRId64;

    if (dtype_is_float(in->dtype))
        conversion = attr_bool(node, "shortest") ? "g" : attr_bool(node, "scientific") ? "e" : "f";

    char *format = xformat("%%%s*.*%s", attr_string(node, "fill"), conversion);

    if (in->dtype == DT_BOOL)
        text_add(out, in->u8[index] ? "true" : "false");
    else if (in->dtype == DT_STRING)
        text_addf(out, "%*s", width, in->strings[index].bytes);
    else if (dtype_is_float(in->dtype))
        text_addf(out, format, width, precision, tensor_get(in, index));
    else
        text_addf(out, format, width, -1, tensor_get_int(in, index));
    free(format);
}

bool cpu_as_string(struct kernel_call *call)
{
    struct string_writer writer = {call, .out = call->out[0]};
    struct text number = {0};

    for (int64_t i = 0; i < writer.out->count; i++) {
        text_clear(&number);
        print_element(call->node, call->in[0], i, &number);
        writer_add(&writer, (struct string){text_string(&number), number.size});
        writer_end_string(&writer);
    }
    text_free(&number);
    return writer_finish(&writer);
}
