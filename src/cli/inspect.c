/* tf2js inspect MODEL */
#include <inttypes.h>
#include <stdio.h>

#include "cli/describe.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "passes/prepare/pick_outputs.h"

enum { CANDIDATES_SHOWN = 8, LINE_WIDTH = 88 };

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

static void describe_ops(struct cli *cli, const struct module *module)
{
    op_count_vec counts = count_ops(module, &cli->args.arena);
    cJSON *object = cJSON_AddObjectToObject(cli->json, "ops");
    const char *title = "Ops";
    struct text line = {0};

    for (int i = 0; i < counts.count; i++) {
        bool is_last = i + 1 == counts.count;

        cJSON_AddNumberToObject(object, counts.items[i]->name, counts.items[i]->count);
        text_addf(&line, " %d %s%s", counts.items[i]->count, counts.items[i]->name,
                  is_last ? "" : ",");
        if (is_last || line.size + strlen(counts.items[i + 1]->name) > LINE_WIDTH) {
            say(cli, "%-9s%s", title, text_string(&line));
            text_clear(&line);
            title = "";
        }
    }
    text_free(&line);
    vec_free(&counts);
}

static void describe_weights(struct cli *cli, const struct module *module)
{
    uint64_t bytes = 0, elements = 0;

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            if (node->op == OP_Const) {
                bytes += constant_bytes(attr_constant(node, "value"));
                elements += (uint64_t)attr_constant(node, "value")->count;
            }
        }
    }
    cJSON_AddNumberToObject(cli->json, "weight_bytes", (double)bytes);
    cJSON_AddNumberToObject(cli->json, "converted_nodes", (double)count_op_nodes(module));
    say(cli, "Converts  to %" PRId64 " nodes and %" PRIu64 " weight values, %s",
        count_op_nodes(module), elements, size_label(bytes).text);
}

static void describe_signatures(struct cli *cli, const struct model_info *info)
{
    cJSON *list = cJSON_AddArrayToObject(cli->json, "signatures");

    if (info->producer)
        say(cli, "Made by   %s", info->producer);
    if (info->tags)
        say(cli, "Tags      %s", info->tags);
    for (int i = 0; i < info->signatures.count; i++) {
        say(cli, "%-9s %s", i ? "" : "Signature", info->signatures.items[i]);
        cJSON_AddItemToArray(list, json_text(info->signatures.items[i]));
    }
}

/* Where `convert` would ask, this lists the candidates and goes on with the likeliest. */
static bool assume_outputs(struct cli *cli, struct source *source)
{
    value_vec ranked = {0};
    bool clear;

    if (source->module->has_signature || source->options.outputs.count > 0)
        return true;
    if (!rank_outputs(source->module->main, &ranked, &clear, &cli->err))
        return source_conclude(cli, source, false);

    cJSON *list = cJSON_AddArrayToObject(cli->json, "output_candidates");

    for (int i = 0; !clear && i < MIN(ranked.count, CANDIDATES_SHOWN); i++) {
        const struct value *value = ranked.items[i];

        say(cli, "%-9s %s  %s, %s%s", i ? "" : "Likeliest", value_name(value), value->def->op_name,
            dtype_name(dtype_of(value)), shape_label(shape_of(value)).text);
        cJSON_AddItemToArray(list, json_text(value_name(value)));
    }
    if (!clear && ranked.count > 0) {
        add_note(&cli->diagnostics, NULL,
                 "the outputs are not clear, so convert needs --outputs; this report assumes the "
                 "likeliest");
        vec_push(&source->options.outputs, value_name(ranked.items[0]));
    }
    vec_free(&ranked);
    return true;
}

/* What blocks conversion is this command's result, not its failure. */
static bool describe_blocker(struct cli *cli)
{
    add_error(&cli->diagnostics, CAUSE_INPUT, NULL, "%s", error_line(&cli->err).text);
    diagnose_remedy(&cli->diagnostics, "%s", cli->err.remedy);
    say(cli, "Blocked   the model cannot be converted as it stands");
    cJSON_AddFalseToObject(cli->json, "convertible");
    return !is_fatal(&cli->err);
}

static bool describe_conversion(struct cli *cli, struct source *source)
{
    struct pass pass = source_pass(cli, source, source->module);
    unsigned backends = 0;

    describe_interface(cli, source->module);

    bool ok = source_conclude(cli, source, run_pipeline(&pass, NULL, &backends));

    if (ok) {
        describe_stripping(cli, source, &pass);
        describe_weights(cli, source->module);
        describe_runtime(cli, source->module, backends);
        cJSON_AddTrueToObject(cli->json, "convertible");
    }
    pass_free(&pass);
    return ok || describe_blocker(cli);
}

static bool names_tensors(const struct args *args)
{
    return has_option(args, OPT_OUTPUTS) || has_option(args, OPT_INPUTS) ||
           has_option(args, OPT_SET);
}

static bool print_graph(struct cli *cli, struct source *source)
{
    bool cuts = source->module->has_signature || names_tensors(&cli->args);
    bool as_dot = has_option(&cli->args, OPT_DOT);
    struct text text = {0};

    if (cuts ? !source_prepare(cli, source)
             : !source_conclude(cli, source, infer_graph(source->module->main, &cli->err)))
        return false;
    if (as_dot)
        module_print_dot(source->module, &text);
    else
        module_print(source->module, PRINT_TYPES, &text);
    if (cli->wants_json)
        cJSON_AddStringToObject(cli->json, as_dot ? "dot" : "ir", text_string(&text));
    else
        fputs(text_string(&text), stdout);
    text_free(&text);
    return true;
}

static bool inspect(struct cli *cli, struct source *source)
{
    source->reading.takes_any_signature = true;
    if (!source_take_options(cli, source) || !source_read(cli, source, cli->args.operands.items[0]))
        return false;
    if (has_option(&cli->args, OPT_IR) || has_option(&cli->args, OPT_DOT))
        return print_graph(cli, source);
    describe_source(cli, source);
    describe_signatures(cli, &source->info);
    describe_ops(cli, source->module);
    if (!assume_outputs(cli, source))
        return false;
    if (source_prepare(cli, source))
        return describe_conversion(cli, source);
    return !(cli->err.cause == CAUSE_USAGE && names_tensors(&cli->args)) && describe_blocker(cli);
}

bool command_inspect(struct cli *cli)
{
    struct source source = {0};
    bool ok = inspect(cli, &source);

    source_close(&source);
    return ok;
}
