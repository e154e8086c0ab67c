/*
 * A converted model has no input pipeline, so what it took from iterators, queues and tf.Example
 * parsers becomes its inputs. Image and audio decoders are refused, with the tensors at which
 * the host, which can decode, should feed the model.
 *
 *     y = f(IteratorGetNext(it):0)   =>   y = f(Placeholder)
 */
#include "base/mention.h"
#include "passes/control/flow.h"
#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/roles.h"

enum { USUAL_SAMPLE_RATE = 16000 };
enum feature_kind { SPARSE, DENSE, RAGGED };

struct example_parser {
    struct node *node;
    struct builder b;
    struct strmap *inputs;
    int counts[3]; /* by kind */
    bool is_single;
};

static const struct string *listed_string(const struct value *list, int index)
{
    const struct tensor *strings = list->type.value;

    return strings && strings->dtype == DT_STRING && index < strings->count
               ? &strings->strings[index]
               : NULL;
}

/* Returns a feature's key, which each parser op keeps elsewhere, or NULL if it is not constant. */
static const struct string *feature_key(const struct example_parser *p, enum feature_kind kind,
                                        int index)
{
    enum { FIRST_KEY_INPUT = 2 };
    const struct node *node = p->node;

    if (node->op == OP_ParseExampleV2)
        return listed_string(input(node, FIRST_KEY_INPUT + (int)kind), index);
    if (node->op == OP_ParseSingleExample) {
        const struct attr *keys = attr_get(node, kind == SPARSE ? "sparse_keys" : "dense_keys");

        return index < keys->count ? &keys->strings[index] : NULL;
    }
    index += FIRST_KEY_INPUT + (kind == DENSE ? p->counts[SPARSE] : 0);
    return index < node->input_count ? listed_string(input(node, index), 0) : NULL;
}

/* Adds a Placeholder named after the key, or after the parser's output if the key will not do. */
static struct value *add_input(struct example_parser *p, const struct string *key,
                               const struct value *parsed, const struct shape *shape)
{
    bool is_name =
        key && key->size > 0 && strlen(key->bytes) == key->size && is_utf8(key->bytes, key->size);
    const char *name =
        is_name && !strmap_get(p->inputs, key->bytes) ? key->bytes : value_name(parsed);
    struct node *node =
        node_new(p->b.graph, OP_Placeholder, name, NO_VALUES,
                 ATTRS(TYPE_ATTR("dtype", dtype_of(parsed)), SHAPE_ATTR("shape", *shape)));

    infer_node(node);
    strmap_put(p->inputs, node->name, node);
    return output(node, 0);
}

/* Replaces the feature's values, and returns the input that they come from. */
static struct value *add_list_input(struct example_parser *p, enum feature_kind kind, int index,
                                    struct value *values)
{
    struct shape shape =
        p->is_single ? SHAPE(UNKNOWN) : SHAPE(dim_of(input(p->node, 0), 0), UNKNOWN);
    struct value *lists = add_input(p, feature_key(p, kind, index), values, &shape);

    value_replace(values, emit_reshape(&p->b, lists, &SHAPE(UNKNOWN)));
    return lists;
}

static void cut_sparse(struct example_parser *p, int index)
{
    struct builder *b = &p->b;
    struct value *indices = output(p->node, index);
    struct value *values = output(p->node, p->counts[SPARSE] + index);
    struct value *dense_shape = output(p->node, 2 * p->counts[SPARSE] + index);
    struct value *lists = add_list_input(p, SPARSE, index, values);
    struct value *place = emit_count_to(b, emit1(b, OP_Size, lists));

    if (p->is_single) {
        place = emit_expand(b, place, 1);
    } else {
        struct value *width = emit_dim(b, lists, 1);

        place =
            emit(b, OP_Pack,
                 VALUES(emit2(b, OP_FloorDiv, place, width), emit2(b, OP_FloorMod, place, width)),
                 ATTRS(INT_ATTR("axis", 1)));
    }
    value_replace(indices, emit_cast(b, place, DT_INT64));
    value_replace(dense_shape, emit_cast(b, emit1(b, OP_Shape, lists), DT_INT64));
}

static void cut_ragged(struct example_parser *p, int index, struct value *values,
                       struct value *splits)
{
    struct builder *b = &p->b;
    struct value *lists = add_list_input(p, RAGGED, index, values);
    struct value *rows = p->is_single ? emit_int(b, 1) : emit_dim(b, lists, 0);
    struct value *starts = emit_mul(b, emit_count_to(b, emit_add_int(b, rows, 1)),
                                    emit_dim(b, lists, rank_of(lists) - 1));

    value_replace(splits, emit_cast(b, starts, dtype_of(splits)));
}

/*
 * Makes each feature of a tf.Example an input under its key. A feature of variable length takes a
 * dense [batch, count], from which the parser's sparse or ragged form is computed. `inputs` has the
 * main graph's Placeholders by name, and gains the new ones.
 */
static void cut_parser(struct node *parser, struct strmap *inputs)
{
    struct example_parser p = {
        .node = parser, .b = {parser->graph, parser->name}, .inputs = inputs};

    p.counts[SPARSE] = attr_get(parser, "sparse_types")->count;
    p.counts[DENSE] = attr_get(parser, "Tdense")->count;
    p.is_single = parser->op == OP_ParseSingleExample;
    if (parser->op == OP_ParseExampleV2) {
        p.counts[RAGGED] = MIN(attr_get(parser, "ragged_value_types")->count,
                               attr_get(parser, "ragged_split_types")->count);
        p.is_single = rank_of(input(parser, 0)) == 0;
    }

    int next = 3 * p.counts[SPARSE];

    for (int i = 0; i < p.counts[SPARSE]; i++)
        cut_sparse(&p, i);
    for (int i = 0; i < p.counts[DENSE]; i++, next++) {
        struct value *parsed = output(parser, next);

        value_replace(parsed, add_input(&p, feature_key(&p, DENSE, i), parsed, shape_of(parsed)));
    }
    for (int i = 0; i < p.counts[RAGGED]; i++, next++)
        cut_ragged(&p, i, output(parser, next), output(parser, next + p.counts[RAGGED]));
}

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

static void advise_cut(struct pass *pass, const struct node *first, const struct cut_search *s)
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
        diagnose_remedy(pass->diagnostics, "%s:\n  " THIS_COMMAND " %s%s", text_string(&advice),
                        option_is("inputs", "%s", text_string(&s->cuts)).text,
                        text_string(&s->settings));
    else
        diagnose_remedy(pass->diagnostics, "%s with " OPTION("inputs") ".", text_string(&advice));
    text_free(&advice);
}

static void report_decoders(struct pass *pass)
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
        advise_cut(pass, first, &search);
    free(search.depths);
    free(search.owners);
    strmap_free(&search.seen);
    vec_free(&search.pending);
    text_free(&search.cuts);
    text_free(&search.settings);
}

static void cut_reader(struct node *reader)
{
    for (int i = 0; i < reader->output_count; i++) {
        struct value *value = output(reader, i);

        if (value->uses && !dtype_is_handle(dtype_of(value)))
            cut_value(value, node_new(reader->graph, OP_Placeholder, value_name(value), NO_VALUES,
                                      ATTRS(TYPE_ATTR("dtype", dtype_of(value)),
                                            SHAPE_ATTR("shape", *shape_of(value)))));
    }
}

/* Skips a source inside a loop: it gives new data on each iteration, which one input cannot. */
static void list_sources(struct graph *graph, node_vec *sources)
{
    int *depths = flow_depths(graph);

    for_each_node (node, graph)
        if ((is_example_parser(node->op) || op_has(node->op, READS_DATASET)) &&
            depths[node->id] == 0 && !node->flaw)
            vec_push(sources, node);
    free(depths);
}

static void list_inputs(struct graph *graph, struct strmap *inputs)
{
    for (int i = 0; i < graph->args.count; i++)
        strmap_put(inputs, graph->arg_names.items[i], graph->args.items[i]);
    for_each_node (node, graph)
        if (node->op == OP_Placeholder)
            strmap_put(inputs, node->name, node);
}

bool cut_data_sources(struct pass *pass)
{
    struct graph *graph = pass->module->main;
    struct strmap inputs = {0};
    node_vec sources = {0};

    if (!graph_sort(graph, pass->err))
        return false;
    list_sources(graph, &sources);
    list_inputs(graph, &inputs);
    for (int i = 0; i < sources.count; i++) {
        if (is_example_parser(sources.items[i]->op))
            cut_parser(sources.items[i], &inputs);
        else
            cut_reader(sources.items[i]);
        node_move_waiters(sources.items[i], NULL);
    }
    strmap_free(&inputs);
    vec_free(&sources);
    graph_prune(graph);
    module_drop_unused_graphs(pass->module);
    if (!graph_sort(graph, pass->err))
        return false;
    report_decoders(pass);
    return true;
}
