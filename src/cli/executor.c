#include "cli/executor.h"

bool executor_open(struct cli *cli, struct executor *executor)
{
    int kind = EXECUTOR_CPU;
    uint64_t memory = 0;

    if (!option_choice(&cli->args, OPT_BACKEND, &kind, &cli->err) ||
        !option_size(&cli->args, OPT_GL_MEMORY, &memory, &cli->err))
        return false;
    *executor =
        (struct executor){.kind = kind, .options = {.pool = cli->pool, .progress = &cli->progress}};
    if (kind == EXECUTOR_CPU)
        return true;

    struct gl_options wanted = {.half_floats = kind == EXECUTOR_GL16,
                                .unpacked = has_option(&cli->args, OPT_GL_UNPACKED),
                                .memory_limit = memory};

    executor->gl = gl_new(&wanted, &cli->err);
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

static void report_gl(struct cli *cli, const struct gl_report *report)
{
    cJSON *ops = cJSON_AddObjectToObject(cli->json, "ops_on_cpu");
    struct text list = {0};

    for (int op = 0; op < OP_COUNT; op++) {
        if (report->cpu_ops[op] > 0) {
            text_addf(&list, "%s%d %s", list.size ? ", " : ": ", report->cpu_ops[op], op_name(op));
            cJSON_AddNumberToObject(ops, op_name(op), report->cpu_ops[op]);
        }
    }
    cJSON_AddItemToObject(cli->json, "renderer", json_text(report->renderer));
    cJSON_AddNumberToObject(cli->json, "shape_nodes", report->shape_nodes);
    say(cli, "Renderer  %s", report->renderer);
    say(cli, "Nodes     %d on GL, %d for shapes, %d others on the CPU%s", report->nodes_on_gl,
        report->shape_nodes, report->nodes_on_cpu, text_string(&list));
    text_free(&list);
}

void executor_report(struct cli *cli, const struct executor *executor, const struct module *module)
{
    const struct gl_report *report = executor->gl ? gl_report(executor->gl) : NULL;

    cJSON_AddNumberToObject(cli->json, "nodes_on_gl", report ? report->nodes_on_gl : 0);
    cJSON_AddNumberToObject(cli->json, "nodes_on_cpu",
                            report ? report->nodes_on_cpu : count_computing_nodes(module));
    if (report)
        report_gl(cli, report);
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
