/* What web/runtime/engine.mjs calls. An instance holds one model, and is dropped with it. */
#include "base/mention.h"
#include "exec/exec.h"
#include "host.h"
#include "loader/loader.h"
#include "passes/prepare.h"
#include "readers/tfjs/tfjs.h"

static struct {
    struct limits limits;
    struct module *module;
    struct session *session;
    struct tensor **inputs, **outputs;
    struct diagnostic err;
    struct text reply; /* the last text that was handed out */
} model;

/* Returns zeroed memory for an argument. Whichever function is given it frees it. */
void *EXPORT(allocate)(size_t size)
{
    return xcalloc(size, 1);
}

static struct module *read_module(const char *text, size_t size, struct diagnostics *warnings)
{
    struct read_options options = {.limits = &model.limits, .diagnostics = warnings};
    struct model_json *json = model_json_parse(MODEL_JSON_NAME, text, size, &model.err);
    struct model_info info;
    struct module *module = NULL;

    if (json && json->is_layers)
        unsupported(&model.err, "it is a layers model, and tf2js/runtime runs graph models. "
                                "Make it one with `tf2js convert MODEL OUT_DIR`");
    else if (json)
        module = read_tfjs_graph(json, &options, &info, &model.err);
    model_json_free(json);
    return module;
}

/* The shards are not kept, so every weight is read now. */
static bool pin_weights(const struct module *module)
{
    for (int i = 0; i < module->constants.count; i++)
        if (!constant_pin(module->constants.items[i], &model.err))
            return false;
    return true;
}

static bool check_runnable(const struct module *module)
{
    const struct node *node = first_unrunnable_node(module);

    return !node || unsupported(&model.err, "%s: TF.js has no op %s, and nor has tf2js/runtime",
                                node->name, node->op_name);
}

bool EXPORT(model_open)(char *json, size_t size, int threads)
{
    struct diagnostics warnings = {0};

    out_of_memory_handler = host_out_of_memory;
    model.limits = default_limits;
    model.limits.most[LIMIT_TENSOR_BYTES] = INT32_MAX;
    model.module = read_module(json, size, &warnings);
    free(json);

    struct pass pass = {.module = model.module, .diagnostics = &warnings, .err = &model.err};
    struct exec_options options = {.pool = pool_new(threads), .keep_weights = true};

    if (!model.module || !expand_module(&pass) || !tidy_module(model.module, &model.err) ||
        !check_runnable(model.module) || !pin_weights(model.module))
        return false;
    diagnostics_free(&warnings);
    model.inputs = xcalloc((size_t)model.module->main->args.count, sizeof(struct tensor *));
    model.outputs =
        xcalloc((size_t)graph_result_count(model.module->main), sizeof(struct tensor *));
    model.session = session_new(model.module, &options, &model.err);
    return model.session != NULL;
}

static bool spell_as_flag(void *context, const char *name, const char *value, struct text *out)
{
    (void)context;
    text_addf(out, "--%s%s%s", name, value ? " " : "", value ? value : "");
    return true;
}

const char *EXPORT(model_error)(void)
{
    text_clear(&model.reply);
    text_add_spelled(&model.reply, error_line(&model.err).text, spell_as_flag, NULL);
    return text_string(&model.reply);
}

/* Returns the inputs and outputs, as the loader describes them. */
const char *EXPORT(model_interface)(void)
{
    struct pass pass = {.module = model.module};
    image_input_vec images = {0};
    struct loader_request request = {.pass = &pass, .images = &images};
    struct arena arena = {0};

    request.roles = undecided_roles(model.module->main, &arena);
    find_image_inputs(model.module->main, &images);
    loader_recognize_outputs(&request);
    text_clear(&model.reply);
    text_add(&model.reply, "{");

    bool ok = loader_add_interface(&model.reply, &request, &model.err);

    text_add(&model.reply, "}");
    vec_free(&images);
    arena_free(&arena);
    return ok ? text_string(&model.reply) : NULL;
}

/* Returns where the input's elements go, or NULL. */
void *EXPORT(input_new)(int index, int rank, double *sizes)
{
    enum dtype dtype = dtype_of(output(model.module->main->args.items[index], 0));
    struct shape shape = {.rank = MIN(rank, MAX_RANK)};

    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = (int64_t)MIN(sizes[i], (double)MAX_ELEMENTS);
    free(sizes);
    tensors_release(model.outputs, graph_result_count(model.module->main));
    tensors_release(&model.inputs[index], 1);
    if (rank > MAX_RANK)
        unsupported(&model.err, "an input has more than %d axes", MAX_RANK);
    else
        model.inputs[index] = tensor_new_checked(dtype, &shape, &model.limits, &model.err);
    return model.inputs[index] ? model.inputs[index]->data : NULL;
}

void EXPORT(input_set_string)(int index, int element, char *bytes, size_t size)
{
    tensor_set_string(model.inputs[index], element, bytes, size);
    free(bytes);
}

bool EXPORT(model_run)(void)
{
    const struct graph *main = model.module->main;

    tensors_release(model.outputs, graph_result_count(main));
    if (!session_run(model.session, model.inputs, model.outputs, &model.err))
        return false;
    for (int i = 0; i < graph_result_count(main); i++)
        if (dtype_is_handle(model.outputs[i]->dtype))
            return unsupported(&model.err, "the output %s is a list or a table, and no tensor",
                               main->result_names.items[i]);
    return true;
}

const char *EXPORT(output_dtype)(int index)
{
    return dtype_name(model.outputs[index]->dtype);
}

int EXPORT(output_rank)(int index)
{
    return model.outputs[index]->shape.rank;
}

double EXPORT(output_dim)(int index, int axis)
{
    return (double)model.outputs[index]->shape.dims[axis];
}

const void *EXPORT(output_data)(int index)
{
    return model.outputs[index]->data;
}
