/* How the GL executor stores and moves tensors. `make test-gl` checks its numbers. */
#include "gl/gl.h"

#include "gl/core/texture_layout.h"
#include "passes/prepare.h"
#include "readers/readers.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "verify/compare.h"
#include "verify/inputs/synthetic.h"
#include "verify/runner.h"

enum { MOST_RUNS = 2 };

static const char NETWORK[] = "testdata/cases/gl/small-network.pb";
static const char RAGGED[] = "testdata/cases/gl/ragged-channels.pb";

/* What the last run gave, and the executor's counts after each. */
struct trial {
    named_tensors outputs;
    struct gl_report after[MOST_RUNS];
};

static bool lacks_gl(void)
{
    struct diagnostic err;
    struct gl *gl = gl_new(&(struct gl_options){0}, &err);

    ck_assert_msg(gl || !getenv("REQUIRE_GL"), "%s", error_line(&err).text);
    if (!gl)
        skip_test(error_line(&err).text);
    gl_free(gl);
    return gl == NULL;
}

static struct module *read_prepared(const char *path)
{
    struct diagnostics diagnostics = {0};
    struct read_options reading = {.limits = &default_limits, .diagnostics = &diagnostics};
    struct model_info info = {0};
    struct pass_options choices = {0};
    struct diagnostic err;
    struct pass pass = {.module = model_read(path, &reading, &info, &err),
                        .target = &tfjs_target,
                        .options = &choices,
                        .diagnostics = &diagnostics,
                        .err = &err};

    vec_push(&choices.outputs, "out0");
    assert_ok(pass.module && expand_module(&pass) && choose_interface(&pass), &err);
    pass_free(&pass);
    vec_free(&choices.outputs);
    diagnostics_free(&diagnostics);
    return pass.module;
}

/* Frees the executor before anyone looks at the outputs, which must outlive it. */
static struct trial run_on_gl(const char *path, struct gl_options options, int runs)
{
    struct module *module = read_prepared(path);
    struct diagnostic err;
    struct gl *gl = gl_new(&options, &err);
    struct trial trial = {0};

    assert_ok(gl, &err);

    struct exec_options exec = {.backend = gl_backend(gl), .keep_weights = true};
    struct session *session = session_new(module, &exec, &err);

    assert_ok(session, &err);
    for (int run = 0; run < runs; run++) {
        named_tensors inputs = {0};

        named_free(&trial.outputs);
        trial.outputs = (named_tensors){0};
        assert_ok(synthesize_inputs(module, (struct guess){.seed = 1, .batch = 2}, &inputs, &err),
                  &err);
        assert_ok(run_session_by_name(session, module, &inputs, &trial.outputs, &err), &err);
        trial.after[run] = *gl_report(gl);
        named_free(&inputs);
    }
    session_free(session);
    gl_free(gl);
    module_free(module);
    return trial;
}

/* Frees both. */
static void assert_same(struct trial *got, struct trial *wanted, double tolerance)
{
    ck_assert_int_gt(wanted->outputs.count, 0);
    for (int i = 0; i < wanted->outputs.count; i++) {
        const struct tensor *a = got->outputs.items[i].tensor, *b = wanted->outputs.items[i].tensor;
        struct comparison comparison = compare_tensors(a, b, tolerance);

        ck_assert_ptr_null(why_uninformative(b));
        ck_assert_msg(comparison_agrees(&comparison), "output %d: %s", i,
                      describe_difference(&comparison, a, b).text);
    }
    named_free(&got->outputs);
    named_free(&wanted->outputs);
}

START_TEST(every_element_has_its_own_lane)
{
    enum { SIDE = 16 };
    int lanes = _i ? PACKED_LANES : 1;

    for (int count = 1; count <= layout_capacity(SIDE); count++) {
        for (int row = 1; row <= count; row++) {
            if (count % row != 0)
                continue;

            struct layout layout = layout_new(count, row, lanes, SIDE);
            int32_t elements[SIDE * SIDE], back[SIDE * SIDE], texture[SIDE * SIDE * PACKED_LANES];

            ck_assert(layout.height <= SIDE && 1 << layout.width_log2 <= SIDE);
            ck_assert_int_le(layout.texels * lanes, layout_lane_count(&layout));
            for (int i = 0; i < count; i++)
                elements[i] = i;
            layout_scatter(&layout, elements, texture);
            layout_gather(&layout, texture, back);
            ck_assert_mem_eq(back, elements, (size_t)count * sizeof *back);
        }
    }
}
END_TEST

START_TEST(paging_changes_no_bit)
{
    if (lacks_gl())
        return;

    struct gl_options options = {.half_floats = _i};
    struct trial roomy = run_on_gl(NETWORK, options, MOST_RUNS);

    options.memory_limit = roomy.after[1].peak_bytes * 2 / 3;

    struct trial cramped = run_on_gl(NETWORK, options, MOST_RUNS);

    ck_assert_int_eq(roomy.after[1].page_outs, 0);
    ck_assert_int_gt(cramped.after[1].page_outs, 0);
    ck_assert_uint_le(cramped.after[1].peak_bytes, options.memory_limit);
    assert_same(&cramped, &roomy, 0);
}
END_TEST

START_TEST(packing_changes_only_rounding)
{
    if (lacks_gl())
        return;

    struct trial packed = run_on_gl(RAGGED, (struct gl_options){0}, 1);
    struct trial unpacked = run_on_gl(RAGGED, (struct gl_options){.unpacked = true}, 1);

    ck_assert_int_eq(unpacked.after[0].nodes_on_cpu, 0);
    assert_same(&unpacked, &packed, 1e-5);
}
END_TEST

/* The network's largest tensor has 1,024 elements. */
START_TEST(tensors_wrap_until_no_texture_holds_them)
{
    if (lacks_gl())
        return;

    int side = _i ? 16 : 32;
    struct trial wide = run_on_gl(NETWORK, (struct gl_options){0}, 1);
    struct trial narrow = run_on_gl(NETWORK, (struct gl_options){.texture_side = side}, 1);

    ck_assert_int_gt(narrow.after[0].nodes_on_gl, 0);
    ck_assert_int_eq(narrow.after[0].cpu_ops[OP_ConcatV2], side == 16);
    assert_same(&narrow, &wide, 1e-5);
}
END_TEST

START_TEST(a_warm_run_moves_only_its_input_and_output)
{
    if (lacks_gl())
        return;

    struct trial trial = run_on_gl(NETWORK, (struct gl_options){0}, MOST_RUNS);
    const struct gl_report *cold = &trial.after[0], *warm = &trial.after[1];

    ck_assert_int_eq(cold->downloads, 1);
    ck_assert_int_eq(warm->downloads, 2);
    ck_assert_int_eq(warm->uploads - cold->uploads, 2); /* the input, and the mean's divisor */
    ck_assert_int_eq(warm->draws, 2 * cold->draws);
    ck_assert_int_eq(warm->programs, cold->programs);
    ck_assert_int_lt(cold->programs, cold->draws);
    ck_assert_int_lt(warm->textures_made, cold->draws + cold->uploads);
    named_free(&trial.outputs);
}
END_TEST

START_TEST(a_counted_loop_reads_nothing_back)
{
    if (lacks_gl())
        return;

    struct trial trial = run_on_gl("testdata/cases/gl/counted-loop.pb", (struct gl_options){0}, 1);

    ck_assert_int_eq(trial.after[0].draws, 11);
    ck_assert_int_eq(trial.after[0].programs, 3);
    ck_assert_int_eq(trial.after[0].downloads, 1);
    named_free(&trial.outputs);
}
END_TEST

SUITE(gl)
{
    tcase_add_loop_test(tests, every_element_has_its_own_lane, 0, 2);
    tcase_add_loop_test(tests, paging_changes_no_bit, 0, 2);
    tcase_add_test(tests, packing_changes_only_rounding);
    tcase_add_loop_test(tests, tensors_wrap_until_no_texture_holds_them, 0, 2);
    tcase_add_test(tests, a_warm_run_moves_only_its_input_and_output);
    tcase_add_test(tests, a_counted_loop_reads_nothing_back);
}
