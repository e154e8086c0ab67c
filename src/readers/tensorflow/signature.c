/* A SavedModel's tags and signatures. */
#include <ctype.h>

#include "base/mention.h"
#include "formats/protobuf/tensor_proto.h"
#include "ir/build/build.h"
#include "readers/tensorflow/meta_graph.h"

/* One tensor of a signature. A sparse or ragged one has several. */
struct endpoint {
    const char *key, *tensor;
    enum dtype dtype;
    const Tf__Shape *shape; /* NULL if the signature does not say */
};

typedef VEC(struct endpoint) port_vec;

/* As in any protobuf map, the last entry of a key wins. */
const Tf__Signature *signature_named(const Tf__MetaGraph *graph, const char *key)
{
    const Tf__Signature *found = NULL;

    for (size_t i = 0; i < graph->n_signature_def; i++)
        if (graph->signature_def[i]->value && streq(graph->signature_def[i]->key, key))
            found = graph->signature_def[i]->value;
    return found;
}

const Tf__Collection *collection_named(const Tf__MetaGraph *graph, const char *key)
{
    for (size_t i = 0; i < graph->n_collection_def; i++)
        if (streq(graph->collection_def[i]->key, key))
            return graph->collection_def[i]->value;
    return NULL;
}

/* Compares bytewise, except that numbers compare by value: output_2 precedes output_10. */
static int compare_names(const void *first, const void *second)
{
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;

    for (bool in_number = false; *a && *b; a++, b++) {
        size_t a_digits = in_number ? 0 : strspn(a, "0123456789");
        size_t b_digits = in_number ? 0 : strspn(b, "0123456789");

        if (a_digits > 0 && b_digits > 0 && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b)
            break;
        in_number = isdigit((unsigned char)*a);
    }
    return (unsigned char)*a - (unsigned char)*b;
}

/* Each item must have its name as its first member. */
static void sort_by_name(void *items, int count, size_t size)
{
    if (count > 0)
        qsort(items, (size_t)count, size, compare_names);
}

static const char *join(struct arena *arena, const name_vec *names, const char *separator)
{
    struct text text = {0};

    for (int i = 0; i < names->count; i++)
        text_addf(&text, "%s%s", i > 0 ? separator : "", names->items[i]);

    const char *joined = arena_strdup(arena, text_string(&text));

    text_free(&text);
    return joined;
}

/* Returns the tags sorted and joined by commas, and frees the vector. */
static const char *spell_tags(struct arena *arena, name_vec *tags)
{
    sort_by_name(tags->items, tags->count, sizeof *tags->items);

    const char *spelling = join(arena, tags, ",");

    vec_free(tags);
    return spelling;
}

static const char *tags_of(struct arena *arena, const Tf__MetaGraph *graph)
{
    name_vec tags = {0};

    for (size_t i = 0; graph->meta_info_def && i < graph->meta_info_def->n_tags; i++)
        vec_push(&tags, graph->meta_info_def->tags[i]);
    return spell_tags(arena, &tags);
}

static const char *tags_asked_for(struct arena *arena, const char *typed)
{
    char *rest = NULL;
    name_vec tags = {0};

    for (char *tag = strtok_r(arena_strdup(arena, typed), ", ", &rest); tag;
         tag = strtok_r(NULL, ", ", &rest))
        vec_push(&tags, tag);
    return spell_tags(arena, &tags);
}

static int position(const name_vec *names, const char *name)
{
    for (int i = 0; i < names->count; i++)
        if (streq(names->items[i], name))
            return i;
    return UNKNOWN;
}

/* Returns the index of `wanted`, else of the usual name, TF Hub's or the only one; or UNKNOWN. */
static int choose_name(const struct meta_graph *meta, const name_vec *names, const char *wanted,
                       const char *usual, const char *of_hub)
{
    if (wanted || position(names, usual) != UNKNOWN)
        return position(names, wanted ? wanted : usual);
    if (position(names, of_hub) != UNKNOWN)
        return position(names, of_hub);
    return names->count == 1 || (names->count > 1 && meta->options->takes_any_signature) ? 0
                                                                                         : UNKNOWN;
}

bool choose_tags(struct meta_graph *meta, const Tf__SavedModel *model, int *index)
{
    struct arena *arena = &meta->def.module->arena;
    const char *wanted = meta->options->tags ? tags_asked_for(arena, meta->options->tags) : NULL;
    name_vec sets = {0};

    if (model->n_meta_graphs == 0)
        return bad_input(meta->err, "the SavedModel holds no graph; the file may be truncated");
    for (size_t i = 0; i < model->n_meta_graphs; i++)
        vec_push(&sets, tags_of(arena, model->meta_graphs[i]));
    *index = choose_name(meta, &sets, wanted, "serve", "");
    if (*index != UNKNOWN) {
        meta->info->tags = sets.items[*index];
    } else {
        error_set(meta->err, CAUSE_USAGE, "no graph has the tags \"%s\"",
                  wanted ? wanted : "serve");
        set_remedy(meta->err, "Choose one of these with " OPTION("tags") ": \"%s\"",
                   join(arena, &sets, "\", \""));
    }
    vec_free(&sets);
    return *index != UNKNOWN;
}

static bool report_no_signature(struct meta_graph *meta)
{
    const name_vec *keys = &meta->info->signatures;
    const char *wanted = meta->options->signature;

    if (keys->count == 0) {
        error_set(meta->err, CAUSE_UNSUPPORTED,
                  "the SavedModel has no signatures, so it does not say what to compute");
        return with_remedy(meta->err, EXPORT_WITH_SIGNATURE);
    }
    error_set(meta->err, CAUSE_USAGE, "there is no signature named %s",
              wanted ? wanted : "serving_default");
    return with_remedy(meta->err, "Choose one of these with " OPTION("signature") ": %s",
                       join(&meta->messages.arena, keys, ", "));
}

static void list_signatures(struct meta_graph *meta)
{
    name_vec *keys = &meta->info->signatures;

    for (size_t i = 0; i < meta->message->n_signature_def; i++) {
        const Tf__SignatureEntry *entry = meta->message->signature_def[i];

        if (entry->value && !starts_with(entry->key, "__saved_model_"))
            vec_push(keys, arena_strdup(&meta->def.module->arena, entry->key));
    }
    sort_by_name(keys->items, keys->count, sizeof *keys->items);
}

static void add_ports(struct arena *arena, const char *key, const Tf__TensorInfo *info,
                      port_vec *ports)
{
    enum dtype dtype = dtype_from_number(info->dtype);
    const Tf__TensorInfo__Sparse *sparse = info->coo_sparse;
    const Tf__TensorInfo__Composite *composite = info->composite_tensor;

    if (sparse) {
        vec_push(ports, (struct endpoint){arena_format(arena, "%s/indices", key),
                                          sparse->indices_tensor_name, DT_INT64, NULL});
        vec_push(ports, (struct endpoint){arena_format(arena, "%s/values", key),
                                          sparse->values_tensor_name, dtype, NULL});
        vec_push(ports, (struct endpoint){arena_format(arena, "%s/dense_shape", key),
                                          sparse->dense_shape_tensor_name, DT_INT64, NULL});
    } else if (!composite) {
        vec_push(ports, (struct endpoint){key, info->name, dtype, info->tensor_shape});
    }
    for (size_t i = 0; composite && i < composite->n_components; i++) {
        const Tf__TensorInfo__Component *part = composite->components[i];

        vec_push(ports, (struct endpoint){arena_format(arena, "%s/%zu", key, i), part->name,
                                          dtype_from_number(part->dtype), part->tensor_shape});
    }
}

static struct value *tensor_of(struct meta_graph *meta, const struct endpoint *port)
{
    struct value *value = graph_def_value(&meta->def, port->tensor);

    if (!value)
        error_set(meta->err, CAUSE_INPUT,
                  "the signature's %s is the tensor \"%s\", which is missing from the graph",
                  port->key, port->tensor);
    return value;
}

/* Reads a tensor's type from the graph, since the oldest signatures give only its name. */
static bool type_in_graph(struct meta_graph *meta, const struct endpoint *port, struct value *value,
                          struct type *type)
{
    struct node *node = value->def;

    if (node->op == OP_Placeholder)
        infer_node(node);
    else if (port->dtype == DT_UNKNOWN && dtype_of(value) == DT_UNKNOWN &&
             meta->def.module->graphs.count == 1 && !infer_graph(node->graph, meta->err))
        return false;
    *type = (struct type){.dtype = dtype_of(value), .shape = *shape_of(value)};
    return true;
}

static bool add_input(struct meta_graph *meta, const struct endpoint *port)
{
    struct value *value = tensor_of(meta, port);
    struct shape declared = UNKNOWN_SHAPE;
    struct type type;

    if (!value || !type_in_graph(meta, port, value, &type))
        return false;
    if (port->shape && !shape_from_message(port->shape, &declared, meta->err))
        return with_context(meta->err, "%s", port->key);
    if (shape_compatible(&type.shape, &declared))
        shape_merge(&type.shape, &declared);
    if (type.dtype == DT_UNKNOWN || (value->def->op != OP_Placeholder && port->dtype != DT_UNKNOWN))
        type.dtype = port->dtype;
    if (type.dtype == DT_UNKNOWN)
        return bad_input(meta->err, "the signature does not give the type of its input %s",
                         port->key);

    struct value *arg = graph_add_arg(value->def->graph, port->key, type.dtype, &type.shape);

    node_set_name(arg->def, value_name(value));
    value_replace(value, arg);
    if (value->def->output_count == 1)
        node_move_waiters(value->def, arg->def);
    /* Renaming the old node lets the tensor's own name find the argument too. */
    if (value->index == 0)
        node_set_name(value->def, arena_format(&meta->messages.arena, "%s" GENERATED_MARK "fed",
                                               value->def->name));
    return true;
}

static bool add_output(struct meta_graph *meta, const struct endpoint *port)
{
    struct value *value = tensor_of(meta, port);

    if (value)
        graph_add_result(value->def->graph, port->key, value);
    return value != NULL;
}

/* A file lists a map's entries in any order, so they are sorted. */
static bool add_entries(struct meta_graph *meta, Tf__TensorInfoEntry *const *entries, size_t count,
                        bool (*add)(struct meta_graph *meta, const struct endpoint *port))
{
    port_vec ports = {0};
    bool ok = true;

    for (size_t i = 0; i < count; i++)
        if (entries[i]->value)
            add_ports(&meta->messages.arena, entries[i]->key, entries[i]->value, &ports);
    sort_by_name(ports.items, ports.count, sizeof *ports.items);
    for (int i = 0; ok && i < ports.count; i++) {
        const char *key = ports.items[i].key;

        if (!key[0] || (i > 0 && streq(key, ports.items[i - 1].key)))
            ok = bad_input(meta->err, "the signature has an empty or duplicate key \"%s\"", key);
        else
            ok = add(meta, &ports.items[i]);
    }
    vec_free(&ports);
    return ok;
}

bool bind_signature(struct meta_graph *meta)
{
    struct model_info *info = meta->info;
    const char *wanted = meta->options->signature;
    bool is_tf2 = meta->object_bytes.data != NULL;

    list_signatures(meta);

    bool uses_method = is_tf2 && info->signatures.count == 0;

    if (uses_method)
        list_methods(meta, &info->signatures);

    int chosen = choose_name(meta, &info->signatures, wanted,
                             uses_method ? CALL_METHOD : "serving_default", "default");

    /* The user may name the tensors instead. A TF1 graph holds them even without a signature. */
    if (chosen == UNKNOWN && !wanted &&
        (meta->options->keep_all_nodes || (info->signatures.count == 0 && !is_tf2)))
        return true;
    if (chosen == UNKNOWN)
        return report_no_signature(meta);
    info->signature = info->signatures.items[chosen];
    meta->def.module->has_signature = true;
    if (uses_method)
        return bind_method(meta, info->signature);

    const Tf__Signature *signature = signature_named(meta->message, info->signature);

    /* Outputs first, so that one that is also an input follows it to the argument. */
    return add_entries(meta, signature->outputs, signature->n_outputs, add_output) &&
           add_entries(meta, signature->inputs, signature->n_inputs, add_input);
}

static const struct node *find_optimizer(const struct module *module)
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (node->op == OP_Unknown && strstr(node->op_name, "Apply"))
                return node;
    return NULL;
}

void warn_of_training_signature(struct meta_graph *meta)
{
    const struct model_info *info = meta->info;
    const struct node *optimizer = find_optimizer(meta->def.module);
    name_vec others = {0};

    if (!optimizer)
        return;
    for (int i = 0; i < info->signatures.count; i++)
        if (info->signatures.items[i] != info->signature)
            vec_push(&others, info->signatures.items[i]);
    add_warning(meta->options->diagnostics, NULL,
                "the signature %s trains: it updates variables with %s", info->signature,
                optimizer->op_name);
    if (others.count > 0)
        diagnose_remedy(meta->options->diagnostics,
                        "Choose one of the other signatures with " OPTION("signature") ": %s",
                        join(&meta->messages.arena, &others, ", "));
    vec_free(&others);
}
