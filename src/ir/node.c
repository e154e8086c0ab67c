#include <assert.h>

#include "ir/graph.h"

static struct arena *arena_of(const struct node *node)
{
    return &node->graph->module->arena;
}

static void use_set(struct use *use, struct value *value)
{
    use->user->graph->is_sorted = use->user->graph->pruning.is_current = false;
    if (use->value) {
        *use->prev = use->next;
        if (use->next)
            use->next->prev = use->prev;
    }
    use->value = value;
    if (value) {
        use->next = value->uses;
        use->prev = &value->uses;
        if (use->next)
            use->next->prev = &use->next;
        value->uses = use;
    }
}

/* Uses are linked by address, so a larger array means linking them again. */
static void reserve_uses(struct node *node, struct use **uses, int *capacity, int wanted)
{
    if (wanted <= *capacity)
        return;

    int larger = MAX(wanted, *capacity * 2);
    struct use *moved = arena_alloc(arena_of(node), (size_t)larger, sizeof *moved);

    for (int i = 0; i < larger; i++)
        moved[i].user = node;
    for (int i = 0; i < *capacity; i++) {
        use_set(&moved[i], (*uses)[i].value);
        use_set(&(*uses)[i], NULL);
    }
    *uses = moved;
    *capacity = larger;
}

static struct value *value_new(struct node *node, int index)
{
    struct value *value = arena_alloc(arena_of(node), 1, sizeof *value);

    value->def = node;
    value->index = index;
    value->type.shape.rank = UNKNOWN;
    return value;
}

void node_grow_outputs(struct node *node, int count)
{
    if (count > node->output_capacity) {
        struct value **old = node->outputs;

        node->output_capacity = MAX(count, node->output_capacity * 2);
        node->outputs =
            arena_alloc(arena_of(node), (size_t)node->output_capacity, sizeof(struct value *));
        for (int i = 0; i < node->output_count; i++)
            node->outputs[i] = old[i];
    }
    for (; node->output_count < count; node->output_count++)
        node->outputs[node->output_count] = value_new(node, node->output_count);
}

/* Keeps the row's order and leaves out defaults, so that equal nodes have equal lists. */
static struct attrs copy_attrs(struct module *module, enum op op, struct attrs given)
{
    struct attrs wanted = op == OP_Unknown ? given : op_schema(module, op);
    struct attr *kept =
        arena_alloc(&module->arena, (size_t)MIN(wanted.count, given.count), sizeof *kept);
    int count = 0;

    for (int i = 0; i < wanted.count; i++) {
        struct attr row = wanted.items[i];
        const struct attr *found = op == OP_Unknown ? &row : attrs_find(given, row.name);

        assert(found || row.count != ATTR_REQUIRED);
        if (!found)
            continue;

        struct attr attr = *found;

        assert(attr.kind == row.kind || attr.count == 0);
        attr.kind = row.kind;
        if (op == OP_Unknown || !attr_equal(&attr, &row))
            kept[count++] = attr_copy(module, &attr);
    }
    return (struct attrs){kept, count};
}

static void append_to_graph(struct node *node)
{
    struct graph *graph = node->graph;

    graph->is_sorted = graph->pruning.is_current = false;
    graph->has_had_back_edges |= node->op == OP_NextIteration;
    node->prev = graph->last;
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    graph->node_count++;
    graph->module->node_count++;
}

struct node *node_new(struct graph *graph, enum op op, const char *name, struct values inputs,
                      struct attrs attrs)
{
    struct module *module = graph->module;
    struct node *node = arena_alloc(&module->arena, 1, sizeof *node);

    assert(op_takes(op, inputs.count));
    node->op = op;
    node->op_name = op_name(op);
    node->id = graph->id_limit++;
    node->graph = graph;
    node->attrs = copy_attrs(module, op, attrs);
    node_set_name(node, name);
    node_set_inputs(node, inputs);
    node_grow_outputs(node, (int)op_output_count(module, op, inputs.count, node->attrs));
    if (op != OP_Results)
        append_to_graph(node);
    return node;
}

void node_set_name(struct node *node, const char *name)
{
    node->name = arena_strdup(arena_of(node), name);
}

void node_set_attr(struct node *node, struct attr attr)
{
    VEC(struct attr) attrs = {0};

    vec_push(&attrs, attr);
    for (int i = 0; i < node->attrs.count; i++)
        if (!streq(node->attrs.items[i].name, attr.name))
            vec_push(&attrs, node->attrs.items[i]);
    node->attrs =
        copy_attrs(node->graph->module, node->op, (struct attrs){attrs.items, attrs.count});
    vec_free(&attrs);
}

void node_set_input(struct node *node, int index, struct value *value)
{
    assert(index < node->input_count && (!value || value->def->graph == node->graph));
    use_set(&node->inputs[index], value);
}

void node_set_inputs(struct node *node, struct values inputs)
{
    for (int i = 0; i < node->input_count; i++)
        use_set(&node->inputs[i], NULL);
    reserve_uses(node, &node->inputs, &node->input_capacity, inputs.count);
    node->input_count = inputs.count;
    for (int i = 0; inputs.items && i < inputs.count; i++)
        node_set_input(node, i, inputs.items[i]);
}

void node_add_input(struct node *node, struct value *value)
{
    reserve_uses(node, &node->inputs, &node->input_capacity, node->input_count + 1);
    node_set_input(node, node->input_count++, value);
}

void node_list_inputs(const struct node *node, value_vec *list)
{
    for (int i = 0; i < node->input_count; i++)
        vec_push(list, input(node, i));
}

static struct value *done_of(struct node *node)
{
    if (!node->done)
        node->done = value_new(node, CONTROL_PORT);
    return node->done;
}

void node_add_control(struct node *node, struct node *before)
{
    reserve_uses(node, &node->controls, &node->control_capacity, node->control_count + 1);
    use_set(&node->controls[node->control_count++], done_of(before));
}

void node_remove_control(struct node *node, int index)
{
    struct use *last = &node->controls[--node->control_count];

    use_set(&node->controls[index], last->value);
    use_set(last, NULL);
}

void node_clear_controls(struct node *node)
{
    while (node->control_count > 0)
        use_set(&node->controls[--node->control_count], NULL);
}

void node_move_waiters(struct node *old, struct node *replacement)
{
    while (old != replacement && old->done && old->done->uses) {
        struct use *use = old->done->uses;

        if (replacement && use->user != replacement)
            use_set(use, done_of(replacement));
        else
            node_remove_control(use->user, (int)(use - use->user->controls));
    }
}

bool node_is_used(const struct node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (output(node, i)->uses)
            return true;
    return node->done && node->done->uses;
}

void node_remove(struct node *node)
{
    struct graph *graph = node->graph;

    assert(!node->removed && node->op != OP_Results);
    for (int i = 0; i < node->input_count; i++)
        use_set(&node->inputs[i], NULL);
    node_clear_controls(node);
    for (int i = 0; i < node->output_count; i++) {
        struct type *type = &output(node, i)->type;

        tensors_release(&type->value, 1);
        tensors_release(&type->partial, 1);
    }
    *(node->prev ? &node->prev->next : &graph->first) = node->next;
    *(node->next ? &node->next->prev : &graph->last) = node->prev;
    node->removed = true;
    graph->node_count--;
    graph->module->node_count--;
}

struct node *node_after(const struct node *node)
{
    /* A removed node keeps its old links; the nearest live one before it has current ones. */
    const struct node *live = node;

    while (live->removed && live->prev)
        live = live->prev;
    return live->removed ? node->graph->first : live->next;
}

void value_replace(struct value *old, struct value *replacement)
{
    assert(old->def->graph == replacement->def->graph);
    while (old != replacement && old->uses)
        use_set(old->uses, replacement);
}

struct value *replace_outputs(struct node *node, struct value *const *results)
{
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), results[i]);
    return results[0];
}

const char *value_name(const struct value *value)
{
    if (value->index == 0)
        return value->def->name;
    return arena_format(arena_of(value->def), "%s:%d", value->def->name, value->index);
}

void value_set_type(struct value *value, const struct type *type)
{
    struct type old = value->type;

    value->type = *type;
    tensor_retain(type->value);
    tensor_retain(type->partial);
    tensor_release(old.value);
    tensor_release(old.partial);
}

struct constant *constant_of(const struct value *value)
{
    return value->def->op == OP_Const ? attr_constant(value->def, "value") : NULL;
}

bool is_empty(const struct value *value)
{
    for (int i = 0; i < rank_of(value); i++)
        if (dim_of(value, i) == 0)
            return true;
    return false;
}

int64_t element_of(const struct value *value, int64_t index)
{
    const struct tensor *known = value->type.value ? value->type.value : value->type.partial;

    return known && index < known->count ? tensor_get_int(known, index) : UNKNOWN_INT;
}
