#include "unit/support/recorded_case.h"

#include <glob.h>

#include "base/path.h"
#include "formats/samples/tensor_file.h"
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "readers/readers.h"
#include "targets/targets.h"
#include "unit/support/harness.h"

static const char PATTERN[] = "testdata/cases/*/*.case.json";
static const char DISABLE[] = "--disable-pass=";

static void read_tensors(struct recorded_case *c, const char *key, named_tensors *tensors)
{
    json_for_each_member (member, json_member(c->json, key)) {
        struct tensor *tensor = tensor_from_json(member, &default_limits, &c->err);

        ck_assert_msg(tensor, "%s: %s", c->path, error_line(&c->err).text);
        named_add(tensors, member->string, tensor);
    }
}

static const char *find_argument(const struct recorded_case *c, const char *list,
                                 const char *prefix)
{
    json_for_each_item (item, json_member(c->json, list))
        if (starts_with(item->valuestring, prefix))
            return item->valuestring + strlen(prefix);
    return NULL;
}

static void read_model(struct recorded_case *c)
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
    model_info_free(&info);
}

int recorded_case_count(void)
{
    glob_t paths;
    int count = glob(PATTERN, 0, NULL, &paths) == 0 ? (int)paths.gl_pathc : 0;

    globfree(&paths);
    return count;
}

static const char *case_path(int index, struct arena *arena)
{
    glob_t paths;

    ck_assert_int_eq(glob(PATTERN, 0, NULL, &paths), 0);

    const char *path = arena_strdup(arena, paths.gl_pathv[index]);

    globfree(&paths);
    return path;
}

void recorded_case_open(struct recorded_case *c, int index)
{
    *c = (struct recorded_case){0};
    c->path = case_path(index, &c->arena);

    size_t size;
    const char *text = read_file(c->path, &size);

    c->json = json_parse(text, size, &c->err);
    ck_assert_msg(c->json, "%s: %s", c->path, error_line(&c->err).text);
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

void recorded_case_close(struct recorded_case *c)
{
    pass_free(&c->pass);
    module_free(c->pass.module);
    named_free(&c->inputs);
    named_free(&c->outputs);
    vec_free(&c->options.inputs);
    vec_free(&c->options.outputs);
    vec_free(&c->options.settings);
    vec_free(&c->options.disabled);
    diagnostics_free(&c->diagnostics);
    cJSON_Delete(c->json);
    arena_free(&c->arena);
}

void recorded_case_prepare(struct recorded_case *c)
{
    ck_assert_msg(expand_module(&c->pass) && choose_interface(&c->pass) &&
                      drop_unrunnable_extras(c->pass.module, &c->err),
                  "%s: %s", c->path, error_line(&c->err).text);
}

bool recorded_case_convert(struct recorded_case *c)
{
    unsigned backends;

    if (json_member(c->json, "refused"))
        return false;
    json_for_each_item (item, json_member(c->json, "convert_args")) {
        if (starts_with(item->valuestring, DISABLE))
            vec_push(&c->options.disabled, item->valuestring + strlen(DISABLE));
        else if (starts_with(item->valuestring, "--optimize-for="))
            c->options.favoured_backends =
                tfjs_target.favoured_backends[ends_with(item->valuestring, "gpu")];
        else
            return false;
    }
    ck_assert_msg(run_pipeline(&c->pass, NULL, &backends), "%s: %s", c->path,
                  error_line(&c->err).text);
    return true;
}
