/* Refuses image and audio decoders, and finds the tensors at which the host, which can decode,
 * should feed the model instead. */
#include "base/mention.h"
#include "passes/control/flow.h"
#include "passes/prepare/data_sources.h"
#include "passes/roles.h"

enum { USUAL_SAMPLE_RATE = 16000 };

struct cut_search {
    struct graph *main;
    int *depths;
    struct node **owners;
    struct strmap seen;
    value_vec pending;
    struct text cuts, settings;
};

/* Whether the value can become an input. Decoders often run inside a branch or a loop, so it must
 * lie outside, and not be one of the counters or lists that also come out. */
static bool can_cut_at(const struct cut_search *s, const struct value *value)
{
    const struct node *node = value->def;
    bool holds_data = dtype_is_float(dtype_of(value)) || dtype_is_unsigned(dtype_of(value)) ||
                      dtype_of(value) == DT_UNKNOWN;

    return node->graph == s->main && s->depths[node->id] == 0 && node->op != OP_Exit &&
           rank_of(value) != 0 && holds_data;
}

static void follow(struct cut_search *s, struct value *value)
{
    if (!value->uses || value_map_put(&s->seen, value, value))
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

static void search_from(struct cut_search *s, const struct node *decoder)
{
    bool needs_rate = decoder->op == OP_DecodeWav && output(decoder, 1)->uses;

    vec_push(&s->pending, output(decoder, 0));
    while (s->pending.count > 0)
        follow(s, vec_pop(&s->pending));
    if (needs_rate && decoder->graph == s->main)
        text_addf(
            &s->settings, " %s",
            option_is("set", "%s=%d", value_name(output(decoder, 1)), USUAL_SAMPLE_RATE).text);
}

static void report(struct pass *pass, const struct node *first, const struct cut_search *s)
{
    const struct target *target = pass->target;
    struct text advice = {0};

    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, first->name, "%s cannot run in %s",
              first->op_name, target->host);
    text_addf(&advice, "Decode with %s, and cut the model after the decoder",
              first->op == OP_DecodeWav ? target->audio_decoder : target->image_decoder);
    if (s->settings.size > 0)
        text_addf(&advice, " (put the model's own sample rate in place of %d)", USUAL_SAMPLE_RATE);
    if (s->cuts.size > 0)
        text_addf(&advice, ":\n  " THIS_COMMAND " %s%s",
                  option_is("inputs", "%s", text_string(&s->cuts)).text, text_string(&s->settings));
    else
        text_add(&advice, " with " OPTION("inputs") ".");
    diagnose_remedy(pass->diagnostics, "%s", text_string(&advice));
    text_free(&advice);
}

void report_decoders(struct pass *pass)
{
    struct module *module = pass->module;
    struct cut_search search = {.main = module->main,
                                .depths = flow_depths(module->main),
                                .owners = function_owners(module)};
    const struct node *first = NULL;

    for_each_module_node (node, module) {
        if (!is_media_decoder(node->op))
            continue;
        first = first ? first : node;
        search_from(&search, node);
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
