/* The pass at fault: TF.js's pipeline with one more pass, which may be wrong on purpose. */
#include "ops/core/infer.h"
#include "passes/pipeline.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "unit/support/ir_parser.h"
#include "verify/blame.h"
#include "verify/evaluate.h"

enum { MOST_STAGES = 64 };

static const char SOURCE[] = "graph main(x: float32[?,4]) {\n"
                             "    m = MatMul(x, float32[4,3])\n"
                             "    y = Tanh(m)\n"
                             "    return y\n"
                             "}\n";

static bool change_nothing(struct pass *pass)
{
    (void)pass;
    return true;
}

static bool change_numbers(struct pass *pass)
{
    struct graph *graph = pass->module->main;

    node_set_input(graph->sink, 0, input(graph_result(graph, 0)->def, 0));
    return true;
}

/* The numbers stay right, so only ir_check can tell. */
static bool break_ir(struct pass *pass)
{
    pass->module->main->node_count++;
    return true;
}

static const struct {
    struct stage stage;
    bool is_at_fault;
} extras[] = {
    {{.name = "extra", .traits = REQUIRED, .run = change_nothing}, false},
    {{.name = "extra", .traits = REQUIRED, .run = change_numbers}, true},
    {{.name = "extra", .traits = STRIPS, .run = change_numbers}, true},
    {{.name = "extra", .traits = REQUIRED, .run = break_ir}, true},
};

/* Returns TF.js with the extra pass in the middle of its pipeline. */
static struct target target_with(struct stage extra, struct stage stages[MOST_STAGES])
{
    struct target target = tfjs_target;
    int count = 0;

    while (target.stages[count].name)
        count++;
    ck_assert_int_lt(count + 1, MOST_STAGES);
    for (int i = 0; i <= count; i++)
        stages[i + (i >= count / 2)] = target.stages[i];
    stages[count / 2] = extra;
    target.stages = stages;
    return target;
}

/* Verification over samples must leave what blame_pass needs, as that of one batch does. */
static void verify_against_itself(const struct module *module, const struct verify_options *options,
                                  bool over_samples, struct verification *result)
{
    struct samples samples = {0};
    struct score score = {0};
    struct diagnostic err;

    assert_ok(
        samples_synthesize(&samples, module, &options->feeds, (struct guess){.batch = 2}, &err),
        &err);
    assert_ok(over_samples
                  ? verify_on_samples(module, module, &samples, options, result, &score, &err)
                  : verify_conversion(module, module, options, result, &err),
              &err);
    ck_assert(result->verified && result->has_run && result->inputs.count == 1);
    score_free(&score);
    samples_free(&samples);
}

START_TEST(only_a_wrong_pass_is_blamed)
{
    const char *text = SOURCE;
    struct module *module = parse_ir(&text);
    struct stage stages[MOST_STAGES];
    struct target target = target_with(extras[_i / 2].stage, stages);
    struct diagnostics notes = {0};
    struct verify_options options = {.budget = -1, .diagnostics = &notes};
    struct verification result = {0};
    struct diagnostic err;

    assert_ok(infer_graph(module->main, &err), &err);
    verify_against_itself(module, &options, _i % 2, &result);

    struct pass prepared = {.module = module,
                            .target = &target,
                            .options = &(struct pass_options){.state = STATE_UNSET}};

    ck_assert_pstr_eq(blame_pass(&prepared, module, &options, &result.inputs),
                      extras[_i / 2].is_at_fault ? "extra" : NULL);
    verification_free(&result);
    diagnostics_free(&notes);
    module_free(module);
}
END_TEST

SUITE(blame)
{
    tcase_add_loop_test(tests, only_a_wrong_pass_is_blamed, 0, 2 * COUNT_OF(extras));
}
