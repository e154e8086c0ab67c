/* Runs every recorded case in process, before and after the passes. See testdata/README.md. */
#include "unit/support/harness.h"
#include "unit/support/recorded_case.h"
#include "verify/compare.h"

static const double DEFAULT_TOLERANCE = 2e-4;

static void compare_run(struct recorded_case *c, struct session *session, const char *stage)
{
    const cJSON *given = json_member(c->json, "tolerance");
    named_tensors got = {0};

    ck_assert_msg(run_session_by_name(session, c->pass.module, &c->inputs, &got, &c->err),
                  "%s %s: %s", c->path, stage, error_line(&c->err).text);
    for (int i = 0; i < c->outputs.count; i++) {
        const struct tensor *wanted = c->outputs.items[i].tensor, *tensor = got.items[i].tensor;
        struct comparison comparison =
            compare_tensors(tensor, wanted, given ? given->valuedouble : DEFAULT_TOLERANCE);

        ck_assert_msg(comparison_agrees(&comparison), "%s %s: %s: %s", c->path, stage,
                      c->outputs.items[i].name,
                      describe_difference(&comparison, tensor, wanted).text);
    }
    named_free(&got);
}

/* A converted model has no state, so it also runs again, on the tuned plan that kept weights give.
 */
static void compare_with_recording(struct recorded_case *c, const char *stage, bool repeats)
{
    struct exec_options options = {.pool = pool_new(2), .keep_weights = repeats};
    struct session *session = session_new(c->pass.module, &options, &c->err);

    assert_ok(session, &c->err);
    for (int run = 0; run <= repeats; run++)
        compare_run(c, session, stage);
    session_free(session);
    pool_free(options.pool);
}

START_TEST(gives_tensorflows_numbers)
{
    struct recorded_case c;

    recorded_case_open(&c, _i);
    recorded_case_prepare(&c);
    if (!json_member(c.json, "converted_only"))
        compare_with_recording(&c, "as read", false);
    if (recorded_case_convert(&c))
        compare_with_recording(&c, "after the passes", true);
    recorded_case_close(&c);
}
END_TEST

SUITE(cases)
{
    tcase_add_loop_test(tests, gives_tensorflows_numbers, 0, MAX(recorded_case_count(), 1));
}
