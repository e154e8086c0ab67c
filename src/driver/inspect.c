/* The command `inspect`. */
#include "driver/report.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "passes/prepare/pick_outputs.h"

enum { CANDIDATES_SHOWN = 8 };

struct op_count {
    const char *name;
    int count;
};

typedef VEC(struct op_count *) op_count_vec;

static int most_first(const void *a, const void *b)
{
    const struct op_count *x = *(struct op_count *const *)a, *y = *(struct op_count *const *)b;

    return x->count != y->count ? y->count - x->count : strcmp(x->name, y->name);
}

static op_count_vec count_ops(const struct module *module, struct arena *arena)
{
    op_count_vec counts = {0};
    struct strmap by_name = {0};

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            struct op_count *entry = strmap_get(&by_name, node->op_name);

            if (!entry) {
                entry = arena_alloc(arena, 1, sizeof *entry);
                entry->name = node->op_name;
                strmap_put(&by_name, entry->name, entry);
                vec_push(&counts, entry);
            }
            entry->count++;
        }
    }
    if (counts.count > 0)
        qsort(counts.items, (size_t)counts.count, sizeof(struct op_count *), most_first);
    strmap_free(&by_name);
    return counts;
}

static void report_ops(tf2js_job *job, const struct module *module)
{
    op_count_vec counts = count_ops(module, &job->arena);
    cJSON *object = put_object(job->report, "ops");

    for (int i = 0; i < counts.count; i++)
        put_number(object, counts.items[i]->name, counts.items[i]->count);
    vec_free(&counts);
}

static void report_weights(tf2js_job *job, const struct module *module)
{
    uint64_t bytes = 0, elements = 0, computing_nodes = 0;

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            computing_nodes += node->op != OP_Const;
            if (node->op == OP_Const) {
                bytes += constant_bytes(attr_constant(node, "value"));
                elements += (uint64_t)attr_constant(node, "value")->count;
            }
        }
    }
    put_number(job->report, "weight_bytes", bytes);
    put_number(job->report, "weight_values", elements);
    put_number(job->report, "converted_nodes", computing_nodes);
}

static void report_signatures(tf2js_job *job, const struct model_info *info)
{
    cJSON *list = put_array(job->report, "signatures");

    for (int i = 0; i < info->signatures.count; i++)
        put_text(list, NULL, info->signatures.items[i]);
}

/* Where `convert` would ask, this lists the candidates and goes on with the likeliest. */
static bool assume_outputs(tf2js_job *job, struct source *source)
{
    value_vec ranked = {0};
    bool clear;

    if (source->module->has_signature || source->options.outputs.count > 0)
        return true;
    if (!rank_outputs(source->module->main, &ranked, &clear, &job->err))
        return source_conclude(job, source, false);

    cJSON *list = put_array(job->report, "output_candidates");
    cJSON *details = put_array(job->report, "output_candidate_types");

    for (int i = 0; !clear && i < MIN(ranked.count, CANDIDATES_SHOWN); i++) {
        const struct value *value = ranked.items[i];

        put_text(list, NULL, value_name(value));
        put_text(put_tensor(details, value_name(value), dtype_of(value), shape_of(value)), "op",
                 value->def->op_name);
    }
    if (!clear && ranked.count > 0) {
        add_note(&job->diagnostics, NULL,
                 "the outputs are not clear, so convert needs " OPTION(
                     "outputs") "; this report assumes the "
                                "likeliest");
        vec_push(&source->options.outputs, value_name(ranked.items[0]));
    }
    vec_free(&ranked);
    return true;
}

/* What blocks conversion is this command's result, not its failure. */
static bool report_blocker(tf2js_job *job)
{
    if (is_fatal(&job->err))
        return false;
    add_error(&job->diagnostics, job->err.cause, NULL, "%s", error_line(&job->err).text);
    if (job->diagnostics.newest)
        memcpy(job->diagnostics.newest->remedy, job->err.remedy, sizeof job->err.remedy);
    put_bool(job->report, "convertible", false);
    return true;
}

static bool report_conversion(tf2js_job *job, struct source *source)
{
    struct pass pass = source_pass(job, source, source->module);
    unsigned backends = 0;

    enter_stage(job, STAGE_CONVERTING, NULL);
    report_interface(job, source->module);

    bool ok = check_no_refused_layers(source->module, &source->info, &job->err) &&
              run_pipeline(&pass, NULL, &backends);

    ok = source_conclude(job, source, ok);
    if (ok) {
        report_stripping(job, source, &pass);
        report_weights(job, source->module);
        report_runtime(job, source->module, backends);
        report_costs(job, &pass);
        put_bool(job->report, "convertible", true);
    }
    pass_free(&pass);
    return ok || report_blocker(job);
}

static bool names_tensors(const tf2js_job *job)
{
    return has_option(job, OPT_OUTPUTS) || has_option(job, OPT_INPUTS) || has_option(job, OPT_SET);
}

static bool report_graph(tf2js_job *job, struct source *source)
{
    bool cuts = source->module->has_signature || names_tensors(job);
    bool as_dot = has_option(job, OPT_DOT);
    struct text text = {0};

    if (cuts ? !source_prepare(job, source)
             : !source_conclude(job, source, infer_graph(source->module->main, &job->err)))
        return false;
    if (as_dot)
        module_print_dot(source->module, &text);
    else
        module_print(source->module, PRINT_TYPES, &text);
    put_text(job->report, as_dot ? "dot" : "ir", text_string(&text));
    text_free(&text);
    return true;
}

static bool inspect(tf2js_job *job, struct source *source)
{
    source->reading.takes_any_signature = true;
    source->keeps_refused_layers = true;
    if (!source_take_options(job, source) || !source_read(job, source, job->operands[0]))
        return false;
    if (has_option(job, OPT_IR) || has_option(job, OPT_DOT))
        return report_graph(job, source);
    report_source(job, source);
    report_signatures(job, &source->info);
    report_ops(job, source->module);
    if (!assume_outputs(job, source))
        return false;
    if (source_prepare(job, source))
        return report_conversion(job, source);
    return !(job->err.cause == CAUSE_USAGE && names_tensors(job)) && report_blocker(job);
}

bool command_inspect(tf2js_job *job)
{
    struct source source = {0};
    bool ok = inspect(job, &source);

    source_close(&source);
    return ok;
}
