/*
 * Recurrent layers, as While loops over time. The input is multiplied by the kernel for all
 * steps before the loop. Stacked cells get a loop each. Time is axis 0 throughout.
 */
#include <assert.h>

#include "keras/layers/builders.h"

enum { MOST_VARIABLES = 8 };

/* Each variable has a value before the loop, at the start of a step, and at its end. */
struct loop {
    struct builder *outer;
    struct builder body;
    int count;
    struct value *initial[MOST_VARIABLES], *current[MOST_VARIABLES], *next[MOST_VARIABLES];
};

/* The first two variables. */
enum { TIME, STEP_COUNT };

static struct value *add_argument(struct graph *graph, int index, const struct value *like)
{
    struct type type = like->type;
    char *name = xformat("variable_%d", index);
    struct value *argument = graph_add_arg(graph, name, type.dtype, &type.shape);

    type.value = type.partial = NULL;
    value_set_type(argument, &type);
    free(name);
    return argument;
}

/* Adds a variable, which keeps its value unless `next` is changed. Returns its index. */
static int loop_add(struct loop *loop, struct value *initial)
{
    int index = loop->count++;

    assert(index < MOST_VARIABLES);
    loop->initial[index] = initial;
    loop->current[index] = loop->next[index] = add_argument(loop->body.graph, index, initial);
    return index;
}

static struct graph *new_function(struct builder *b, const char *part)
{
    char *name = xformat("%s/%s", b->scope, part);
    struct graph *graph = graph_new(b->graph->module, name);

    free(name);
    return graph;
}

static void loop_begin(struct loop *loop, struct builder *outer, struct value *step_count)
{
    *loop = (struct loop){outer, .body = {new_function(outer, "step"), outer->scope}};
    loop_add(loop, emit_int(outer, 0));
    loop_add(loop, step_count);
    loop->next[TIME] = emit_with_scalar(&loop->body, OP_AddV2, loop->current[TIME], 1);
}

static struct node *loop_end(struct loop *loop)
{
    struct builder condition = {new_function(loop->outer, "condition"), loop->outer->scope};
    struct value *arguments[MOST_VARIABLES] = {0};

    for (int i = 0; i < loop->count; i++) {
        arguments[i] = add_argument(condition.graph, i, loop->initial[i]);
        graph_add_result(loop->body.graph, loop->current[i]->def->name, loop->next[i]);
    }
    graph_add_result(condition.graph, "goes_on",
                     emit2(&condition, OP_Less, arguments[TIME], arguments[STEP_COUNT]));
    return emit_node(
        loop->outer, OP_While, (struct values){loop->initial, loop->count},
        ATTRS(FUNC_ATTR("cond", condition.graph), FUNC_ATTR("body", loop->body.graph)));
}

/* Emits a shape as TensorList ops take it, with -1 for each unknown size. */
static struct value *element_shape(struct builder *b, const struct shape *shape)
{
    return emit_int_vector(b, shape->dims, MAX(shape->rank, 0));
}

/* Emits, in the loop's body, the current step of a sequence from outside. */
static struct value *loop_read(struct loop *loop, struct value *sequence)
{
    struct attrs dtype = ATTRS(TYPE_ATTR("element_dtype", dtype_of(sequence)));
    struct shape step = *shape_of(sequence);

    shape_remove(&step, 0);

    int list = loop_add(loop, emit(loop->outer, OP_TensorListFromTensor,
                                   VALUES(sequence, element_shape(loop->outer, &step)), dtype));

    return emit(&loop->body, OP_TensorListGetItem,
                VALUES(loop->current[list], loop->current[TIME], element_shape(&loop->body, &step)),
                dtype);
}

/* Collects each step's y in a list. Returns the list's variable. */
static int loop_collect(struct loop *loop, struct value *y)
{
    int list = loop_add(
        loop, emit(loop->outer, OP_TensorListReserve,
                   VALUES(element_shape(loop->outer, shape_of(y)), loop->initial[STEP_COUNT]),
                   ATTRS(TYPE_ATTR("element_dtype", DT_FLOAT))));

    loop->next[list] =
        emit3(&loop->body, OP_TensorListSetItem, loop->current[list], loop->current[TIME], y);
    return list;
}

/* One direction of a layer. */
struct recurrence {
    struct value *x, *mask; /* the mask may be NULL */
    struct values initial;  /* none for zeros */
    bool backwards;
    bool zero_if_masked; /* else a masked step repeats the output before it */
};

/* One cell's run over a sequence. */
struct pass_over_time {
    struct value *x, *mask;                /* the mask may be NULL */
    struct value *states[MAX_CELL_STATES]; /* NULL for zeros; replaced by the last ones */
    bool starts_from_zero, zero_if_masked, returns_sequence;
};

static struct value *zero_state(struct builder *b, struct value *projected, int64_t units)
{
    struct sizes sizes = {0};

    sizes_add_axes(b, &sizes, projected, 1, rank_of(projected) - 1);
    sizes_add(&sizes, emit_int(b, units));

    struct value *shape = emit_packed_sizes(b, &sizes);

    return emit2(b, OP_Fill, shape, emit_float(b, 0));
}

/*
 * A masked step outputs zeros or the output before it. That is the state, except before the first
 * real step, where Keras outputs zeros even if the state starts elsewhere. Returns the output's
 * variable, or `state` if it is no different.
 */
static int add_masked_output(struct loop *loop, const struct pass_over_time *pass,
                             struct cell *cell, struct value *mask, struct value *y, int state)
{
    struct builder *b = &loop->body;

    if (!pass->zero_if_masked &&
        (pass->starts_from_zero || call_dialect(&cell->call) == TFJS_LAYERS))
        return state;

    int index = loop_add(loop, emit1(loop->outer, OP_ZerosLike, loop->initial[state]));

    loop->next[index] =
        emit_masked(b, mask, y, pass->zero_if_masked ? emit_float(b, 0) : loop->current[index]);
    return index;
}

static struct value *stack_steps(struct builder *b, struct value *list, const struct value *step,
                                 int64_t step_count)
{
    return emit(b, OP_TensorListStack, VALUES(list, element_shape(b, shape_of(step))),
                ATTRS(TYPE_ATTR("element_dtype", DT_FLOAT), INT_ATTR("num_elements", step_count)));
}

static struct value *run_cell(struct cell *cell, struct pass_over_time *pass)
{
    struct builder outer = cell->call.b;
    struct value *projected = cell_project(cell, pass->x), *states[MAX_CELL_STATES] = {0};
    struct loop loop;

    if (!call_check_nodes(&cell->call, pass->x->def->next) ||
        !call_require_rank(&cell->call, projected, 3, MAX_RANK))
        return pass->x;
    loop_begin(&loop, &outer, emit_dim(&outer, projected, 0));

    int first_state = loop.count, result = first_state;

    for (int i = 0; i < cell->state_count; i++) {
        struct value *initial =
            pass->states[i] ? pass->states[i] : zero_state(&outer, projected, cell->units);

        states[i] = loop.current[loop_add(&loop, initial)];
    }
    cell->call.b = loop.body;
    cell_step(cell, loop_read(&loop, projected), states);

    struct value *mask = pass->mask ? loop_read(&loop, pass->mask) : NULL;

    for (int i = 0; i < cell->state_count; i++)
        loop.next[first_state + i] =
            mask ? emit_masked(&loop.body, mask, states[i], loop.current[first_state + i])
                 : states[i];
    if (mask)
        result = add_masked_output(&loop, pass, cell, mask, states[0], first_state);

    int list = pass->returns_sequence ? loop_collect(&loop, loop.next[result]) : UNKNOWN;

    call_check_nodes(&cell->call, loop.body.graph->first);

    const struct node *done = loop_end(&loop);

    for (int i = 0; i < cell->state_count; i++)
        pass->states[i] = output(done, first_state + i);
    return list == UNKNOWN
               ? output(done, result)
               : stack_steps(&outer, output(done, list), loop.next[result], dim_of(projected, 0));
}

static struct value *time_first(struct layer_call *call, struct value *x, bool backwards)
{
    x = setting_bool(call, "time_major", false) ? x : emit_move_axis(&call->b, x, 1, 0);
    return backwards ? emit2(&call->b, OP_ReverseV2, x, emit_ints(&call->b, 0)) : x;
}

static struct value *run_cells(struct layer_call *call, const struct recurrence *recurrence,
                               struct pass_over_time pass, value_vec *states)
{
    struct builder *b = &call->b;
    bool returns_sequence = pass.returns_sequence, channels_first = setting_channels_first(call);
    int count, taken = 0;
    const struct layer *cells = layer_cells(call->layer, &count);

    if ((setting_bool(call, "return_state", false) || recurrence->initial.count > 0) && count > 1 &&
        call_dialect(call) == TFJS_LAYERS)
        call_refuse(call, "whose stacked cells take or return their states");
    for (int k = 0; k < count && call_is_sound(call); k++) {
        struct cell cell = cell_read(call, &cells[k]);

        warn_of_dropout(&cell.call, config_is_true(setting(&cell.call, "dropout"))
                                        ? "dropout"
                                        : "recurrent_dropout");
        for (int i = 0; i < cell.state_count; i++, taken++) {
            struct value *state =
                taken < recurrence->initial.count ? recurrence->initial.items[taken] : NULL;

            pass.states[i] = state && channels_first ? emit_move_axis(b, state, 1, -1) : state;
        }
        pass.returns_sequence = returns_sequence || k + 1 < count;
        pass.x = run_cell(&cell, &pass);
        for (int i = 0; i < cell.state_count && call_is_sound(call); i++)
            vec_push(states,
                     channels_first ? emit_move_axis(b, pass.states[i], -1, 1) : pass.states[i]);
    }
    if (count == 0 || (recurrence->initial.count > 0 && recurrence->initial.count != taken))
        call_fail(call, "it has %d states, and is given %d", taken, recurrence->initial.count);
    return pass.x;
}

/* Whether masked steps output zeros. Keras 2's ConvLSTM layers ignore the setting. */
static bool zeroes_masked_steps(struct layer_call *call, const struct recurrence *recurrence)
{
    return recurrence->mask && recurrence->zero_if_masked &&
           !(call_dialect(call) == KERAS_2 && call->layer->type->rank > 0);
}

/* Runs the call's layer. Returns its output, and appends its last states to `states`. */
static struct value *recurrence_run(struct layer_call *call, const struct recurrence *recurrence,
                                    value_vec *states)
{
    struct builder *b = &call->b;
    int rank = call->layer->type->rank + 3;
    bool channels_first = setting_channels_first(call);
    bool returns_sequence = setting_bool(call, "return_sequences", false);
    bool zeroes = zeroes_masked_steps(call, recurrence);
    /* Unrolled, Keras zeroes the whole sequence at the end, and forgets to reverse the mask. */
    bool zeroes_unreversed =
        zeroes && returns_sequence && recurrence->backwards && setting_bool(call, "unroll", false);
    struct pass_over_time pass = {.starts_from_zero = recurrence->initial.count == 0,
                                  .zero_if_masked = zeroes && !zeroes_unreversed,
                                  .returns_sequence = returns_sequence};

    if (!call_require_rank(call, recurrence->x, rank, rank))
        return recurrence->x;
    if (setting_bool(call, "stateful", false))
        call_warn(call,
                  "the layer is stateful: a layers model keeps its state between calls, but a "
                  "graph model starts from zeros",
                  "For a graph model that can go on, make the states inputs and outputs with "
                  "initial_state and return_state.");
    pass.x =
        time_first(call, channels_first ? emit_move_axis(b, recurrence->x, 2, -1) : recurrence->x,
                   recurrence->backwards);
    if (recurrence->mask)
        pass.mask =
            time_first(call, emit_cast(b, recurrence->mask, DT_BOOL), recurrence->backwards);
    if (pass.mask && !call_require_rank(call, pass.mask, 2, 2))
        return pass.x;

    struct value *y = run_cells(call, recurrence, pass, states);

    if (zeroes_unreversed && call_is_sound(call))
        y = emit_masked(b, time_first(call, emit_cast(b, recurrence->mask, DT_BOOL), false), y,
                        emit_float(b, 0));
    if (pass.returns_sequence)
        y = time_first(call, y, false);
    return channels_first ? emit_move_axis(b, y, -1, pass.returns_sequence ? 2 : 1) : y;
}

static void check_tfjs_leaks(struct layer_call *call, bool has_initial_state)
{
    struct leaked_kwargs *leaked_kwargs = &call->network->leaked_kwargs;

    if (leaked_kwargs->has_initial_state)
        call_fail(call, "with masks about, TF.js hands it the initial state of an earlier layer");
    leaked_kwargs->has_initial_state = leaked_kwargs->exist && has_initial_state;
    if (call->used_mask.value && rank_of(call->used_mask.value) != 2)
        call_fail(call, "TF.js garbles the mask on its way here");
}

/* Reads the call's input and mask, and its initial states into `states`, which the caller frees. */
static struct recurrence recurrence_read(struct layer_call *call, value_vec *states)
{
    const cJSON *initial = call_argument(call, "initial_state");
    layer_tensor_vec given = {0};

    /* Keras 2 lists the states after the input. Put Keras 3's there too. */
    if (call->inputs.count == 1 && call_resolve(call, initial, &given))
        for (int i = 0; i < given.count; i++)
            vec_push(&call->inputs, given.items[i]);
    if (call->inputs.count == 1 && initial)
        call_refuse(call, "with a constant initial_state");
    if (config_is_true(setting(call, "num_constants")))
        call_refuse(call, "with constants");
    for (int i = 1; i < call->inputs.count; i++)
        vec_push(states, emit_cast(&call->b, call_input(call, i), DT_FLOAT));
    vec_free(&given);
    call->output_mask = call_passed_mask(call);
    /* Keras 3 hands a layer its input's mask only if that is its one tensor argument. */
    if (call_dialect(call) != KERAS_3 || states->count == 0 || call_argument(call, "mask"))
        call_use_mask(call);
    if (call_dialect(call) == TFJS_LAYERS)
        check_tfjs_leaks(call, states->count > 0);
    return (struct recurrence){call_float_input(call), call->used_mask.value,
                               .initial = VALUES_OF(*states)};
}

/* Adds the states to the outputs, if the settings of `layer` ask for that. */
static bool return_states(struct layer_call *call, const struct layer *layer,
                          const value_vec *states)
{
    struct layer_call part = call_part(call, layer);
    bool returns_states = setting_bool(&part, "return_state", false);

    /* TF.js gives the first output's mask to all. */
    if (call_dialect(call) != TFJS_LAYERS)
        call->output_mask = NO_MASK;
    for (int i = 0; returns_states && i < states->count; i++)
        call_return(call, states->items[i]);
    return call_is_sound(call);
}

bool keras_recurrent(struct layer_call *call)
{
    value_vec initial = {0}, states = {0};
    struct recurrence recurrence = recurrence_read(call, &initial);

    recurrence.backwards = setting_bool(call, "go_backwards", false);
    recurrence.zero_if_masked = setting_bool(call, "zero_output_for_mask", false);
    if (!setting_bool(call, "return_sequences", false))
        call->output_mask = NO_MASK;
    call_return(call, recurrence_run(call, &recurrence, &states));
    return_states(call, call->layer, &states);
    vec_free(&initial);
    vec_free(&states);
    return call_is_sound(call);
}

static struct value *run_direction(struct layer_call *call, struct recurrence recurrence, int side,
                                   value_vec *states)
{
    struct layer_call part = call_part(call, &call->layer->children[side]);
    bool returns_sequence = setting_bool(&part, "return_sequences", false);
    /* Unless the file describes the backward layer, it is the forward one turned around. */
    bool is_turned = side == 1 && !setting(call, "backward_layer");
    int half = recurrence.initial.count / 2;

    part.b.scope =
        arena_format(&call->network->arena, "%s/%s", call->name, side ? "backward" : "forward");
    recurrence.backwards = setting_bool(&part, "go_backwards", false) != is_turned;
    recurrence.zero_if_masked = returns_sequence && call_dialect(call) != TFJS_LAYERS;
    if (half > 0)
        recurrence.initial = (struct values){recurrence.initial.items + side * half, half};

    struct value *y = recurrence_run(&part, &recurrence, states);

    /* Keras asks only the forward layer where the time axis is. */
    struct layer_call forward = call_part(call, &call->layer->children[0]);

    if (!returns_sequence)
        call->output_mask = NO_MASK;
    else if (side == 1)
        y = emit2(&call->b, OP_ReverseV2, y,
                  emit_ints(&call->b, !setting_bool(&forward, "time_major", false)));
    return y;
}

static void return_merged(struct layer_call *call, struct value *forward, struct value *backward)
{
    struct builder *b = &call->b;
    const char *mode = setting_text(call, "merge_mode", "concat");

    if (cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(call->layer->config, "merge_mode"))) {
        call_return(call, forward);
        call_return(call, backward);
    } else if (streq(mode, "concat")) {
        call_return(call, emit_concat(b, VALUES(forward, backward), rank_of(forward) - 1));
    } else if (is_one_of(mode, "sum mul ave")) {
        struct value *y = emit2(b, streq(mode, "mul") ? OP_Mul : OP_AddV2, forward, backward);

        call_return(call, streq(mode, "ave") ? emit_with_scalar(b, OP_Mul, y, 0.5) : y);
    } else {
        call_reject_setting(call, "merge_mode");
    }
}

bool keras_bidirectional(struct layer_call *call)
{
    value_vec initial = {0}, states = {0};
    struct recurrence recurrence = recurrence_read(call, &initial);

    if (initial.count % 2 != 0)
        call_fail(call, "it is given an odd number of states");

    struct value *forward = run_direction(call, recurrence, 0, &states);

    return_merged(call, forward, run_direction(call, recurrence, 1, &states));
    return_states(call, call->layer->children, &states);
    vec_free(&initial);
    vec_free(&states);
    return call_is_sound(call);
}
