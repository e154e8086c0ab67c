/*
 * The cost model: roughly how long each back end takes over a node. cpu and wasm go by the measured
 * rates of rates.def. The GPUs go by counts of draw calls and of values fetched or written, with
 * weights that are assumed, since no real GPU has been measured.
 */
#include "ops/core/work.h"
#include "ops/layout/geometry.h"
#include "ops/matmul/matmul.h"
#include "passes/match.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/passes.h"

enum rate {
#define RATE(name, ...) RATE_##name,
#include "targets/tfjs/tuning/rates.def"
#undef RATE
};

static const struct {
    double cpu, wasm;
} rates[] = {
#define RATE(name, cpu, wasm) {cpu, wasm},
#include "targets/tfjs/tuning/rates.def"
#undef RATE
};

/* In nanoseconds. The fetches that one shader invocation makes in turn cannot overlap. */
static const double DRAW_CALL = 30000, TEXTURE_VALUE = 0.05, SERIAL_FETCH = 50;

static void charge(struct cost *cost, enum rate rate, double units)
{
    cost->on[TFJS_CPU] += rates[rate].cpu * units;
    cost->on[TFJS_WASM] += rates[rate].wasm * units;
}

static enum rate elementwise_rate(const struct node *node)
{
    if (op_among(node->op, OP_AddV2, OP_Sub, OP_Mul, OP_RealDiv, OP_Square, OP_SquaredDifference,
                 OP_Neg, OP_Abs, OP_Relu, OP_Relu6, OP_Prelu, OP_ClipByValue, OP_Cast))
        return RATE_VECTOR_LOOP;
    switch (node->op) {
    case OP_Sigmoid:
        return RATE_SIGMOID;
    case OP_LeakyRelu:
        return RATE_LEAKY_RELU;
    case OP_Erf:
        return RATE_ERF;
    case OP_Tanh:
    case OP_Pow:
        return RATE_TRANSCENDENTAL;
    default:
        return node->input_count == 2 ? RATE_PLAIN_BINARY : RATE_PLAIN_LOOP;
    }
}

static bool is_lone_matrix(const struct value *x)
{
    return rank_of(x) >= 2 && likely_elements(x) < 2 * likely_dim(x, -1) * likely_dim(x, -2);
}

/* XNNPACK gets a product of two lone, untransposed matrices, and depthwise filters of three sizes.
 */
static enum rate product_rate(const struct node *node)
{
    struct window window;

    if (op_has(node->op, TRANSPOSED_CONV) || node->op == OP_Conv3D)
        return RATE_PLAIN_PRODUCT;
    if (op_has(node->op, DEPTHWISE_CONV)) {
        int64_t taps = window_of_node(node, &window) ? window_taps(&window) : UNKNOWN;

        return taps == 1 || taps == 4 || taps == 9 || taps == 25 ? RATE_DEPTHWISE
                                                                 : RATE_PLAIN_PRODUCT;
    }
    if (op_among(node->op, OP_Conv2D, OP__FusedConv2D))
        return RATE_GEMM;
    for (int i = 0; i < 2; i++)
        if (matmul_transposes(node, i) || !is_lone_matrix(input(node, i)))
            return RATE_PLAIN_PRODUCT;
    return RATE_GEMM;
}

/* wasm makes a view where only axes of size 1 change places. */
static bool moves_data(const struct node *transpose)
{
    struct ints order;
    int64_t last = UNKNOWN;

    if (!known_ints(input(transpose, 1), &order) || order.count != rank_of(input(transpose, 0)))
        return true;
    for (int i = 0; i < order.count; i++) {
        if (likely_dim(input(transpose, 0), (int)order.at[i]) < 2)
            continue;
        if (order.at[i] < last)
            return true;
        last = order.at[i];
    }
    return false;
}

static double concatenated_runs(const struct node *concat)
{
    const struct value *result = output(concat, 0);
    int axis = known_axis(input(concat, concat->input_count - 1), rank_of(result));
    double runs = concat->input_count - 1;

    for (int i = 0; i < axis; i++)
        runs *= likely_dim(result, i);
    return runs;
}

static bool has_step(const struct node *node)
{
    struct slice slice;

    if (node->op != OP_StridedSlice || !slice_of_node(node, &slice))
        return false;
    for (int axis = 0; axis < slice.rank; axis++)
        if (slice.axes[axis].stride != 1)
            return true;
    return false;
}

static bool reduces_only_last_axis(const struct node *node)
{
    int rank = rank_of(input(node, 0));

    return rank > 0 && shape_elements(shape_of(input(node, 1))) == 1 &&
           known_axis(input(node, 1), rank) == rank - 1;
}

static void charge_movement(struct cost *cost, const struct node *node, double elements)
{
    if (op_among(node->op, OP_GatherV2, OP_Tile, OP_ReverseV2, OP_DepthToSpace) || has_step(node)) {
        charge(cost, RATE_INDEXED_COPY, elements);
    } else if (node->op == OP_GatherNd) {
        charge(cost, RATE_GATHER_ND, elements);
    } else if (node->op == OP_Transpose) {
        charge(cost, RATE_TRANSPOSE, moves_data(node) ? elements : 0);
    } else if (node->op == OP_ConcatV2) {
        charge(cost, RATE_COPY, elements);
        charge(cost, RATE_RUN, concatenated_runs(node));
    } else if (op_has(node->op, SLICES) && rank_of(output(node, 0)) > 0) {
        charge(cost, RATE_COPY, elements + likely_elements(input(node, 0)));
        charge(cost, RATE_RUN, elements / MAX(likely_dim(output(node, 0), -1), 1));
    } else {
        charge(cost, op_has(node->op, PADS) ? RATE_COPY : RATE_PLAIN_LOOP, elements);
    }
}

static bool is_pool(const struct node *node)
{
    return op_among(node->op, OP_AvgPool, OP_MaxPool);
}

static void charge_kernel(struct cost *cost, const struct node *node)
{
    double elements = likely_elements(output(node, 0)), products = multiply_adds(node);

    if (products > 0) {
        enum rate rate = product_rate(node);

        charge(cost, rate, products);
        if (rate == RATE_GEMM && !is_constant(input(node, 1)))
            charge(cost, RATE_PACK, likely_elements(input(node, 1)));
    } else if (is_pool(node)) {
        charge(cost, RATE_POOL, likely_flops(node));
    } else if (op_has(node->op, REDUCES)) {
        elements = likely_elements(input(node, 0));
        charge(cost, RATE_REDUCE, elements);
        charge(cost, RATE_TRANSPOSE, reduces_only_last_axis(node) ? 0 : elements);
    } else if (op_has(node->op, ELEMENTWISE)) {
        charge(cost, elementwise_rate(node), elements);
    } else {
        charge_movement(cost, node, elements);
    }
}

static double gpu_cost(const struct node *node)
{
    double elements = likely_elements(output(node, 0)), products = multiply_adds(node);
    double fetches = products > 0 ? products : is_pool(node) ? likely_flops(node) : 0;
    double traffic = elements + fetches;

    /* A reduction first transposes its axes to the end. */
    int draws = 1 + (op_has(node->op, REDUCES) && !reduces_only_last_axis(node));

    if (op_has(node->op, GATHERS | SLICES))
        traffic += elements;
    for (int i = 0; fetches == 0 && !op_has(node->op, GATHERS | SLICES) && i < node->input_count;
         i++)
        traffic += likely_elements(input(node, i));
    return draws * (DRAW_CALL + TEXTURE_VALUE * traffic) +
           SERIAL_FETCH * fetches / MAX(elements, 1);
}

struct cost tfjs_cost(const struct node *node)
{
    struct cost cost = {0};

    charge(&cost, RATE_NODE, 1);
    if (op_has(node->op, RESHAPES | MEASURES))
        return cost;
    charge_kernel(&cost, node);
    cost.on[TFJS_WEBGL] = cost.on[TFJS_WEBGPU] = gpu_cost(node);
    return cost;
}
