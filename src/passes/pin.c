#include "passes/pin.h"

#include <math.h>
#include <strings.h>

#include "ops/core/infer.h"

static struct shape smallest_shape(const struct value *value)
{
    struct shape shape = rank_of(value) == UNKNOWN ? SCALAR_SHAPE : *shape_of(value);

    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == UNKNOWN)
            shape.dims[i] = 1;
    return shape;
}

struct constant *constant_like(const struct value *value, double number)
{
    struct shape shape = smallest_shape(value);

    return constant_repeat(tensor_scalar(dtype_of(value), number), &shape);
}

static bool parse_number(const char **text, enum dtype dtype, double *number)
{
    char *end;

    *text += strspn(*text, " ");
    for (int truth = 0; truth <= 1; truth++) {
        const char *word = truth ? "true" : "false";

        if (strncasecmp(*text, word, strlen(word)) == 0) {
            *text += strlen(word);
            *number = truth;
            return true;
        }
    }
    *number = strtod(*text, &end);
    if (end == *text)
        return false;
    *text = end;
    if (dtype_is_float(dtype) || dtype_is_complex(dtype))
        return true;

    struct tensor *stored = tensor_scalar(dtype, *number);
    bool fits = tensor_get(stored, 0) == *number;

    tensor_release(stored);
    return fits;
}

static struct constant *parse_list(const struct value *value, const char *text)
{
    VEC(double) numbers = {0};
    struct tensor *tensor = NULL;
    double number;

    while ((*text == '[' || *text == ',') &&
           (text++, parse_number(&text, dtype_of(value), &number)))
        vec_push(&numbers, number);

    struct shape shape =
        shape_elements(shape_of(value)) == numbers.count ? *shape_of(value) : SHAPE(numbers.count);

    if (streq(text + strspn(text, " "), "]") && shape_compatible(&shape, shape_of(value)))
        tensor = tensor_new(dtype_of(value), &shape);
    for (int i = 0; tensor && i < numbers.count; i++)
        tensor_set(tensor, i, numbers.items[i]);
    vec_free(&numbers);
    return tensor ? constant_from_tensor(tensor) : NULL;
}

struct constant *parse_setting(const struct value *value, const char *text, struct diagnostic *err)
{
    struct shape shape = smallest_shape(value);
    struct constant *constant = NULL;
    const char *rest = text;
    double number;

    if (!tensor_check_size(dtype_of(value), &shape, value->def->graph->module->limits, err))
        return NULL;
    if (dtype_of(value) == DT_STRING) {
        struct tensor *element = tensor_new(DT_STRING, &SCALAR_SHAPE);

        tensor_set_string(element, 0, text, strlen(text));
        constant = constant_repeat(element, &shape);
    } else if (*text == '[') {
        constant = parse_list(value, text);
    } else if (parse_number(&rest, dtype_of(value), &number) && !*rest) {
        constant = constant_like(value, number);
    }
    if (!constant)
        error_set(err, CAUSE_USAGE, "\"%s\" is no value for a tensor of type %s%s", text,
                  dtype_name(dtype_of(value)), shape_label(shape_of(value)).text);
    return constant;
}

void cut_value(struct value *value, struct node *replacement)
{
    struct node *node = value->def;
    int arg = graph_arg_index(node->graph, node);

    infer_node(replacement);
    value_replace(value, output(replacement, 0));
    if (node->output_count == 1)
        node_move_waiters(node, replacement);
    if (arg != UNKNOWN)
        graph_remove_arg(node->graph, arg);
}

void pin_value(struct value *value, struct constant *constant)
{
    cut_value(value, node_new(value->def->graph, OP_Const, value_name(value), NO_VALUES,
                              ATTRS(TENSOR_ATTR("value", constant))));
}
