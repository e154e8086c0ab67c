/* The command `ops`. */
#include "base/spelling.h"
#include "driver/job.h"
#include "ops/core/kernel.h"
#include "passes/pipeline.h"

static void put_op(const struct target *target, cJSON *list, enum op op)
{
    static const char *const support[] = {[SUPPORT_NO] = "no",
                                          [SUPPORT_REWRITTEN] = "rewritten",
                                          [SUPPORT_CHECKED] = "checked",
                                          [SUPPORT_YES] = "yes"};
    cJSON *object = put_object(list, NULL);

    put_text(object, "op", op_name(op));
    put_bool(object, "executed", op_has_kernel(op) || op_has(op, CONTROL | RESOLVED));
    for (int i = 0; i < target->backend_count; i++)
        put_text(object, target->backend_names[i], support[target->op_support(op, i)]);
}

static int compare_op_names(const void *a, const void *b)
{
    return strcmp(op_name(*(const enum op *)a), op_name(*(const enum op *)b));
}

static bool check_op_name(tf2js_job *job, const char *name)
{
    struct suggestions best = {.typed = name};

    for (int op = OP_Results + 1; op < OP_COUNT; op++) {
        if (streq(name, op_name(op)))
            return true;
        suggestions_offer(&best, op_name(op));
    }
    error_set(&job->err, CAUSE_USAGE, "tf2js does not know an op named %s", name);
    return with_suggestions(&job->err, &best,
                            arena_format(&job->arena,
                                         "A model that needs it converts only with %s.",
                                         option_is("allow-op", "%s", name).text));
}

static bool is_asked_for(const tf2js_job *job, enum op op)
{
    for (int i = 0; i < job->operand_count; i++)
        if (streq(job->operands[i], op_name(op)))
            return true;
    return job->operand_count == 0;
}

bool command_ops(tf2js_job *job)
{
    enum op sorted[OP_COUNT];
    size_t count = 0;

    for (int i = 0; i < job->operand_count; i++)
        if (!check_op_name(job, job->operands[i]))
            return false;
    for (int op = OP_Results + 1; op < OP_COUNT; op++)
        if (is_asked_for(job, op))
            sorted[count++] = op;
    qsort(sorted, count, sizeof *sorted, compare_op_names);

    cJSON *list = put_array(job->report, "ops");

    for (size_t i = 0; i < count; i++)
        put_op(job->target, list, sorted[i]);
    return true;
}
