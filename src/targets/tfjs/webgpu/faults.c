#include "targets/tfjs/webgpu/faults.h"

#include "ops/core/work.h"
#include "ops/matmul/matmul.h"
#include "passes/match.h"

enum {
    LONGEST_WALK = 16,
    SHARED_VECTOR = 128,     /* a shorter operand goes through workgroup memory */
    SHARED_ROW = 32,         /* from this length, ArgMax compares in a tree */
    SPLIT_DEPTH = 2000,      /* from this depth, a small MatMul is split along it */
    MOST_WORKGROUPS = 65535, /* in one dimension of a dispatch */
    LIKELY_BATCH = 8,
};

static bool is_whole(enum dtype dtype)
{
    return dtype == DT_INT32 || dtype == DT_BOOL;
}

bool relabels(const struct node *node)
{
    return node->op == OP_Cast && is_whole(dtype_of(input(node, 0))) &&
           dtype_of(output(node, 0)) == DT_FLOAT;
}

bool may_share_buffer(const struct node *node)
{
    if (op_has(node->op, JOINS) || node->op == OP_AddN)
        return node->input_count <= 1 + (node->op == OP_ConcatV2) ||
               !shape_is_known(shape_of(output(node, 0))) || has_empty_operand(node);
    if (op_among(node->op, OP_Cumsum, OP_Cumprod, OP_TopKV2))
        return dim_of(input(node, 0), -1) <= 1;
    return op_has(node->op, FORWARDS | RESHAPES | PADS) ||
           op_among(node->op, OP_StridedSlice, OP_BroadcastTo, OP_Cast, OP_Complex, OP_Real,
                    OP_Imag);
}

static bool is_relabelled(const struct value *value, int *steps_left)
{
    const struct node *node = value->def;
    int operands = op_has(node->op, JOINS) || node->op == OP_Complex ? node->input_count : 1;

    if (is_whole(dtype_of(value)) || relabels(node))
        return relabels(node);
    for (int i = 0; may_share_buffer(node) && i < operands && --*steps_left > 0; i++)
        if (is_relabelled(input(node, i), steps_left))
            return true;
    return false;
}

static bool has_relabelled_input(const struct node *node)
{
    return is_relabelled(input(node, 0), &(int){LONGEST_WALK});
}

static bool works_along_axes(enum op op)
{
    return op_has(op, REDUCES) || op_among(op, OP_ArgMax, OP_ArgMin, OP_Cumsum, OP_Cumprod);
}

/* Whether TF.js first moves the axes to the end. Swapping those of a matrix has a sound shader. */
static bool moves_axes(const struct node *node)
{
    int rank = rank_of(input(node, 0));
    struct ints axes;

    if (rank != UNKNOWN && rank <= 2)
        return false;
    if (!known_ints(input(node, 1), &axes))
        return input(node, 1)->def->op != OP_Range; /* which lists them all */
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] != i - axes.count && axes.at[i] != i - axes.count + rank)
            return true;
    return false;
}

/* Whether the general Transpose shader runs on input 0. It takes any buffer for floats. */
static bool runs_transpose_shader(const struct node *node)
{
    if (node->op != OP_Transpose)
        return node->op == OP_BatchToSpaceND || (works_along_axes(node->op) && moves_axes(node));

    int64_t rank = dim_of(input(node, 1), 0);

    return rank != 0 && rank != 1 && !(rank == 2 && element_of(input(node, 1), 0) == 1);
}

static bool reads_buffer_as_floats(const struct node *node)
{
    if (op_among(node->op, OP_Conv2D, OP__FusedConv2D))
        return dim_of(input(node, 1), -2) % 3 == 0 || dim_of(input(node, 1), -2) == UNKNOWN;
    return op_among(node->op, OP_SparseSegmentSum, OP_SparseSegmentMean) ||
           runs_transpose_shader(node);
}

static bool is_binary(enum op op)
{
    return op == OP_BiasAdd || op == OP_Prelu || op_has(op, ELEMENTWISE);
}

int vector_beside_rank_5(const struct node *node)
{
    for (int i = 0; is_binary(node->op) && node->input_count == 2 && i < 2; i++) {
        int64_t length = dim_of(input(node, i), 0);

        if (rank_of(input(node, i)) == 1 && length != 1 && length < SHARED_VECTOR &&
            rank_of(input(node, 1 - i)) > SHADER_RANK)
            return i;
    }
    return UNKNOWN;
}

static bool is_matmul(enum op op)
{
    return op_among(op, OP_MatMul, OP_BatchMatMul, OP_BatchMatMulV2, OP__FusedMatMul);
}

/* The split shader loads vectors of 4 from the second operand as if it were not transposed. */
static bool splits_transposed_operand(const struct node *node)
{
    const struct value *right = input(node, 1);
    int64_t columns = dim_of(right, -2), depth = dim_of(right, -1);

    return matmul_transposes(node, 1) && rank_of(right) != UNKNOWN &&
           (depth == UNKNOWN || depth >= SPLIT_DEPTH) && (columns == UNKNOWN || columns % 4 == 0);
}

/*
 * Softmax takes a workgroup for each row. Too many are rounded up to a square grid, whose spare
 * ones write beyond the result. Mending every open batch would slow all classifiers on wasm.
 */
static bool may_have_too_many_rows(const struct value *logits)
{
    double rows = 1;

    for (int axis = 0; axis < rank_of(logits) - 1; axis++) {
        int64_t likely = axis == 0 ? LIKELY_BATCH : LIKELY_SIZE;

        rows *= (double)(dim_of(logits, axis) == UNKNOWN ? likely : dim_of(logits, axis));
    }
    return rows > MOST_WORKGROUPS;
}

static bool is_only_reshaped(const struct value *value)
{
    for_each_use (use, value)
        if (use->user->op != OP_Reshape || use != use->user->inputs)
            return false;
    return true;
}

/* Floats seldom tie, unless they are whole numbers that were cast, moved or scaled. */
static bool is_likely_to_tie(const struct value *x)
{
    while (!is_whole(dtype_of(x)) &&
           (may_share_buffer(x->def) || op_among(x->def->op, OP_Cast, OP_Transpose) ||
            (x->def->op == OP_Mul && rank_of(input(x->def, 1)) == 0)))
        x = input(x->def, 0);
    return is_whole(dtype_of(x));
}

static enum webgpu_fault fault_of_arg_extreme(const struct node *node)
{
    const struct value *x = input(node, 0);
    int64_t axis = element_of(input(node, 1), 0);
    int64_t length = axis > -MAX_RANK && axis < MAX_RANK ? dim_of(x, (int)axis) : UNKNOWN;

    if ((length == UNKNOWN || length >= SHARED_ROW) &&
        (is_likely_to_tie(x) || has_relabelled_input(node)))
        return WEBGPU_PICKS_ANY_TIE;
    return rank_of(x) == 1 && !is_only_reshaped(output(node, 0)) ? WEBGPU_KEEPS_AXIS : WEBGPU_RIGHT;
}

enum webgpu_fault webgpu_fault_of(const struct node *node)
{
    if (!webgpu_may_fail(node->op) || node->flaw)
        return WEBGPU_RIGHT;
    if (is_whole(dtype_of(input(node, 0))) && runs_transpose_shader(node))
        return WEBGPU_MOVES_INTEGERS;
    if (reads_buffer_as_floats(node) && has_relabelled_input(node))
        return WEBGPU_READS_RELABELLED;
    if (vector_beside_rank_5(node) != UNKNOWN)
        return WEBGPU_VECTOR_AT_RANK_5;
    if (node->op == OP_AddN && node->input_count > MOST_WEBGPU_OPERANDS)
        return WEBGPU_MANY_OPERANDS;
    if (op_among(node->op, OP_Cumsum, OP_Cumprod) && attr_bool(node, "reverse"))
        return WEBGPU_REVERSE_SCAN;
    if (is_matmul(node->op) && splits_transposed_operand(node))
        return WEBGPU_SPLIT_TRANSPOSED;
    if (op_among(node->op, OP_Bincount, OP_DenseBincount) && dtype_of(output(node, 0)) == DT_INT32)
        return WEBGPU_COUNTS_INTEGERS;
    if (node->op == OP_Softmax && may_have_too_many_rows(input(node, 0)))
        return WEBGPU_MANY_ROWS;
    return op_among(node->op, OP_ArgMax, OP_ArgMin) ? fault_of_arg_extreme(node) : WEBGPU_RIGHT;
}

bool webgpu_may_fail(enum op op)
{
    return (is_binary(op) && op_input_letter(op, 2, 1)) || works_along_axes(op) || is_matmul(op) ||
           op_among(op, OP_Transpose, OP_BatchToSpaceND, OP_Conv2D, OP__FusedConv2D, OP_AddN,
                    OP_SparseSegmentSum, OP_SparseSegmentMean, OP_Bincount, OP_DenseBincount,
                    OP_Softmax);
}

void judge_on_webgpu(const struct node *node, struct verdict *verdict)
{
    static const char *const reasons[] = {
        [WEBGPU_MOVES_INTEGERS] = "it cannot reorder the axes of integers or booleans",
        [WEBGPU_READS_RELABELLED] = "it cannot read floats that were just cast from integers",
        [WEBGPU_VECTOR_AT_RANK_5] = "it cannot broadcast a vector over 5 or 6 axes",
        [WEBGPU_MANY_OPERANDS] = "it takes at most 7 operands",
        [WEBGPU_REVERSE_SCAN] = "in reverse it keeps the length of the first tensor that it saw",
        [WEBGPU_SPLIT_TRANSPOSED] = "it misreads a long second operand that is transposed",
        [WEBGPU_COUNTS_INTEGERS] = "it takes integer weights for floats",
        [WEBGPU_PICKS_ANY_TIE] = "among ties in a long row it does not pick the first",
        [WEBGPU_KEEPS_AXIS] = "for a vector it returns a vector, not a scalar",
        [WEBGPU_MANY_ROWS] = "with over 65,535 rows it overwrites the last value",
    };
    enum webgpu_fault fault = webgpu_fault_of(node);

    if (fault == WEBGPU_RIGHT)
        return;
    if (verdict->on[TFJS_WEBGPU].outcome == OUTCOME_RIGHT)
        verdict->mended_last |= ON_WEBGPU;
    wrong_on(verdict, ON_WEBGPU, reasons[fault], NULL);
}
