/* Answers what TF.js supports, from the rows of support.def. */
#include "targets/tfjs/webgpu/faults.h"

/* The sets that rows list. A new back end is in none of them, and so starts with no ops. */
enum {
    NO_BACKEND = 0,
    CPU_WEBGL = ON_CPU | ON_WEBGL,
    CPU_WASM_WEBGL = CPU_WEBGL | ON_WASM,
    CPU_GPUS = ON_CPU | ON_GPUS,
    CPU_WASM_GPUS = CPU_GPUS | ON_WASM,
};

static const struct {
    unsigned backends;
    bool is_async;
    tfjs_predicate *predicate;
} rows[OP_COUNT] = {
#define ASYNC .is_async = true
#define SUPPORT(op, having, ...) [OP_##op] = {.backends = (having), .predicate = __VA_ARGS__},
#include "targets/tfjs/support.def"
#undef SUPPORT
};

unsigned tfjs_backends_with(enum op op)
{
    return rows[op].backends;
}

bool tfjs_is_unconditional(enum op op, int backend)
{
    return rows[op].predicate == tfjs_always && !(backend == TFJS_WEBGPU && webgpu_may_fail(op));
}

bool tfjs_has_dtype(enum dtype dtype)
{
    return dtype == DT_FLOAT || dtype == DT_INT32 || dtype == DT_BOOL || dtype == DT_STRING ||
           dtype == DT_COMPLEX64 || dtype_is_handle(dtype);
}

bool tfjs_is_async(enum op op)
{
    return rows[op].is_async || (op_has(op, CONTROL) && !op_among(op, OP_Placeholder, OP_Results));
}

static void judge_value(const struct value *value, bool any_rank, struct verdict *verdict)
{
    enum dtype dtype = dtype_of(value);

    if (dtype != DT_UNKNOWN && !tfjs_has_dtype(dtype))
        throws_on(verdict, ON_ALL, "TF.js has only float32, int32, bool, string and complex64",
                  NULL);
    if (dtype == DT_COMPLEX64)
        throws_on(verdict, ON_WASM, "this back end has no complex numbers",
                  "Fix the transform's length, so that it can become a matrix product.");
    if (rank_of(value) > HIGHEST_RANK && !any_rank) {
        const char *why = "ranks above 6 fail there",
                   *way_out = "Merge some dimensions in the model.";

        wrong_on(verdict, ON_WASM, why, way_out);
        throws_on(verdict, ON_GPUS, why, way_out);
    }
}

/* Whether TF.js runs no kernel over the node's tensors, so that any rank will do. */
static bool runs_no_kernel(const struct node *node)
{
    return op_has(node->op, RESHAPES) ||
           op_among(node->op, OP_Identity, OP_Placeholder, OP_Const, OP_Shape, OP_Size, OP_Rank);
}

struct verdict tfjs_judge(const struct node *node)
{
    struct verdict verdict = {0};
    unsigned lacking = ON_ALL & ~tfjs_backends_with(node->op);

    throws_on(&verdict, lacking,
              lacking == ON_ALL ? "TF.js has no such op" : "this back end lacks the op", NULL);
    for (int i = 0; lacking != ON_ALL && i < node->input_count + node->output_count; i++) {
        const struct value *value =
            i < node->input_count ? input(node, i) : output(node, i - node->input_count);

        /* The dtype of an extra output that nothing uses does no harm. */
        if (value->uses || value->index == 0)
            judge_value(value, runs_no_kernel(node), &verdict);
    }
    if (!node->flaw && rows[node->op].predicate)
        rows[node->op].predicate(node, &verdict);
    judge_on_webgpu(node, &verdict);
    return verdict;
}
