/* Rewrites the lists that a loop only fills: the outputs of recurrent layers, map_fn and scan. */
#include "ops/control/list_types.h"
#include "passes/control/lists.h"
#include "passes/control/loops.h"
#include "targets/tfjs/passes.h"

struct accumulator {
    struct node *loop, *maker, *write;
    int variable;
    struct value *item; /* in the body */
    struct elements elements;
    struct builder outside, inside;
};

static bool match_accumulator(struct node *loop, int variable, struct accumulator *a)
{
    struct graph *body = loop_body(loop);
    struct value *arg = function_arg(body, variable), *next = graph_result(body, variable);
    struct node *maker = input(loop, variable)->def, *write = next->def;

    if ((maker->op != OP_TensorListReserve && maker->op != OP_EmptyTensorList) ||
        (write->op != OP_TensorListSetItem && write->op != OP_TensorListPushBack) || maker->flaw ||
        write->flaw || input(write, 0) != arg || !has_one_use(arg) || !has_one_use(next) ||
        function_arg(loop_cond(loop), variable)->uses)
        return false;
    *a = (struct accumulator){
        loop,
        maker,
        write,
        variable,
        input(write, write->input_count - 1),
        {attr_dtype(maker, "element_dtype"), list_type_of(&output(loop, variable)->type).element},
        {loop->graph, maker->name},
        {body, write->name}};
    return dtype_size(a->elements.dtype) > 0;
}

static int64_t first_length(const struct accumulator *a)
{
    return list_type_of(&output(a->maker, 0)->type).length;
}

static bool fills_in_order(const struct accumulator *a)
{
    struct counter index;

    if (a->write->op == OP_TensorListPushBack)
        return first_length(a) == 0;
    return as_counter(a->loop, input(a->write, 1), &index) && index.start == 0 && index.step == 1;
}

/* Adds a variable that becomes `next`, and returns its final value. */
static struct value *carry(struct accumulator *a, struct value *initial, struct value *next,
                           struct shape shape)
{
    int variable = loop_add_variable(a->loop, initial);

    loop_set_next(a->loop, variable, next);
    value_set_type(output(a->loop, variable),
                   &(struct type){.dtype = dtype_of(initial), .shape = shape});
    return output(a->loop, variable);
}

/* Adds a variable that becomes op(variable, operand), and returns its final value. */
static struct value *accumulate(struct accumulator *a, struct value *initial, enum op op,
                                struct value *operand)
{
    struct value *final = carry(a, initial, NULL, UNKNOWN_SHAPE);
    struct value *before = function_arg(loop_body(a->loop), final->index);

    loop_set_next(a->loop, final->index,
                  op == OP_ConcatV2 ? emit_concat(&a->inside, VALUES(before, operand), 0)
                                    : emit2(&a->inside, op, before, operand));
    return final;
}

static struct value *blank_rows(struct accumulator *a, int64_t count)
{
    return emit_blank_rows(&a->outside, emit_int(&a->outside, count), &a->elements,
                           input(a->maker, 0));
}

/* Emits the latest element, or zeros if the loop never ran. */
static struct value *last_item(struct accumulator *a)
{
    return carry(a, emit_squeeze(&a->outside, blank_rows(a, 1), 0), a->item, a->elements.shape);
}

static struct value *stack(struct builder *b, struct value *list, enum dtype dtype, int64_t count)
{
    return emit(b, OP_TensorListStack, VALUES(list, emit_element_shape(b, &UNKNOWN_SHAPE)),
                ATTRS(TYPE_ATTR("element_dtype", dtype), INT_ATTR("num_elements", count)));
}

/* TF.js cannot stack an empty list. TensorFlow can, if it knows the shape of the elements. */
static bool may_stack_nothing(const struct accumulator *a)
{
    const struct value *declared = input(a->maker, 0);

    return loop_trips(a->loop) <= 0 && a->elements.shape.rank != UNKNOWN &&
           (shape_is_known(&a->elements.shape) || !declared->type.value);
}

static struct value *stack_unless_empty(struct accumulator *a, struct value *list)
{
    struct builder *b = &a->outside;
    struct graph *branches[2];

    for (int i = 0; i < 2; i++) {
        branches[i] = graph_new(b->graph->module, i == 0 ? "then" : "else");
        graph_add_arg(branches[i], "list", DT_VARIANT, &SCALAR_SHAPE);
        graph_add_arg(branches[i], "empty", a->elements.dtype, &UNKNOWN_SHAPE);
    }
    graph_add_result(branches[0], "rows",
                     stack(&(struct builder){branches[0], b->scope}, function_arg(branches[0], 0),
                           a->elements.dtype, UNKNOWN));
    graph_add_result(branches[1], "rows", function_arg(branches[1], 1));
    return emit(
        b, OP_If,
        VALUES(emit_with_scalar(b, OP_Greater, emit1(b, OP_TensorListLength, list), 0), list,
               blank_rows(a, 0)),
        ATTRS(FUNC_ATTR("then_branch", branches[0]), FUNC_ATTR("else_branch", branches[1])));
}

/* TF.js knows nothing of reserved elements, so the list starts empty and is padded afterwards. */
static struct value *pushed_rows(struct accumulator *a, node_vec *kept)
{
    struct builder *b = &a->outside;
    struct value *empty = emit_empty_list(b, a->elements.dtype);
    struct value *list = accumulate(a, empty, OP_TensorListPushBack, a->item);
    struct value *size = input(a->maker, 1);

    vec_push(kept, empty->def);
    /* TF.js frees an element that the body does not also return. */
    carry(a, emit_zero(b, a->elements.dtype), a->item, UNKNOWN_SHAPE);

    struct value *rows = may_stack_nothing(a)
                             ? stack_unless_empty(a, list)
                             : stack(b, list, a->elements.dtype, loop_trips(a->loop));

    if (first_length(a) == 0 || loop_runs(a->loop, size))
        return rows;
    if (attr_bool(a->write, "resize_if_index_out_of_bounds"))
        size = emit2(b, OP_Maximum, emit_cast(b, size, DT_INT32), emit_dim(b, rows, 0));
    return emit_resized(b, rows, size);
}

/* Whether the elements may differ in their first size, and the list is only concatenated. */
static bool is_only_joined(const struct accumulator *a)
{
    for_each_use (use, output(a->loop, a->variable)) {
        const struct node *user = use->user;

        if ((user->op != OP_TensorListConcat && user->op != OP_TensorListConcatV2) ||
            output(user, 1)->uses || (user->input_count > 2 && dim_of(input(user, 2), 0) != 0))
            return false;
    }
    return a->elements.shape.rank > 0 && a->elements.shape.dims[0] == UNKNOWN;
}

/* Concatenates the elements flattened, since their shape is known only once there is one. */
static void join_items(struct accumulator *a)
{
    struct builder *b = &a->outside;
    struct value *flat =
        accumulate(a, emit_tensor(b, tensor_new(a->elements.dtype, &SHAPE(0))), OP_ConcatV2,
                   emit_reshape(&a->inside, a->item, &SHAPE(UNKNOWN)));
    struct value *last = last_item(a);
    value_vec sizes = {0};

    vec_push(&sizes, emit_int(b, UNKNOWN));
    for (int i = 1; i < a->elements.shape.rank; i++)
        vec_push(&sizes, emit_dim(b, last, i));

    struct value *joined = emit2(b, OP_Reshape, flat, emit(b, OP_Pack, VALUES_OF(sizes), NO_ATTRS));

    for_each_use (use, output(a->loop, a->variable))
        value_replace(output(use->user, 0), joined);
    vec_free(&sizes);
}

/* Keras keeps only the last output of a recurrent layer in a list of one. */
static bool keeps_only_last(const struct accumulator *a)
{
    return a->write->op == OP_TensorListSetItem && first_length(a) == 1 &&
           is_uniformly(input(a->write, 1), 0) && a->elements.shape.rank != UNKNOWN;
}

static bool rewrite_accumulator(struct accumulator *a, node_vec *kept)
{
    struct builder *b = &a->outside;
    struct value *list = output(a->loop, a->variable);

    if (keeps_only_last(a))
        value_replace(list, emit_list_of(b, emit_expand(b, last_item(a), 0)));
    else if (fills_in_order(a) && is_only_joined(a))
        join_items(a);
    else if (fills_in_order(a))
        value_replace(list, emit_list_of(b, pushed_rows(a, kept)));
    else
        return false;
    return true;
}

void rewrite_accumulators(struct node *loop, const struct support_policy *policy, node_vec *kept)
{
    int count = loop->input_count;

    for (int i = 0; i < count; i++) {
        struct accumulator a;

        if (!match_accumulator(loop, i, &a) || support_allows(policy, a.write) ||
            !rewrite_accumulator(&a, kept))
            continue;
        /* The old variable stays as a number that nothing uses, until control_rules drop it. */
        node_set_input(loop, i, emit_int(&a.outside, 0));
        loop_set_next(loop, i, function_arg(loop_body(loop), i));
    }
}
