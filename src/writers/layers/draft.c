#include "writers/layers/draft.h"

#include <ctype.h>

#include "formats/tfjs/node_names.h"

struct draft_node *draft_add(struct draft *draft, enum layer_class class,
                             const struct draft_port *inputs, int input_count)
{
    struct draft_layer *layer = arena_alloc(&draft->arena, 1, sizeof *layer);
    struct draft_node *node = arena_alloc(&draft->arena, 1, sizeof *node);

    layer->class = class;
    layer->config = cJSON_CreateObject();
    node->layer = layer;
    for (int i = 0; i < input_count; i++)
        vec_push(&node->inputs, inputs[i]);
    vec_push(&layer->nodes, node);
    vec_push(&draft->layers, layer);
    vec_push(&draft->nodes, node);
    return node;
}

static void layer_free(struct draft_layer *layer)
{
    for (int i = 0; i < layer->weights.count; i++)
        constant_release((struct constant *)layer->weights.items[i].constant);
    vec_free(&layer->weights);
    vec_free(&layer->nodes);
    cJSON_Delete(layer->config);
}

static struct draft_layer *earlier_twin(struct draft *draft, struct draft_layer *layer)
{
    if (!layer->first_weight)
        return NULL;

    struct draft_layer *twin =
        strmap_get_bytes(&draft->by_first_weight, &layer->first_weight, sizeof(void *));

    if (!twin)
        strmap_put_bytes(&draft->by_first_weight, &layer->first_weight, sizeof(void *), layer);
    /* TF.js cannot call one recurrent layer both with and without an initial state. */
    return twin && twin->class == layer->class &&
                   twin->time_distributions == layer->time_distributions &&
                   twin->nodes.items[0]->inputs.count == layer->nodes.items[0]->inputs.count &&
                   config_equal(twin->config, layer->config)
               ? twin
               : NULL;
}

void draft_share(struct draft *draft, int first)
{
    int kept = first;

    for (int i = first; i < draft->layers.count; i++) {
        struct draft_layer *layer = draft->layers.items[i], *twin = earlier_twin(draft, layer);

        if (twin) {
            layer->nodes.items[0]->layer = twin;
            vec_push(&twin->nodes, layer->nodes.items[0]);
            layer_free(layer);
        } else {
            draft->layers.items[kept++] = layer;
        }
    }
    draft->layers.count = kept;
}

static bool is_name_character(char c, bool is_first)
{
    return isalnum((unsigned char)c) || (!is_first && c && strchr("-._/", c));
}

bool draft_name_is_free(const struct draft *draft, const char *name)
{
    for (const char *at = name; *at; at++)
        if (!is_name_character(*at, at == name))
            return false;
    return name[0] && !strmap_get(&draft->by_name, name) && !is_inherited_key(name);
}

void draft_name(struct draft *draft, struct draft_layer *layer, const char *name)
{
    char *plain =
        arena_format(&draft->arena, "%s%s", is_name_character(name[0], true) ? "" : "layer", name);

    for (char *at = plain; *at; at++)
        *at = is_name_character(*at, false) ? *at : '_';
    layer->name = plain;
    for (int number = MAX((int)draft->by_name.count, 1); !draft_name_is_free(draft, layer->name);
         number++)
        layer->name = arena_format(&draft->arena, "%s_%d", plain, number);
    strmap_put(&draft->by_name, layer->name, layer);
}

static int compare_rounds(const void *a, const void *b)
{
    const struct draft_node *x = *(struct draft_node *const *)a,
                            *y = *(struct draft_node *const *)b;

    return x->round != y->round ? x->round - y->round : x->index - y->index;
}

/*
 * Numbers each layer's calls in the order in which TF.js makes them. It sweeps over the layers in
 * rounds, and makes each call whose inputs exist by then.
 */
static void number_nodes(struct draft *draft)
{
    for (int i = 0; i < draft->layers.count; i++)
        draft->layers.items[i]->position = i;
    for (int i = 0; i < draft->nodes.count; i++) {
        struct draft_node *node = draft->nodes.items[i];

        node->index = i;
        for (int k = 0; k < node->inputs.count; k++) {
            const struct draft_node *before = node->inputs.items[k].node;

            node->round =
                MAX(node->round, before->round + (before->layer->position > node->layer->position));
        }
    }
    for (int i = 0; i < draft->layers.count; i++) {
        const struct draft_layer *layer = draft->layers.items[i];

        qsort((void *)layer->nodes.items, (size_t)layer->nodes.count, sizeof(void *),
              compare_rounds);
        for (int k = 0; k < layer->nodes.count; k++)
            layer->nodes.items[k]->index = k;
    }
}

static bool is_chain(const struct draft *draft)
{
    for (int i = 1; i < draft->nodes.count; i++) {
        const port_vec *inputs = &draft->nodes.items[i]->inputs;

        if (inputs->count != 1 || inputs->items[0].node != draft->nodes.items[i - 1])
            return false;
    }
    return draft->nodes.count == draft->layers.count && draft->outputs.count == 1;
}

static cJSON *ports_json(const port_vec *ports, bool with_arguments)
{
    cJSON *list = cJSON_CreateArray();

    for (int i = 0; i < ports->count; i++) {
        cJSON *port = cJSON_CreateArray();

        cJSON_AddItemToArray(port, cJSON_CreateString(ports->items[i].node->layer->name));
        cJSON_AddItemToArray(port, cJSON_CreateNumber(ports->items[i].node->index));
        cJSON_AddItemToArray(port, cJSON_CreateNumber(ports->items[i].output));
        if (with_arguments)
            cJSON_AddItemToArray(port, cJSON_CreateObject());
        cJSON_AddItemToArray(list, port);
    }
    return list;
}

static cJSON *entry_json(const char *class_name, const char *name, cJSON *config)
{
    cJSON *entry = cJSON_CreateObject();

    cJSON_AddStringToObject(config, "name", name);
    cJSON_AddStringToObject(entry, "class_name", class_name);
    cJSON_AddItemToObject(entry, "config", config);
    return entry;
}

static cJSON *layer_json(const struct draft_layer *layer, bool with_nodes)
{
    cJSON *entry = entry_json(layer_types[layer->class].class_name, layer->name,
                              cJSON_Duplicate(layer->config, true));

    for (int i = 0; i < layer->time_distributions; i++) {
        cJSON *config = cJSON_CreateObject();

        cJSON_AddItemToObject(config, "layer", entry);
        entry = entry_json("TimeDistributed", layer->name, config);
    }
    if (with_nodes) {
        cJSON *nodes = cJSON_AddArrayToObject(entry, "inbound_nodes");

        cJSON_AddStringToObject(entry, "name", layer->name);
        for (int i = 0; i < layer->nodes.count; i++)
            if (layer->nodes.items[i]->inputs.count > 0)
                cJSON_AddItemToArray(nodes, ports_json(&layer->nodes.items[i]->inputs, true));
    }
    return entry;
}

cJSON *draft_topology(struct draft *draft, const char *name, bool wants_sequential)
{
    bool is_sequential = wants_sequential && is_chain(draft);
    cJSON *config = cJSON_CreateObject(), *layers = cJSON_AddArrayToObject(config, "layers");

    number_nodes(draft);
    for (int i = 0; i < draft->layers.count; i++)
        cJSON_AddItemToArray(layers, layer_json(draft->layers.items[i], !is_sequential));
    if (!is_sequential) {
        cJSON_AddItemToObject(config, "input_layers", ports_json(&draft->inputs, false));
        cJSON_AddItemToObject(config, "output_layers", ports_json(&draft->outputs, false));
    }
    /* The name must be valid too: it names tensors if the model is nested in another. */
    return entry_json(is_sequential ? "Sequential" : "Model",
                      draft_name_is_free(draft, name) ? name : "model", config);
}

void draft_free(struct draft *draft)
{
    for (int i = 0; i < draft->layers.count; i++)
        layer_free(draft->layers.items[i]);
    for (int i = 0; i < draft->nodes.count; i++)
        vec_free(&draft->nodes.items[i]->inputs);
    vec_free(&draft->layers);
    vec_free(&draft->nodes);
    vec_free(&draft->inputs);
    vec_free(&draft->outputs);
    strmap_free(&draft->by_name);
    strmap_free(&draft->by_first_weight);
    arena_free(&draft->arena);
}
