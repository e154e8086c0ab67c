/*
 * ONNX's sequences, where their length is known as the model is read. A sequence is a stand-in
 * whose inputs are its items, so one that is left in the graph refuses the model.
 */
#include "readers/onnx/reader.h"

enum { LONGEST_SEQUENCE = 4096 };

/* Frees the items. */
static struct value *emit_sequence(struct builder *b, struct imported_op *c, value_vec *items)
{
    struct node *node = node_new(b->graph, OP_Unknown, c->name, VALUES_OF(*items), NO_ATTRS);

    if (items->count > LONGEST_SEQUENCE)
        refuse_op(c, "its sequence has more than %d items", LONGEST_SEQUENCE);
    node_grow_outputs(node, 1);
    node->op_name = module_intern(c->module, c->kind);
    node->flaw = "a sequence cannot be an output, or pass into or out of a loop or a branch";
    value_set_type(output(node, 0), &(struct type){.dtype = DT_VARIANT, .shape = UNKNOWN_SHAPE});
    vec_free(items);
    return output(node, 0);
}

/* Returns a position up to `last`, which is the default. A negative one counts from the sequence's
 * end. */
static int position_in_sequence(struct imported_op *c, const struct value *given, int last)
{
    double position = given ? constant_number(c, given, "position") : last;

    position += given && position < 0 ? c->in[0]->def->input_count : 0;
    if (position >= 0 && position <= last)
        return (int)position;
    refuse_op(c, "its position is outside the sequence");
    return UNKNOWN;
}

struct value *onnx_sequence(struct builder *b, struct imported_op *c)
{
    value_vec items = {0};

    for (int i = 0; i < c->in_count; i++)
        vec_push(&items, c->in[i]);
    return emit_sequence(b, c, &items);
}

struct value *onnx_sequence_at(struct builder *b, struct imported_op *c)
{
    int position = position_in_sequence(c, c->in[1], c->in[0]->def->input_count - 1);

    (void)b;
    return position == UNKNOWN ? NULL : input(c->in[0]->def, position);
}

struct value *onnx_sequence_length(struct builder *b, struct imported_op *c)
{
    return emit_scalar(b, DT_INT64, c->in[0]->def->input_count);
}

struct value *onnx_sequence_insert(struct builder *b, struct imported_op *c)
{
    const struct node *old = c->in[0]->def;
    int position = position_in_sequence(c, operand_at(c, 2), old->input_count);
    value_vec items = {0};

    for (int i = 0; position != UNKNOWN && i <= old->input_count; i++)
        vec_push(&items, i == position ? c->in[1] : input(old, i - (i > position)));
    return emit_sequence(b, c, &items);
}

struct value *onnx_sequence_erase(struct builder *b, struct imported_op *c)
{
    const struct node *old = c->in[0]->def;
    int position = position_in_sequence(c, operand_at(c, 1), old->input_count - 1);
    value_vec items = {0};

    for (int i = 0; i < old->input_count; i++)
        if (i != position)
            vec_push(&items, input(old, i));
    return emit_sequence(b, c, &items);
}

struct value *onnx_concat_sequence(struct builder *b, struct imported_op *c)
{
    bool stacks = int_setting(c, "new_axis", 0);
    value_vec items = {0};

    node_list_inputs(c->in[0]->def, &items);
    if (items.count == 0)
        return refuse_op(c, "its sequence is empty");

    int axis = valid_axis(c, int_setting(c, "axis", INT64_MAX), rank_of(items.items[0]) + stacks);
    struct value *joined = stacks
                               ? emit(b, OP_Pack, VALUES_OF(items), ATTRS(INT_ATTR("axis", axis)))
                               : emit_concat(b, VALUES_OF(items), axis);

    vec_free(&items);
    return joined;
}

/* `split` is the size of each part, or a vector of their sizes. */
struct value *onnx_split_to_sequence(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *split = operand_at(c, 1);
    int axis = valid_axis(c, int_setting(c, "axis", 0), rank_of(x));
    bool has_sizes = split && rank_of(split) > 0;
    double part = split && !has_sizes ? constant_number(c, split, "split") : 1;
    int64_t step = (int64_t)MAX(MIN(part, INT32_MAX), 1),
            count =
                has_sizes ? fixed_size(c, split, 0) : (fixed_size(c, x, axis) + step - 1) / step;
    value_vec items = {0};

    if (part < 1 || count > LONGEST_SEQUENCE)
        return refuse_op(c, "it must give 1 to %d parts", LONGEST_SEQUENCE);
    if (!has_sizes)
        split = emit_vector(b, VALUES(emit2(b, OP_Fill, emit_ints(b, count - 1), emit_int(b, step)),
                                      emit_int(b, UNKNOWN)));

    struct node *parts = emit_node(b, OP_SplitV, VALUES(x, split, emit_int(b, axis)),
                                   ATTRS(INT_ATTR("num_split", count)));

    for (int i = 0; i < count; i++)
        vec_push(&items, c->in_count > 1 || int_setting(c, "keepdims", 1)
                             ? output(parts, i)
                             : emit_squeeze(b, output(parts, i), axis));
    return emit_sequence(b, c, &items);
}
