#include "verify/nodes/coverage.h"

#include <math.h>

#include "ir/build/build.h"
#include "ir/calls.h"
#include "verify/compare.h"
#include "verify/nodes/trace.h"

enum {
    SAMPLE_SIZE = 256,
    LEAST_LIVE_SHARE = 32, /* one element in this many */
    LEAST_DECISIONS = 8,   /* fewer classes or truth values than this say little of their causes */
    PRODUCTS_PER_WORK = 32,
};

/* The first three hold the number of the latest run in which that was so. */
struct node_evidence {
    int transmitted, was_zero, credited;
    bool is_tested;
    int64_t work;
};

static struct node_evidence *evidence_of(const struct evidence *evidence, const struct node *node)
{
    return &evidence->nodes[node_number(evidence->twins, node)];
}

/* Whether enough elements lie between 0 and the peak, where no activation clamps them. */
static bool has_live_elements(const struct tensor *sample, double peak)
{
    int64_t live = 0;

    if (sample->count == 1)
        return !why_uninformative(sample) && !is_saturated(sample);
    for (int64_t i = 0; i < sample->count; i++) {
        double size = fabs(tensor_get(sample, i));

        live += size > SATURATION * MIN(peak, 1) && size < (1 - SATURATION) * peak;
    }
    return live * LEAST_LIVE_SHARE >= sample->count;
}

static bool only_moves_data(enum op op)
{
    return op_has(op, CONTROL | FORWARDS | RESHAPES | SLICES | JOINS | PADS | GATHERS | MEASURES |
                          LIST_OP) ||
           op == OP_Transpose;
}

/* Whether a change in any input of the node would have changed this output. */
static bool transmits(const struct evidence *evidence, const struct node *node,
                      const struct tensor *sample, double peak)
{
    bool multiplies = !op_has(node->op, ELEMENTWISE) || op_among(node->op, OP_Mul, OP_RealDiv);
    bool reads_floats = false;

    if (sample->count == 0 || only_moves_data(node->op))
        return sample->count > 0;
    for (int i = 0; i < node->input_count; i++) {
        const struct value *value = input(node, i);

        if (!dtype_is_float(dtype_of(value)) || constant_of(origin_of(evidence->twins, value)))
            continue;
        if (multiplies && evidence_of(evidence, value->def)->was_zero == evidence->run)
            return false;
        reads_floats = true;
    }
    /* These clamp nothing, so a result with only two values, such as a mask, is alive too. */
    if (op_among(node->op, OP_Add, OP_AddV2, OP_Sub, OP_Mul, OP_Neg) && peak > 0)
        return true;
    if (reads_floats && dtype_is_float(sample->dtype))
        return has_live_elements(sample, peak);
    return !reads_floats || (sample->count >= LEAST_DECISIONS && !why_uninformative(sample));
}

static int64_t estimate_work(const struct evidence *evidence, const struct node *node,
                             const struct tensor *result)
{
    const struct constant *filter = node->input_count > 1 && !op_has(node->op, ELEMENTWISE)
                                        ? constant_of(origin_of(evidence->twins, input(node, 1)))
                                        : NULL;
    int64_t products = filter ? filter->count / MAX(shape_dim(&result->shape, -1), 1) : 0;

    if (op_has(node->op, RESHAPES | FORWARDS | CONTROL))
        return 0;
    return dim_mul(result->count, 1 + products / PRODUCTS_PER_WORK);
}

static double finite_peak(const struct tensor *tensor)
{
    double peak = 0;

    for (int64_t i = 0; i < tensor->count; i++)
        if (isfinite(tensor_get(tensor, i)))
            peak = MAX(peak, fabs(tensor_get(tensor, i)));
    return peak;
}

static void watch(struct observer *self, const struct node *node, struct tensor **outputs)
{
    struct evidence *evidence = (struct evidence *)self;
    struct node_evidence *own = evidence_of(evidence, node);
    const struct tensor *result = node->output_count > 0 ? outputs[0] : NULL;
    bool is_settled = own->transmitted == evidence->run && own->was_zero != evidence->run;

    if (!is_settled)
        own->work = WORK_PER_NODE + (result ? estimate_work(evidence, node, result) : 0);
    evidence->work = dim_add(evidence->work, own->work);
    if (is_settled)
        return;
    if (!result || !dtype_is_plain(result->dtype) ||
        op_among(node->op, OP_Const, OP_If, OP_While)) {
        own->transmitted = evidence->run;
        return;
    }

    struct tensor *sample = take_sample(result, SAMPLE_SIZE);
    double peak = finite_peak(sample);

    own->was_zero = peak == 0 ? evidence->run : 0;
    if (transmits(evidence, node, sample, peak))
        own->transmitted = evidence->run;
    tensor_release(sample);
}

struct evidence evidence_new(const struct twins *twins)
{
    return (struct evidence){
        .observer = {watch},
        .twins = twins,
        .nodes = xcalloc((size_t)twins->number_limit, sizeof(struct node_evidence))};
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->nodes);
}

void evidence_begin_run(struct evidence *evidence)
{
    evidence->run++;
}

typedef VEC(const struct value *) value_stack;

static bool has_run(const struct evidence *evidence, const struct graph *graph)
{
    return !graph->first || node_work(evidence, graph->first) > 0;
}

/* Where it can be told, what a function does with an argument decides whether that is credited. */
static void push_functions(const struct evidence *evidence, const struct node *node,
                           value_stack *pending)
{
    const struct twins *twins = evidence->twins;
    graph_vec functions = {0};

    node_list_functions(node, &functions);
    if (!node_is_while(node))
        vec_push(pending, input(node, 0));
    for (int i = 0; i < functions.count; i++) {
        const struct graph *function = functions.items[i];

        for (int k = 0; has_run(evidence, function) && k < graph_result_count(function); k++)
            if (!node_is_while(node) ||
                origin_of(twins, graph_result(function, k))->def->graph == function)
                vec_push(pending, graph_result(function, k));
        for (int k = 0; !sole_caller(twins, function) && k < node->input_count; k++)
            vec_push(pending, input(node, k));
    }
    vec_free(&functions);
}

static void push_causes(const struct evidence *evidence, const struct node *node,
                        value_stack *pending)
{
    const struct twins *twins = evidence->twins;
    const struct node *caller = sole_caller(twins, node->graph);

    if (node_is_while(node) || node_branch_count(node) > 0)
        push_functions(evidence, node, pending);
    else if (node->op == OP_Placeholder && caller && arg_position(twins, node) != UNKNOWN)
        vec_push(pending, input(caller, arg_position(twins, node) + !node_is_while(caller)));
    else if (!op_has(node->op, MEASURES))
        for (int i = 0; i < node->input_count; i++)
            vec_push(pending, input(node, i));
}

bool evidence_credit(struct evidence *evidence, const struct value *value)
{
    value_stack pending = {0};
    bool reaches_input = false;

    vec_push(&pending, value);
    while (pending.count > 0) {
        const struct node *node = origin_of(evidence->twins, vec_pop(&pending))->def;
        struct node_evidence *own = evidence_of(evidence, node);

        if (own->transmitted != evidence->run || own->credited == evidence->run)
            continue;
        own->credited = evidence->run;
        own->is_tested = true;
        reaches_input = reaches_input || op_has(node->op, MEASURES) ||
                        (node->op == OP_Placeholder && node->graph == node->graph->module->main);
        push_causes(evidence, node, &pending);
    }
    vec_free(&pending);
    return reaches_input;
}

void evidence_vouch(struct evidence *evidence, const struct node *node)
{
    evidence_of(evidence, node)->is_tested = true;
}

bool node_is_tested(const struct evidence *evidence, const struct node *node)
{
    return evidence_of(evidence, node)->is_tested;
}

int64_t node_work(const struct evidence *evidence, const struct node *node)
{
    return evidence_of(evidence, node)->work;
}

bool evidence_lacks_branch(const struct evidence *evidence)
{
    for_each_graph (graph, evidence->twins->modules[SIDE_CONVERTED])
        if (!has_run(evidence, graph))
            return true;
    return false;
}

/* Several functions may declare one weight, and then it is tested if any use of it is. */
static void count_weights(struct coverage *coverage, const struct evidence *evidence, bool tested,
                          struct strmap *counted)
{
    for_each_graph (graph, evidence->twins->modules[SIDE_CONVERTED]) {
        for_each_node (node, graph) {
            for (int i = 0; node_is_tested(evidence, node) == tested && i < node->attrs.count;
                 i++) {
                const struct attr *attr = &node->attrs.items[i];

                if (attr->kind != ATTR_TENSOR || attr->count == 0 ||
                    (node->op == OP_Const && strmap_put(counted, node->name, node)))
                    continue;
                coverage->weights++;
                if (!tested)
                    vec_push(&coverage->untested,
                             node->op == OP_Const
                                 ? xstrdup(node->name)
                                 : xformat("%s" GENERATED_MARK "%s", node->name, attr->name));
            }
        }
    }
}

void coverage_count(struct coverage *coverage, const struct evidence *evidence)
{
    struct strmap counted = {0};

    coverage_free(coverage);
    coverage->is_counted = true;
    count_weights(coverage, evidence, true, &counted);
    count_weights(coverage, evidence, false, &counted);
    strmap_free(&counted);
}

void coverage_free(struct coverage *coverage)
{
    for (int i = 0; i < coverage->untested.count; i++)
        free(coverage->untested.items[i]);
    vec_free(&coverage->untested);
    *coverage = (struct coverage){0};
}
