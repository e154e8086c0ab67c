/* What TF.js gets wrong of the ops that gather, scatter, count or search, sparse ones included. */
#include <float.h>
#include <math.h>

#include "passes/value_facts.h"
#include "targets/tfjs/predicates.h"

/*
 * The wasm kernel steps from one batch entry's indices to the next by the number of entries, where
 * it should step by the number of indices in each. It is right only if the two agree.
 */
static bool wasm_finds_indices(const struct value *indices, int64_t batch_dims)
{
    if (batch_dims < 0 || batch_dims > rank_of(indices))
        return false;

    int64_t entries = shape_product(shape_of(indices), 0, (int)batch_dims);

    return entries == 1 ||
           (entries != UNKNOWN &&
            entries == shape_product(shape_of(indices), (int)batch_dims, rank_of(indices)));
}

void tfjs_gather(const struct node *node, struct verdict *verdict)
{
    int64_t batch_dims = node->op == OP_GatherV2 ? attr_int(node, "batch_dims") : 0;

    tfjs_real(node, verdict);
    tfjs_large_constants(node, verdict);
    if (batch_dims != 0 && !wasm_finds_indices(input(node, 1), batch_dims))
        erratic_on(verdict, ON_WASM, "with batch_dims it misplaces the indices of later entries",
                   NULL);
    if (is_empty(input(node, 0)))
        wrong_on(verdict, ON_WASM, "from an empty tensor it returns another shape", NULL);
}

static void judge_bad_indices(const struct node *node, struct verdict *verdict)
{
    static const char why[] = "it does not ignore bad indices";

    if (!attr_is(node, "bad_indices_policy", "IGNORE"))
        return;
    throws_on(verdict, ON_CPU, why, NULL);
    erratic_on(verdict, ON_WASM, why, NULL);
    wrong_on(verdict, ON_GPUS, why, NULL);
}

void tfjs_gather_nd(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    judge_strings(node, verdict, ON_WASM);
    judge_bad_indices(node, verdict);
    if (dim_of(input(node, 1), -1) > SHADER_RANK)
        wrong_on(verdict, ON_WEBGPU, "its shader takes at most 4 coordinates", NULL);
    if (is_empty(input(node, 0)))
        throws_on(verdict, ON_ALL, "it takes no empty tensor", NULL);
}

static void judge_coordinates(const struct value *indices, struct verdict *verdict)
{
    static const char why[] = "its shader takes at most 4 coordinates";

    if (rank_of(indices) > 1 && dim_of(indices, -1) > SHADER_RANK) {
        throws_on(verdict, ON_WEBGL, why, NULL);
        wrong_on(verdict, ON_WEBGPU, why, NULL);
    }
}

void tfjs_scatter_nd(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    judge_bad_indices(node, verdict);
    judge_coordinates(input(node, 0), verdict);
    judge_bools(node, verdict, ON_CPU | ON_GPUS);
    if (is_empty(input(node, 1))) {
        throws_on(verdict, ON_WEBGL, "it needs at least one update", NULL);
        wrong_on(verdict, ON_WEBGPU, "it needs at least one update", NULL);
    }
}

/* Whether the value is sure to have elements that no other tensor shares. */
static bool is_private(const struct value *value)
{
    enum op op = value->def->op;

    return has_one_use(value) &&
           op_among(op, OP_Fill, OP_ZerosLike, OP_AddV2, OP_Mul, OP_TensorScatterUpdate);
}

void tfjs_scatter_update(const struct node *node, struct verdict *verdict)
{
    tfjs_real(node, verdict);
    judge_bad_indices(node, verdict);
    if (!is_private(input(node, 0)))
        wrong_on(verdict, ON_CPU, "it overwrites its input", NULL);
    wrong_on(verdict, ON_WEBGL, "it adds up repeated indices, and makes NaN of an infinity", NULL);
}

void tfjs_one_hot(const struct node *node, struct verdict *verdict)
{
    int64_t axis = attr_int(node, "axis");
    enum dtype dtype = dtype_of(output(node, 0));

    if (axis != -1 && axis != rank_of(input(node, 0)))
        wrong_on(verdict, ON_ALL, "it ignores the axis", NULL);
    if (dtype == DT_FLOAT || dtype == DT_BOOL)
        erratic_on(verdict, ON_WASM, "it writes int32, whatever the dtype", NULL);
    if (holds_number_beyond(input(node, 2), FLT_MAX) ||
        holds_number_beyond(input(node, 3), FLT_MAX))
        wrong_on(verdict, ON_WEBGPU, "an infinite value makes every element NaN", NULL);
    if (element_of(input(node, 1), 0) < 2)
        throws_on(verdict, ON_ALL, "it needs a depth that is sure to be 2 or more", NULL);
    tfjs_real(node, verdict);
}

void tfjs_band_part(const struct node *node, struct verdict *verdict)
{
    int64_t lower = element_of(input(node, 1), 0);

    tfjs_real(node, verdict);
    if (dtype_of(input(node, 0)) == DT_BOOL)
        erratic_on(verdict, ON_WASM, "it reads past the end of bool data", NULL);
    if (lower == UNKNOWN_INT || lower != element_of(input(node, 2), 0))
        wrong_on(verdict, ON_ALL, "it takes num_lower for both limits", NULL);
}

void tfjs_where(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(input(node, 0)) != DT_BOOL)
        wrong_on(verdict, ON_WASM, "it takes 0.5 and 256 for false", NULL);
}

void tfjs_search_sorted(const struct node *node, struct verdict *verdict)
{
    if (dim_of(input(node, 0), 1) == 0 || dim_of(input(node, 1), 1) == 0)
        throws_on(verdict, ON_ALL, "it takes no empty rows", NULL);
}

void tfjs_bincount(const struct node *node, struct verdict *verdict)
{
    int rank = rank_of(input(node, 0));

    if (node->op == OP_Bincount && rank != 1)
        wrong_on(verdict, ON_WASM, "it counts only a vector", NULL);
    if (node->op == OP_DenseBincount && rank != 2 && attr_bool(node, "binary_output"))
        wrong_on(verdict, ON_CPU | ON_WEBGL, "for a vector it ignores binary_output", NULL);
    if (node->op == OP_DenseBincount && attr_bool(node, "binary_output"))
        wrong_on(verdict, ON_WEBGPU, "its shader for binary_output does not compile", NULL);
    if (node->op == OP_DenseBincount && rank == 2)
        wrong_on(verdict, ON_WEBGPU, "it takes the number of bins for the length of a row", NULL);
}

void tfjs_sparse_to_dense(const struct node *node, struct verdict *verdict)
{
    const struct tensor *background = input(node, 3)->type.value;

    tfjs_not_complex(node, verdict);
    judge_strings(node, verdict, ON_WASM);
    judge_bools(node, verdict, ON_WEBGPU);
    judge_coordinates(input(node, 0), verdict);
    if (background && background->dtype == DT_FLOAT && !isfinite(background->f32[0]))
        wrong_on(verdict, ON_WEBGL, "a default that is not finite spoils every element", NULL);
}

void tfjs_fill_empty_rows(const struct node *node, struct verdict *verdict)
{
    enum dtype dtype = dtype_of(input(node, 1));

    if (dtype == DT_STRING || dtype == DT_COMPLEX64)
        throws_on(verdict, ON_ALL, "it takes only real numbers", NULL);
    if (dtype == DT_BOOL)
        wrong_on(verdict, ON_WASM, "it mishandles bool data", NULL);
}
