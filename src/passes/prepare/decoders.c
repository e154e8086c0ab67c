/* TF.js decodes no files, but the browser does. This finds where to hand over its pixels or
 * samples. */
#include "base/mention.h"
#include "base/shell.h"
#include "ops/core/ops.h"
#include "passes/control/flow_depth.h"
#include "passes/control/flow.h"
#include "passes/prepare/data_sources.h"

enum { USUAL_SAMPLE_RATE = 16000 };

struct search {
    struct graph *main;
    int *depths;
    struct node **owners;
    struct strmap seen;
    value_vec pending;
    struct text cuts, settings;
};

static bool is_decoder(const struct node *node)
{
    return op_shape_rule(node->op) == shape_decode_image || node->op == OP_DecodeWav;
}

/* Decoders often run in a branch or a loop. Counters and lists come out of those too. */
static bool can_cut_at(const struct search *s, const struct value *value)
{
    const struct node *node = value->def;
    bool holds_data = dtype_is_float(dtype_of(value)) || dtype_is_unsigned(dtype_of(value)) ||
                      dtype_of(value) == DT_UNKNOWN;

    return node->graph == s->main && s->depths[node->id] == 0 && node->op != OP_Exit &&
           rank_of(value) != 0 && holds_data;
}

static void follow(struct search *s, struct value *value)
{
    if (!value->uses || strmap_put_bytes(&s->seen, &value->def->outputs[value->index],
                                         sizeof(struct value *), value))
        return;
    if (can_cut_at(s, value)) {
        text_addf(&s->cuts, "%s%s", s->cuts.size > 0 ? "," : "", value_name(value));
        return;
    }
    for_each_use (use, value)
        if (!forward_use(s->owners, use, &s->pending))
            for (int i = 0; i < use->user->output_count; i++)
                vec_push(&s->pending, output(use->user, i));
}

static void search_from(struct search *s, const struct node *decoder)
{
    bool needs_rate = decoder->op == OP_DecodeWav && output(decoder, 1)->uses;

    vec_push(&s->pending, output(decoder, 0));
    while (s->pending.count > 0)
        follow(s, vec_pop(&s->pending));
    if (needs_rate && decoder->graph == s->main) {
        char *setting = xformat("%s=%d", value_name(output(decoder, 1)), USUAL_SAMPLE_RATE);

        text_add(&s->settings, " --set");
        add_shell_word(&s->settings, setting);
        free(setting);
    }
}

static void report(struct pass *pass, const struct node *first, const struct search *s)
{
    bool is_audio = first->op == OP_DecodeWav;
    struct text advice = {0};

    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, first->name, "%s cannot run in a browser",
              first->op_name);
    text_addf(&advice, "Decode with %s, and cut the model after the decoder",
              is_audio ? "the Web Audio API" : "tf.browser.fromPixels");
    if (s->settings.size > 0)
        text_addf(&advice, " (put the model's own sample rate in place of %d)", USUAL_SAMPLE_RATE);
    if (s->cuts.size > 0) {
        text_addf(&advice, ":\n  %s --inputs", THIS_COMMAND);
        add_shell_word(&advice, text_string(&s->cuts));
        text_add(&advice, text_string(&s->settings));
    } else {
        text_add(&advice, " with --inputs.");
    }
    diagnose_remedy(pass->diagnostics, "%s", text_string(&advice));
    text_free(&advice);
}

void report_decoders(struct pass *pass)
{
    struct module *module = pass->module;
    struct search search = {.main = module->main,
                            .depths = flow_depths(module->main),
                            .owners = function_owners(module)};
    const struct node *first = NULL;

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            if (!is_decoder(node))
                continue;
            first = first ? first : node;
            search_from(&search, node);
        }
    }
    if (first)
        report(pass, first, &search);
    free(search.depths);
    free(search.owners);
    strmap_free(&search.seen);
    vec_free(&search.pending);
    text_free(&search.cuts);
    text_free(&search.settings);
}
