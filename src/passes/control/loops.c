#include "passes/control/loops.h"

enum { LOOK_DEPTH = 4, MOST_INPUTS_COMPARED = 4 };

struct value *function_arg(const struct graph *function, int index)
{
    return output(function->args.items[index], 0);
}

struct graph *loop_body(const struct node *loop)
{
    return attr_graph(loop, "body");
}

struct graph *loop_cond(const struct node *loop)
{
    return attr_graph(loop, "cond");
}

int loop_add_variable(struct node *loop, struct value *initial)
{
    struct value *arg = graph_add_arg(loop_body(loop), "arg", dtype_of(initial), &UNKNOWN_SHAPE);

    graph_add_arg(loop_cond(loop), "arg", dtype_of(initial), &UNKNOWN_SHAPE);
    graph_add_result(loop_body(loop), "result", arg);
    node_add_input(loop, initial);
    node_grow_outputs(loop, loop->input_count);
    return loop->input_count - 1;
}

void loop_set_next(struct node *loop, int variable, struct value *next)
{
    node_set_input(loop_body(loop)->sink, variable, next);
}

/* Reads an integer scalar that is small enough that arithmetic on it cannot overflow. */
static bool known_scalar(const struct value *value, int64_t *number)
{
    return rank_of(value) == 0 && dtype_size(dtype_of(value)) >= sizeof(int32_t) &&
           known_int(value, number) && *number >= INT32_MIN && *number <= INT32_MAX;
}

bool as_counter(const struct node *loop, const struct value *value, struct counter *counter)
{
    int variable = graph_arg_index(value->def->graph, value->def);

    if (variable == UNKNOWN || !known_scalar(input(loop, variable), &counter->start))
        return false;

    const struct value *arg = function_arg(loop_body(loop), variable);
    const struct node *next = graph_result(loop_body(loop), variable)->def;

    if (next->op == OP_Add || next->op == OP_AddV2)
        return (input(next, 0) == arg && known_scalar(input(next, 1), &counter->step)) ||
               (input(next, 1) == arg && known_scalar(input(next, 0), &counter->step));
    if (next->op != OP_Sub || input(next, 0) != arg ||
        !known_scalar(input(next, 1), &counter->step))
        return false;
    counter->step = -counter->step;
    return true;
}

/* The condition, read as `low < high + slack`. */
struct loop_test {
    const struct value *low, *high;
    int slack;
};

static bool as_comparison(const struct node *loop, struct loop_test *comparison)
{
    const struct node *test = graph_result(loop_cond(loop), 0)->def;
    bool is_less = test->op == OP_Less || test->op == OP_LessEqual;

    if (!is_less && test->op != OP_Greater && test->op != OP_GreaterEqual)
        return false;
    *comparison = (struct loop_test){input(test, !is_less), input(test, is_less),
                                     test->op == OP_LessEqual || test->op == OP_GreaterEqual};
    return true;
}

static bool as_counter_or_constant(const struct node *loop, const struct value *value,
                                   struct counter *counter)
{
    counter->step = 0;
    return known_scalar(value, &counter->start) || as_counter(loop, value, counter);
}

int64_t loop_trips(const struct node *loop)
{
    const struct value *answer = graph_result(loop_cond(loop), 0);
    struct loop_test test;
    struct counter low, high;

    if (rank_of(answer) == 0 && dtype_of(answer) == DT_BOOL && answer->type.value &&
        !answer->type.value->u8[0])
        return 0;
    if (!as_comparison(loop, &test) || !as_counter_or_constant(loop, test.low, &low) ||
        !as_counter_or_constant(loop, test.high, &high))
        return UNKNOWN;

    int64_t gap = high.start + test.slack - low.start, speed = low.step - high.step;

    if (gap <= 0)
        return 0;
    return speed > 0 ? (gap + speed - 1) / speed : UNKNOWN;
}

bool loop_runs(const struct node *loop, const struct value *count)
{
    struct loop_test test;
    struct counter counter;
    int64_t trips;

    if (known_scalar(count, &trips))
        return trips >= 0 && trips == loop_trips(loop);
    if (!as_comparison(loop, &test) || test.slack != 0 || !as_counter(loop, test.low, &counter) ||
        counter.start != 0 || counter.step != 1)
        return false;

    int bound = graph_arg_index(loop_cond(loop), test.high->def);

    return bound != UNKNOWN && loop_keeps(loop, bound) && same_value(input(loop, bound), count);
}

static bool same_within(const struct value *a, const struct value *b, int depth)
{
    const struct node *one = a->def, *other = b->def;

    if (a == b || (a->type.value && b->type.value))
        return a == b || tensor_equal(a->type.value, b->type.value);
    if (depth == 0 || one->op != other->op || a->index != b->index || !can_evaluate(one) ||
        one->input_count != other->input_count || one->input_count > MOST_INPUTS_COMPARED ||
        one->attrs.count != other->attrs.count)
        return false;
    for (int i = 0; i < one->attrs.count; i++)
        if (!streq(one->attrs.items[i].name, other->attrs.items[i].name) ||
            !attr_equal(&one->attrs.items[i], &other->attrs.items[i]))
            return false;
    for (int i = 0; i < one->input_count; i++)
        if (!same_within(input(one, i), input(other, i), depth - 1))
            return false;
    return true;
}

bool same_value(const struct value *a, const struct value *b)
{
    return same_within(a, b, LOOK_DEPTH);
}

void discard_function(struct graph *function)
{
    while (graph_result_count(function) > 0)
        graph_remove_result(function, graph_result_count(function) - 1);
    graph_prune(function);
}

struct value *replace_by_values(struct node *node, struct values results)
{
    value_replace(output(node, 0), results.items[0]);
    replace_outputs(node, results.items);
    return output(node, 0);
}
