#include "readers/keras/cells.h"

#include "readers/keras/activations.h"

static int gate_count(const struct cell *cell)
{
    return cell->kind == CELL_LSTM ? 4 : cell->kind == CELL_GRU ? 3 : 1;
}

const struct layer *cells_of(const struct layer *layer, int *count)
{
    *count = 1;
    if (!layer_is(layer, "RNN"))
        return layer;
    if (!layer_is(layer->children, "StackedRNNCells"))
        return layer->children;
    *count = layer->children->child_count;
    return layer->children->children;
}

struct cell cell_read(const struct layer_call *call, const struct layer *layer)
{
    struct cell cell = {.call = call_part(call, layer)};
    const char *class_name = layer->type->class_name;

    cell.kind = strstr(class_name, "LSTM")  ? CELL_LSTM
                : strstr(class_name, "GRU") ? CELL_GRU
                                            : CELL_SIMPLE;
    cell.state_count = cell.kind == CELL_LSTM ? 2 : 1;
    cell.is_cudnn = starts_with(class_name, "CuDNN");
    cell.units = setting_size(&cell.call, layer->type->rank > 0 ? "filters" : "units", 0);
    /* Files from before the setting existed mean false. */
    cell.reset_after =
        cell.kind == CELL_GRU && setting_bool(&cell.call, "reset_after", cell.is_cudnn);
    cell.activation = setting_activation(&cell.call, "activation", "tanh");
    cell.gate_activation = setting_activation(&cell.call, "recurrent_activation",
                                              cell.is_cudnn ? "sigmoid" : "hard_sigmoid");
    if (layer->type->rank > 0)
        cell.window = setting_window(&cell.call, "kernel_size");
    return cell;
}

/* cuDNN keeps each gate's matrix transposed. The input's are stored in the untransposed shape. */
static struct value *from_cudnn(struct cell *cell, struct value *kernel, bool is_recurrent)
{
    struct builder *b = &cell->call.b;
    const struct node *gates = emit_split(b, kernel, 1, gate_count(cell));
    struct value *parts[4];

    for (int i = 0; i < gates->output_count; i++) {
        parts[i] = output(gates, i);
        if (!is_recurrent)
            parts[i] = emit_reshape(b, parts[i], &SHAPE(cell->units, dim_of(kernel, 0)));
        parts[i] = emit_move_axis(b, parts[i], 0, 1);
    }
    return emit_concat(b, (struct values){parts, gates->output_count}, 1);
}

static struct value *cell_kernel(struct cell *cell, const char *name, int64_t depth)
{
    struct shape shape = kernel_shape(&cell->window, depth, cell->units * gate_count(cell));
    struct value *kernel = call_weight(&cell->call, name, &shape);

    return cell->is_cudnn ? from_cudnn(cell, kernel, streq(name, "recurrent_kernel")) : kernel;
}

/* The bias of the input's product, or of the state's. NULL if there is none. */
static struct value *cell_bias(struct cell *cell, bool is_recurrent)
{
    struct builder *b = &cell->call.b;
    int64_t width = cell->units * gate_count(cell);
    struct shape shape = cell->is_cudnn      ? SHAPE(2 * width)
                         : cell->reset_after ? SHAPE(2, width)
                                             : SHAPE(width);
    struct value *bias =
        is_recurrent && !cell->reset_after ? NULL : call_weight(&cell->call, "bias", &shape);

    if (!bias || (!cell->is_cudnn && !cell->reset_after))
        return bias;
    bias = emit_reshape(b, bias, &SHAPE(2, width));
    if (!cell->reset_after)
        return emit_reduce(b, OP_Sum, bias, emit_ints(b, 0), false);
    return emit_squeeze(b, emit_slice(b, bias, 0, is_recurrent, is_recurrent + 1, 1), 0);
}

struct value *cell_project(struct cell *cell, struct value *x)
{
    struct builder *b = &cell->call.b;
    struct value *kernel = cell_kernel(cell, "kernel", dim_of(x, -1)),
                 *bias = cell_bias(cell, false);

    if (cell->window.rank == 0)
        return project(b, x, kernel, bias);
    return emit_unmerge_axes(
        b, slide(b, OP_Conv2D, &cell->window, emit_merge_axes(b, x, 0, 2), kernel, bias), x, 2);
}

static struct value *recur(struct cell *cell, struct value *state)
{
    struct window window = {cell->window.rank, {0}, {1, 1, 1}, {1, 1, 1}, "same", false};
    struct value *kernel = cell_kernel(cell, "recurrent_kernel", cell->units);

    if (window.rank == 0)
        return project(&cell->call.b, state, kernel, cell_bias(cell, true));
    return slide(&cell->call.b, OP_Conv2D, &window, state, kernel, NULL);
}

/* The gates are input, forget, candidate and output. */
static void step_lstm(struct cell *cell, struct value *projected, struct value **states)
{
    struct builder *b = &cell->call.b;
    const struct node *sums =
        emit_split(b, emit2(b, OP_AddV2, projected, recur(cell, states[0])), -1, 4);
    struct value *gates[4];

    for (int i = 0; i < 4; i++)
        gates[i] =
            activate(b, i == 2 ? &cell->activation : &cell->gate_activation, output(sums, i));

    struct value *kept = emit2(b, OP_Mul, gates[1], states[1]);

    states[1] = emit2(b, OP_AddV2, kept, emit2(b, OP_Mul, gates[0], gates[2]));
    states[0] = emit2(b, OP_Mul, gates[3], activate(b, &cell->activation, states[1]));
}

/* The gates are update, reset and candidate. The reset comes before or after the product. */
static struct value *step_gru(struct cell *cell, struct value *projected, struct value *state)
{
    struct builder *b = &cell->call.b;
    const struct node *inputs = emit_split(b, projected, 1, 3), *products;
    struct value *kernel = NULL, *gates[2], *past;

    if (cell->reset_after) {
        products = emit_split(b, recur(cell, state), 1, 3);
    } else {
        kernel = cell_kernel(cell, "recurrent_kernel", cell->units);
        products = emit_split(
            b, emit2(b, OP_MatMul, state, emit_slice(b, kernel, 1, 0, 2 * cell->units, 1)), 1, 2);
    }
    for (int i = 0; i < 2; i++)
        gates[i] = activate(b, &cell->gate_activation,
                            emit2(b, OP_AddV2, output(inputs, i), output(products, i)));
    past = emit2(b, OP_Mul, gates[1], kernel ? state : output(products, 2));
    if (kernel)
        past = emit2(b, OP_MatMul, past, emit_slice(b, kernel, 1, 2 * cell->units, 0, 1));

    struct value *candidate =
        activate(b, &cell->activation, emit2(b, OP_AddV2, output(inputs, 2), past));

    /* update * state + (1 - update) * candidate */
    return emit2(b, OP_AddV2, candidate,
                 emit2(b, OP_Mul, gates[0], emit2(b, OP_Sub, state, candidate)));
}

void cell_step(struct cell *cell, struct value *projected, struct value **states)
{
    struct builder *b = &cell->call.b;

    if (cell->kind == CELL_LSTM)
        step_lstm(cell, projected, states);
    else if (cell->kind == CELL_GRU)
        states[0] = step_gru(cell, projected, states[0]);
    else
        states[0] =
            activate(b, &cell->activation, emit2(b, OP_AddV2, projected, recur(cell, states[0])));
}

bool keras_lone_cell(struct layer_call *call)
{
    return call_refuse(call, "outside an RNN layer");
}
