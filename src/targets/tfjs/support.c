#include "targets/tfjs/tfjs_array.h"

static tfjs_predicate *const predicates[OP_COUNT] = {
#define SUPPORT(name, predicate) [OP_##name] = predicate,
#include "targets/tfjs/support.def"
#undef SUPPORT
};

static void record(struct verdict *verdict, unsigned backends, struct finding finding)
{
    for (int i = 0; i < TFJS_BACKEND_COUNT; i++)
        if ((backends & 1U << i) && finding.outcome > verdict->on[i].outcome)
            verdict->on[i] = finding;
}

void throws_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_THROWS, why, way_out});
}

void wrong_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_WRONG, why, way_out});
}

void risky_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_RISKY, why, way_out});
}

void tfjs_always(const struct node *node, struct verdict *verdict)
{
    (void)node, (void)verdict;
}

const char *tfjs_backend_name(enum tfjs_backend backend)
{
    static const char *const names[] = {"cpu", "wasm", "webgl"};

    return names[backend];
}

unsigned tfjs_backends_with(enum op op)
{
    if (!predicates[op])
        return 0;
    switch (op) {
    case OP_Complex:
    case OP_ComplexAbs:
    case OP_Real:
    case OP_Imag:
    case OP_FFT:
    case OP_IFFT:
    case OP_RFFT:
    case OP_IRFFT:
    case OP_Einsum:
    case OP_StaticRegexReplace:
        return ON_CPU | ON_WEBGL;
    default:
        return ON_ALL;
    }
}

bool tfjs_is_unconditional(enum op op)
{
    return predicates[op] == tfjs_always;
}

bool tfjs_has_dtype(enum dtype dtype)
{
    return dtype == DT_FLOAT || dtype == DT_INT32 || dtype == DT_BOOL || dtype == DT_STRING ||
           dtype == DT_COMPLEX64 || dtype_is_handle(dtype);
}

bool tfjs_is_async(enum op op)
{
    static const char *const families[] = {"TensorList",        "EmptyTensorList", "TensorArray",
                                           "NonMaxSuppression", "HashTable",       "LookupTable",
                                           "InitializeTable"};

    if (op == OP_Where || op == OP_ListDiff ||
        (op_has(op, CONTROL) && op != OP_Placeholder && op != OP_Results))
        return true;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (starts_with(op_name(op), families[i]))
            return true;
    return false;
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
    if (rank_of(value) > HIGHEST_RANK && !any_rank)
        wrong_on(verdict, ON_WASM | ON_WEBGL, "ranks above 6 fail there",
                 "Merge some dimensions in the model.");
}

/* These hand their tensors on without running a kernel over them. */
static bool only_relabels(const struct node *node)
{
    return is_one_of(op_name(node->op),
                     "Reshape Identity Placeholder Const Shape Size Rank Squeeze ExpandDims");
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
            judge_value(value, only_relabels(node), &verdict);
    }
    if (!node->flaw && predicates[node->op])
        predicates[node->op](node, &verdict);
    return verdict;
}
