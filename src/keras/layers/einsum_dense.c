/* EinsumDense. */
#include "keras/bias.h"
#include "keras/layers/builders.h"

#define ELLIPSIS "..."

/* The labels in "...ab,bc->...ac", without the ellipses. */
struct equation {
    const char *text;
    char input[MAX_RANK + 1], kernel[MAX_RANK + 1], output[MAX_RANK + 1];
    bool elides_first;
};

/* Copies the labels up to the next separator, and returns what follows that. */
static const char *read_labels(const char *text, char *labels)
{
    for (int count = 0; *text && !strchr(",-", *text); text++)
        if (*text != '.' && count < MAX_RANK)
            labels[count++] = *text;
    return text + strspn(text, ",->");
}

static struct equation setting_equation(struct layer_call *call)
{
    struct equation equation = {.text = setting_text(call, "equation", NULL)};

    equation.elides_first = starts_with(equation.text, ELLIPSIS);
    read_labels(read_labels(read_labels(equation.text, equation.input), equation.kernel),
                equation.output);
    return equation;
}

static int input_axis(const struct equation *equation, const char *label, const struct value *x)
{
    int elided = equation->elides_first ? rank_of(x) - (int)strlen(equation->input) : 0;

    return (int)(label - equation->input) + elided;
}

static struct axes summed_axes(const struct equation *equation, const struct value *x)
{
    struct axes axes = {0};

    for (const char *label = equation->input; *label; label++)
        if (!strchr(equation->output, *label))
            axes.at[axes.count++] = input_axis(equation, label, x);
    return axes;
}

/* The setting output_shape leaves out the batch, whether that has a label or is elided. */
static struct shape kernel_sizes(struct layer_call *call, const struct equation *equation,
                                 const struct value *x)
{
    const cJSON *sizes = setting(call, "output_shape");
    struct shape shape = SCALAR_SHAPE;

    for (const char *label = equation->kernel; *label; label++) {
        const char *in = strchr(equation->input, *label), *out = strchr(equation->output, *label);
        int place = out ? (int)(out - equation->output) - !equation->elides_first : UNKNOWN;

        shape_append(&shape, in && !out ? dim_of(x, input_axis(equation, in, x))
                                        : read_int(call, cJSON_GetArrayItem(sizes, place),
                                                   "output_shape", 1));
    }
    return shape;
}

static struct value *multiply(struct layer_call *call, const struct equation *equation,
                              struct value *x, struct value *kernel)
{
    /* An int4 kernel is stored as a matrix. */
    if (starts_with(layer_policy(call->layer).quantization, "int4")) {
        struct shape shape = kernel_sizes(call, equation, x);

        kernel = emit_reshape(&call->b, kernel, &shape);
    }
    return emit(&call->b, OP_Einsum, VALUES(x, kernel),
                ATTRS(STRING_ATTR("equation", equation->text)));
}

bool keras_einsum_dense(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct equation equation = setting_equation(call);
    struct value *x = call_float_input(call), *bias = call_weight(call, "bias", &UNKNOWN_SHAPE);
    struct value *update = call_weight(call, "lora_update", &UNKNOWN_SHAPE);
    struct value *rounded = quantize_input(call, x, summed_axes(&equation, x));
    struct value *y =
        multiply(call, &equation, rounded, call_weight(call, "kernel", &UNKNOWN_SHAPE));

    y = round_product(call, y);
    if (update)
        y = emit_add(b, y, multiply(call, &equation, x, update));
    /* The bias is stored in a shape that broadcasts. */
    y = bias ? add_broadcast_bias(call, y, bias) : y;
    return call_return(call, call_activate(call, call_rounded(call, y)));
}
