#include "exec/chain.h"

#include "ops/core/broadcast.h"
#include "ops/elementwise/float_loops.h"

enum { MOST_LINKS = 12, MOST_VALUES = 3 * MOST_LINKS, BLOCK = 512 };

struct link {
    enum op op;
    float alpha;
    int operands[2]; /* among the chain's values; the second is UNKNOWN for a function of one */
};

/* Its values are the results of its links, then its inputs. */
struct chain {
    int length, input_count;
    struct link links[MOST_LINKS];
    int slots[MOST_VALUES];
    bool is_needed_later[MOST_VALUES];
};

/* How a value's elements line up with those of the results. */
enum spread { WHOLE, SCALAR, BY_COLUMN, BY_ROW };

struct chain_call {
    const struct chain *chain;
    const struct float_loops *loops;
    ptrdiff_t columns; /* that no block may straddle */
    enum spread spreads[MOST_VALUES];
    float *elements[MOST_VALUES]; /* NULL for a result that lives only for a block */
};

static bool can_link(const struct step *step)
{
    const struct float_loops *loops = float_loops(false);
    const struct node *node = step->node;
    const struct float_operand none = {0};

    if (step->kind != EVENT_NODE || step->is_in_loop || node->flaw || node->control_count > 0 ||
        node->done || !op_has(node->op, ELEMENTWISE))
        return false;
    return node->input_count == 1
               ? loops->map(node->op, 0, NULL, NULL, 0)
               : node->input_count == 2 && loops->combine(node->op, NULL, none, none, 0);
}

/* Whether the step reads a result of the `count` steps before it. */
static bool continues(const struct step *step, int count)
{
    for (int i = 0; i < step->node->input_count; i++)
        for (const struct step *earlier = step - count; earlier < step; earlier++)
            if (step->inputs[i] == earlier->first_output)
                return true;
    return false;
}

/* Returns the index of the value in that slot, which becomes an input if it is new. */
static int value_in(struct chain *chain, int slot)
{
    int index = 0, count = chain->length + chain->input_count;

    while (index < count && chain->slots[index] != slot)
        index++;
    chain->input_count += index == count;
    chain->slots[index] = slot;
    return index;
}

static struct chain *make_chain(struct plan *plan, const struct step *steps, int length)
{
    struct chain *chain = arena_alloc(&plan->arena, 1, sizeof *chain);

    *chain = (struct chain){.length = length};
    for (int i = 0; i < length; i++)
        chain->slots[i] = steps[i].first_output;
    for (int i = 0; i < length; i++) {
        const struct node *node = steps[i].node;
        struct link *link = &chain->links[i];

        link->op = node->op;
        link->alpha = node->op == OP_LeakyRelu ? attr_float(node, "alpha") : 0;
        for (int k = 0; k < 2; k++)
            link->operands[k] =
                k < node->input_count ? value_in(chain, steps[i].inputs[k]) : UNKNOWN;
    }
    for (int i = 0; i < length + chain->input_count; i++)
        chain->is_needed_later[i] = true;
    for (int i = 0; i < length; i++)
        for (int k = 0; k < steps[i].last_uses.count; k++)
            chain->is_needed_later[value_in(chain, steps[i].last_uses.items[k])] = false;
    return chain;
}

void find_chains(struct plan *plan, int first)
{
    for (int length; first < plan->step_count; first += MAX(length, 1)) {
        const struct step *steps = &plan->steps[first];

        /* The sink ends every run. */
        for (length = 0; length < MOST_LINKS && can_link(&steps[length]); length++)
            if (length > 0 && !continues(&steps[length], length))
                break;
        if (length > 1)
            plan->steps[first].chain = make_chain(plan, steps, length);
    }
}

int chain_length(const struct chain *chain)
{
    return chain->length;
}

static struct float_operand operand_at(const struct chain_call *call, int value, ptrdiff_t first,
                                       float blocks[][BLOCK])
{
    float *elements = call->elements[value];

    switch (call->spreads[value]) {
    case SCALAR:
        return (struct float_operand){elements, true};
    case BY_COLUMN:
        return (struct float_operand){elements + first % call->columns, false};
    case BY_ROW:
        return (struct float_operand){elements + first / call->columns, true};
    default:
        return (struct float_operand){elements ? elements + first : blocks[value], false};
    }
}

static void run_block(const struct chain_call *call, ptrdiff_t first, ptrdiff_t count)
{
    _Alignas(64) float blocks[MOST_LINKS][BLOCK];

    for (int i = 0; i < call->chain->length; i++) {
        const struct link *link = &call->chain->links[i];
        struct float_operand x = operand_at(call, link->operands[0], first, blocks);
        float *out = call->elements[i] ? call->elements[i] + first : blocks[i];

        if (link->operands[1] == UNKNOWN)
            call->loops->map(link->op, link->alpha, out, x.values, count);
        else
            call->loops->combine(link->op, out, x,
                                 operand_at(call, link->operands[1], first, blocks), count);
    }
}

static void run_range(void *context, int64_t begin, int64_t end)
{
    const struct chain_call *call = context;

    for (ptrdiff_t first = (ptrdiff_t)begin, count; first < end; first += count) {
        count = MIN(MIN(BLOCK, (ptrdiff_t)end - first), call->columns - first % call->columns);
        run_block(call, first, count);
    }
}

/* Returns the first input that has the most elements, or NULL if one is dead or no float32. */
static const struct tensor *largest_input(const struct chain *chain, const struct plan *plan)
{
    const struct tensor *largest = NULL;

    for (int i = chain->length; i < chain->length + chain->input_count; i++) {
        const struct tensor *tensor = plan->slots[chain->slots[i]];

        if (!tensor || tensor->dtype != DT_FLOAT)
            return NULL;
        largest = largest && largest->count >= tensor->count ? largest : tensor;
    }
    return largest;
}

static bool find_spread(const struct tensor *operand, const struct tensor *whole,
                        enum spread *spread)
{
    const struct shape *shape = &operand->shape;
    struct shape rows = whole->shape;

    *spread = WHOLE;
    if (shape_equal(shape, &whole->shape))
        return true;
    if (shape->rank > rows.rank)
        return false;
    *spread = operand->count == 1 ? SCALAR : shape_dim(shape, -1) == 1 ? BY_ROW : BY_COLUMN;
    if (*spread != BY_ROW)
        return *spread == SCALAR ||
               (operand->count == shape_dim(shape, -1) && operand->count == shape_dim(&rows, -1));
    rows.dims[rows.rank - 1] = 1;
    return shape_equal(shape, &rows);
}

/* Each link must read something whole, so that all results have one shape. */
static bool line_up(struct chain_call *call, const struct plan *plan, const struct tensor *whole)
{
    enum { SHORTEST_ROW = 32 }; /* going through the links costs about as much as this many */
    const struct chain *chain = call->chain;

    call->columns = (ptrdiff_t)whole->count;
    for (int i = chain->length; i < chain->length + chain->input_count; i++) {
        const struct tensor *tensor = plan->slots[chain->slots[i]];

        if (!find_spread(tensor, whole, &call->spreads[i]))
            return false;
        if (call->spreads[i] == BY_COLUMN || call->spreads[i] == BY_ROW)
            call->columns = (ptrdiff_t)shape_dim(&whole->shape, -1);
        call->elements[i] = tensor->f32;
    }
    for (int i = 0; i < chain->length; i++) {
        const int *operands = chain->links[i].operands;

        if (call->spreads[operands[0]] != WHOLE &&
            (operands[1] == UNKNOWN || call->spreads[operands[1]] != WHOLE))
            return false;
    }
    return whole->count > 0 && call->columns >= MIN(SHORTEST_ROW, whole->count);
}

/* The last result may overwrite an input that nothing reads afterwards. */
static struct tensor *room_for(const struct chain_call *call, const struct plan *plan, int result,
                               const struct tensor *whole)
{
    const struct chain *chain = call->chain;

    for (int i = chain->length;
         result == chain->length - 1 && i < chain->length + chain->input_count; i++)
        if (!chain->is_needed_later[i] && call->spreads[i] == WHOLE &&
            !tensor_is_shared(plan->slots[chain->slots[i]]))
            return tensor_retain(plan->slots[chain->slots[i]]);
    return tensor_new(DT_FLOAT, &whole->shape);
}

bool chain_run(const struct chain *chain, struct plan *plan, const struct runtime *runtime)
{
    struct chain_call call = {.chain = chain, .loops = float_loops(runtime->fast_simd)};
    const struct tensor *whole = largest_input(chain, plan);

    if (!whole || !line_up(&call, plan, whole))
        return false;
    for (int i = 0; i < chain->length; i++) {
        if (chain->is_needed_later[i]) {
            plan->slots[chain->slots[i]] = room_for(&call, plan, i, whole);
            call.elements[i] = plan->slots[chain->slots[i]]->f32;
        }
    }
    parallel_for(runtime->pool, whole->count, ELEMENTWISE_GRAIN, run_range, &call);
    for (int i = chain->length; i < chain->length + chain->input_count; i++)
        if (!chain->is_needed_later[i])
            tensors_release(&plan->slots[chain->slots[i]], 1);
    return true;
}
