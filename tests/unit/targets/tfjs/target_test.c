/* Holds what `tf2js ops` shows to what conversion does with the recorded cases. */
#include "passes/pipeline.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "unit/support/recorded_case.h"

static enum op_support support_on(enum op op, int backend)
{
    return tfjs_target.op_support(op, backend);
}

/* Returns a node that depends on an input and that the table says is refused, or NULL. */
static const struct node *find_refused_node(const struct graph *graph)
{
    bool *varies = xcalloc((size_t)graph->id_limit, sizeof *varies);
    const struct node *found = NULL;

    for_each_node (node, graph) {
        varies[node->id] = node->op == OP_Placeholder;
        for (int i = 0; i < node->input_count && !op_has(node->op, MEASURES); i++)
            varies[node->id] |= varies[input(node, i)->def->id];
        if (varies[node->id] && support_on(node->op, 0) == SUPPORT_NO)
            found = node;
    }
    free(varies);
    return found;
}

/* Lowering makes a Snapshot of its own, after stripping has removed the source's. */
static void check_written(const struct recorded_case *c, const struct node *node, unsigned backends)
{
    for (int i = 0; i < tfjs_target.backend_count && node->op != OP_Snapshot; i++)
        ck_assert_msg(!(backends & 1U << i) || support_on(node->op, i) >= SUPPORT_CHECKED,
                      "%s: %s is written for %s", c->path, node->op_name,
                      tfjs_target.backend_names[i]);
}

START_TEST(conversions_agree_with_the_table)
{
    for (int i = 0; i < recorded_case_count(); i++) {
        struct recorded_case c = {0};
        struct diagnostics found = {0};

        recorded_case_open(&c, i);
        recorded_case_prepare(&c);

        const struct node *refused = find_refused_node(c.pass.module->main);

        if (recorded_case_convert(&c)) {
            unsigned backends = tfjs_target.review(c.pass.module, &c.options.support, &found);

            ck_assert_msg(!refused, "%s: %s converts", c.path, refused ? refused->op_name : "");
            for_each_module_node (node, c.pass.module)
                check_written(&c, node, backends);
        }
        diagnostics_free(&found);
        recorded_case_close(&c);
    }
}
END_TEST

START_TEST(shows_each_kind_of_op)
{
    static const struct {
        enum op op;
        enum op_support cpu, wasm;
    } rows[] = {
        {OP_Relu, SUPPORT_YES, SUPPORT_YES},
        {OP_Conv2D, SUPPORT_CHECKED, SUPPORT_CHECKED},
        {OP_TensorListStack, SUPPORT_CHECKED, SUPPORT_CHECKED},
        {OP_Real, SUPPORT_CHECKED, SUPPORT_REWRITTEN},
        {OP_Angle, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_Assert, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_EnsureShape, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_IteratorGetNext, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_QuantizedConv2D, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_Switch, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_VarHandleOp, SUPPORT_REWRITTEN, SUPPORT_REWRITTEN},
        {OP_DecodeJpeg, SUPPORT_NO, SUPPORT_NO},
        {OP_StatelessRandomUniform, SUPPORT_NO, SUPPORT_NO},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ck_assert_msg(support_on(rows[i].op, 0) == rows[i].cpu &&
                          support_on(rows[i].op, 1) == rows[i].wasm,
                      "%s", op_name(rows[i].op));
}
END_TEST

START_TEST(lists_each_pass_once)
{
    struct diagnostic err;

    ck_assert(!check_pass_name(&tfjs_target, "lowering", false, &err));
    assert_contains(err.remedy, "narrow-types, lower, merge-subexpressions, optimize, "
                                "optimize-loops, unroll-long-loops, optimize-layouts,");
}
END_TEST

START_TEST(stops_when_cancelled)
{
    static const atomic_bool cancelled = true;
    struct limits limits = default_limits;
    struct recorded_case c = {0};
    unsigned backends;

    recorded_case_open(&c, 0);
    recorded_case_prepare(&c);
    limits.cancelled = &cancelled;
    c.pass.module->limits = &limits;
    ck_assert(!run_pipeline(&c.pass, NULL, &backends));
    ck_assert_int_eq(c.err.cause, CAUSE_CANCELLED);
    recorded_case_close(&c);
}
END_TEST

SUITE(target)
{
    tcase_add_test(tests, conversions_agree_with_the_table);
    tcase_add_test(tests, shows_each_kind_of_op);
    tcase_add_test(tests, lists_each_pass_once);
    tcase_add_test(tests, stops_when_cancelled);
}
