/* Runs every recorded case in process, before and after the passes. See testdata/README.md. */
#include <glob.h>

#include "base/path.h"
#include "formats/json.h"
#include "formats/samples/tensor_file.h"
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "readers/readers.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "verify/compare.h"
#include "verify/runner.h"

static const char PATTERN[] = "testdata/cases/*/*.case.json";
static const double DEFAULT_TOLERANCE = 2e-4;

struct recorded {
    const char *path;
    cJSON *json;
    named_tensors inputs, outputs;
    struct pass_options options;
    struct pass pass;
    struct diagnostics diagnostics;
    struct diagnostic err;
    struct arena arena;
};

static void read_tensors(struct recorded *c, const char *key, named_tensors *tensors)
{
    json_for_each_member (member, json_member(c->json, key)) {
        struct tensor *tensor = tensor_from_json(member, &default_limits, &c->err);

        ck_assert_msg(tensor, "%s: %s", c->path, error_line(&c->err).text);
        named_add(tensors, member->string, tensor);
    }
}

static const char *find_argument(const struct recorded *c, const char *list, const char *prefix)
{
    json_for_each_item (item, json_member(c->json, list))
        if (starts_with(item->valuestring, prefix))
            return item->valuestring + strlen(prefix);
    return NULL;
}

static void read_model(struct recorded *c)
{
    struct read_options reading = {.limits = &default_limits,
                                   .signature = find_argument(c, "read_args", "--signature="),
                                   .tags = find_argument(c, "read_args", "--tags="),
                                   .diagnostics = &c->diagnostics};
    struct model_info info = {0};
    const char *path = arena_format(&c->arena, "%.*s%s", (int)(path_base(c->path) - c->path),
                                    c->path, json_string(c->json, "model"));

    c->pass = (struct pass){.module = model_read(path, &reading, &info, &c->err),
                            .target = &tfjs_target,
                            .options = &c->options,
                            .diagnostics = &c->diagnostics,
                            .err = &c->err};
    ck_assert_msg(c->pass.module, "%s", error_line(&c->err).text);
    vec_free(&info.signatures);
}

static void open_case(struct recorded *c, const char *path)
{
    size_t size;
    const char *text = read_file(path, &size);

    *c = (struct recorded){.path = arena_strdup(&c->arena, path), .arena = c->arena};
    c->json = json_parse(text, size, &c->err);
    ck_assert_msg(c->json, "%s: %s", path, error_line(&c->err).text);
    read_tensors(c, "inputs", &c->inputs);
    read_tensors(c, "outputs", &c->outputs);
    for (int i = 0; i < c->inputs.count; i++)
        vec_push(&c->options.inputs, c->inputs.items[i].name);
    for (int i = 0; i < c->outputs.count; i++)
        vec_push(&c->options.outputs, c->outputs.items[i].name);
    json_for_each_member (member, json_member(c->json, "training_inputs"))
        vec_push(&c->options.settings,
                 arena_format(&c->arena, "%s=%g", member->string,
                              cJSON_IsBool(member) ? cJSON_IsTrue(member) : member->valuedouble));
    read_model(c);
}

static void close_case(struct recorded *c)
{
    pass_free(&c->pass);
    module_free(c->pass.module);
    named_free(&c->inputs);
    named_free(&c->outputs);
    vec_free(&c->options.inputs);
    vec_free(&c->options.outputs);
    vec_free(&c->options.settings);
    diagnostics_free(&c->diagnostics);
    cJSON_Delete(c->json);
    arena_free(&c->arena);
}

static void prepare(struct recorded *c)
{
    ck_assert_msg(expand_module(&c->pass) && choose_interface(&c->pass) &&
                      drop_unrunnable_extras(c->pass.module, &c->err),
                  "%s: %s", c->path, error_line(&c->err).text);
}

/* Cases with options of their own for `convert` are left to the runner that drives the program. */
static bool convert(struct recorded *c)
{
    unsigned backends;

    if (json_member(c->json, "refused") || json_member(c->json, "convert_args"))
        return false;
    ck_assert_msg(run_pipeline(&c->pass, NULL, &backends), "%s: %s", c->path,
                  error_line(&c->err).text);
    return true;
}

static void compare_with_recording(struct recorded *c, const char *stage)
{
    const cJSON *given = json_member(c->json, "tolerance");
    struct exec_options options = {.pool = pool_new(2)};
    named_tensors got = {0};

    ck_assert_msg(run_by_name(c->pass.module, &options, &c->inputs, &got, &c->err), "%s %s: %s",
                  c->path, stage, error_line(&c->err).text);
    for (int i = 0; i < c->outputs.count; i++) {
        const struct tensor *wanted = c->outputs.items[i].tensor, *tensor = got.items[i].tensor;
        struct comparison comparison =
            compare_tensors(tensor, wanted, given ? given->valuedouble : DEFAULT_TOLERANCE);

        ck_assert_msg(comparison_agrees(&comparison), "%s %s: %s: %s", c->path, stage,
                      c->outputs.items[i].name,
                      describe_difference(&comparison, tensor, wanted).text);
    }
    named_free(&got);
    pool_free(options.pool);
}

START_TEST(gives_tensorflows_numbers)
{
    struct recorded c = {0};
    glob_t paths;

    ck_assert_int_eq(glob(PATTERN, 0, NULL, &paths), 0);
    open_case(&c, paths.gl_pathv[_i]);
    prepare(&c);
    compare_with_recording(&c, "as read");
    if (convert(&c))
        compare_with_recording(&c, "after the passes");
    close_case(&c);
    globfree(&paths);
}
END_TEST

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
    glob_t paths;

    ck_assert_int_eq(glob(PATTERN, 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct recorded c = {0};

        open_case(&c, paths.gl_pathv[i]);
        mark_ops(c.pass.module, seen);
        prepare(&c);
        if (convert(&c))
            mark_ops(c.pass.module, seen);
        close_case(&c);
    }
    for (int op = OP_Results + 1; op < OP_COUNT; op++)
        if (!seen[op] && (op_has_kernel(op) || op_has(op, CONTROL) || is_resolved_on_reading(op)))
            text_addf(&missing, " %s", op_name(op));
    ck_assert_msg(missing.size == 0, "no case has:%.3000s", text_string(&missing));
    globfree(&paths);
}
END_TEST

SUITE(cases)
{
    glob_t paths;
    bool found = glob(PATTERN, 0, NULL, &paths) == 0;

    tcase_add_loop_test(tests, gives_tensorflows_numbers, 0, found ? (int)paths.gl_pathc : 1);
    tcase_add_test(tests, every_op_has_a_case);
    globfree(&paths);
}
