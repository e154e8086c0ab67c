#include "verify/runner.h"

#include "base/mention.h"

static struct tensor *stand_in_for(const struct value *arg, struct diagnostic *err)
{
    struct shape shape = rank_of(arg) == UNKNOWN ? SCALAR_SHAPE : *shape_of(arg);

    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = MAX(shape.dims[i], 0);

    struct tensor *tensor =
        tensor_new_checked(dtype_of(arg), &shape, arg->def->graph->module->limits, err);

    if (tensor)
        tensor_clear(tensor);
    return tensor;
}

static struct tensor *tensor_for(const struct graph *graph, int index, const named_tensors *inputs,
                                 struct diagnostic *err)
{
    const char *name = graph->arg_names.items[index];
    const struct value *arg = output(graph->args.items[index], 0);
    const struct tensor *given = named_find(inputs, name);
    struct tensor *tensor = NULL;

    if (given) {
        tensor = tensor_coerce(given, dtype_of(arg), err);
    } else if (!arg->uses) {
        tensor = stand_in_for(arg, err);
    } else {
        error_set(err, CAUSE_USAGE, "this input, %s%s, has no value", dtype_name(dtype_of(arg)),
                  shape_label(shape_of(arg)).text);
        set_remedy(err, "Give it one with %s or %s.", option_is("feed", "%s=FILE", name).text,
                   option_is("set", "%s=VALUE", name).text);
    }
    if (!tensor)
        error_add_context(err, "%s", name);
    return tensor;
}

bool run_session_by_name(struct session *session, const struct module *module,
                         const named_tensors *inputs, named_tensors *outputs,
                         struct diagnostic *err)
{
    const struct graph *graph = module->main;
    struct tensor **args = xcalloc((size_t)graph->args.count + (size_t)graph_result_count(graph),
                                   sizeof(struct tensor *));
    struct tensor **results = args + graph->args.count;
    bool ok = check_not_cancelled(module->limits, err);

    for (int i = 0; ok && i < graph->args.count; i++) {
        args[i] = tensor_for(graph, i, inputs, err);
        ok = args[i] != NULL;
    }
    ok = ok && session_run(session, args, results, err);
    for (int i = 0; ok && i < graph_result_count(graph); i++)
        named_add(outputs, graph->result_names.items[i], results[i]);
    tensors_release(args, graph->args.count);
    free(args);
    return ok;
}

bool run_by_name(const struct module *module, const struct exec_options *options,
                 const named_tensors *inputs, named_tensors *outputs, struct diagnostic *err)
{
    struct session *session = session_new(module, options, err);
    bool ok = session && run_session_by_name(session, module, inputs, outputs, err);

    session_free(session);
    return ok;
}
