/*
 * Fails for an op or a rewrite rule that no case exercises. Check forks for each test, so each of
 * these converts the cases again itself. The suites `cases` and `passes` check the same
 * conversions.
 */
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "unit/support/pass_case.h"
#include "unit/support/recorded_case.h"

static VEC(const struct rule *) fired;

static void mark_ops(const struct module *module, bool seen[OP_COUNT])
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            seen[node->op] = true;
}

/* TensorFlow lacks TF.js's fused ops, so those count where the passes make them. */
START_TEST(every_op_has_a_case)
{
    bool seen[OP_COUNT] = {false};
    struct text missing = {0};

    for (int i = 0, count = recorded_case_count(); i < count; i++) {
        struct recorded_case c;

        recorded_case_open(&c, i);
        mark_ops(c.pass.module, seen);
        recorded_case_prepare(&c);
        if (recorded_case_convert(&c))
            mark_ops(c.pass.module, seen);
        recorded_case_close(&c);
    }
    for (int op = OP_Results + 1; op < OP_COUNT; op++)
        if (!seen[op] && (op_has_kernel(op) || op_has(op, CONTROL | RESOLVED)))
            text_addf(&missing, " %s", op_name(op));
    ck_assert_msg(missing.size == 0, "no case has:%.3000s", text_string(&missing));
}
END_TEST

static bool has_fired(const struct rule *rule)
{
    for (int i = 0; i < fired.count; i++)
        if (fired.items[i] == rule)
            return true;
    return false;
}

static void note_firing(const struct rule *rule)
{
    if (!has_fired(rule))
        vec_push(&fired, rule);
}

/* Adds a line for each row that has not fired. */
static void list_faults(const struct rule_set *const *sets, const char *where, struct text *faults)
{
    for (; sets && *sets; sets++) {
        for (int i = 0; i < (*sets)->count; i++) {
            const struct rule *rule = &(*sets)->rules[i];
            struct text line = {0};

            text_addf(&line, "\n  %s on %s %s", rule->name,
                      rule->op == OP_COUNT ? "any op" : op_name(rule->op), where);
            if (!has_fired(rule) && !strstr(text_string(faults), text_string(&line)))
                text_add(faults, text_string(&line));
            text_free(&line);
        }
    }
}

/* A lowering must fire in a recorded case, because only those also run in real TF.js. */
START_TEST(every_rule_fires)
{
    struct text faults = {0};

    for (int i = 0, count = recorded_case_count(); i < count; i++) {
        struct recorded_case c;

        recorded_case_open(&c, i);
        recorded_case_prepare(&c);
        c.pass.on_firing = note_firing;
        recorded_case_convert(&c);
        recorded_case_close(&c);
    }
    for (const struct stage *stage = tfjs_target.stages; stage->name; stage++)
        list_faults(stage->lowering, "needs a case in testdata", &faults);
    for (int i = 0, count = pass_case_count(); i < count; i++)
        pass_case_run(i, note_firing);
    for (const struct stage *stage = tfjs_target.stages; stage->name; stage++)
        list_faults(stage->general, "needs a case in tests/passes", &faults);
    vec_free(&fired);
    ck_assert_msg(faults.size == 0, "%.3000s", text_string(&faults));
    text_free(&faults);
}
END_TEST

SUITE(completeness)
{
    tcase_add_test(tests, every_op_has_a_case);
    tcase_add_test(tests, every_rule_fires);
}
