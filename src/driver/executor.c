#include "driver/executor.h"

bool executor_open(tf2js_job *job, struct executor *executor)
{
    int kind = EXECUTOR_CPU;
    uint64_t memory = 0;

    if (!option_choice(job, OPT_EXECUTOR, &kind) || !option_size(job, OPT_GL_MEMORY, &memory))
        return false;
    *executor =
        (struct executor){.kind = kind, .options = {.pool = job->pool, .progress = &job->progress}};
    if (kind == EXECUTOR_CPU)
        return true;

    struct gl_options wanted = {.half_floats = kind == EXECUTOR_GL16,
                                .unpacked = has_option(job, OPT_GL_UNPACKED),
                                .memory_limit = memory};

    executor->gl = gl_new(&wanted, &job->err);
    if (executor->gl)
        executor->options.backend = gl_backend(executor->gl);
    return executor->gl != NULL;
}

static int count_computing_nodes(const struct module *module)
{
    int count = 0;

    for_each_graph (graph, module)
        for_each_node (node, graph)
            count += node->op != OP_Const && node->op != OP_Identity && !op_has(node->op, CONTROL);
    return count;
}

static void report_gl(tf2js_job *job, const struct gl_report *report)
{
    cJSON *ops = put_object(job->report, "ops_on_cpu");

    for (int op = 0; op < OP_COUNT; op++)
        if (report->cpu_ops[op] > 0)
            put_number(ops, op_name(op), report->cpu_ops[op]);
    put_text(job->report, "renderer", report->renderer);
    put_number(job->report, "shape_nodes", report->shape_nodes);
}

void report_executor(tf2js_job *job, const struct executor *executor, const struct module *module)
{
    const struct gl_report *report = executor->gl ? gl_report(executor->gl) : NULL;

    put_number(job->report, "nodes_on_gl", report ? report->nodes_on_gl : 0);
    put_number(job->report, "nodes_on_cpu",
               report ? report->nodes_on_cpu : count_computing_nodes(module));
    if (report)
        report_gl(job, report);
}

bool executor_check_halves(const struct executor *executor, struct diagnostic *err)
{
    const struct gl_half_fault *fault = executor->gl ? &gl_report(executor->gl)->half_fault : NULL;

    if (!fault || fault->kind == HALF_FITS)
        return true;
    error_set(err, CAUSE_CHECK, "%s: the value %g of this %s %s as a half float", fault->node,
              fault->value, fault->op,
              fault->kind == HALF_OVERFLOWS ? "overflows" : "flushes to zero");
    return with_remedy(err,
                       "Phones without 32-bit render targets hold only 6.1e-5 to 65504. Bring the "
                       "value into that range in the model, or use TF.js's wasm back end on them.");
}

void executor_close(struct executor *executor)
{
    gl_free(executor->gl);
}
