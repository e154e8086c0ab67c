#include "readers/aliases.h"

#include "ops/core/infer.h"

static struct value *add_identity(struct value *value, const char *name)
{
    struct node *node = node_new(value->def->graph, OP_Identity, name, VALUES(value), NO_ATTRS);

    infer_node(node);
    return output(node, 0);
}

/* Maps each name to its place in the list. */
static void index_names(const name_vec *names, struct strmap *places)
{
    for (int i = 0; i < names->count; i++)
        strmap_put(places, names->items[i], (void *)&names->items[i]);
}

static void alias_argument(struct value *argument, const char *alias)
{
    struct value *copy = add_identity(argument, alias);

    value_replace(argument, copy);
    node_set_input(copy->def, 0, argument);
}

void add_aliases(struct graph *graph, const alias_vec *aliases)
{
    struct strmap taken = {0}, arguments = {0}, results = {0};

    if (aliases->count == 0)
        return;
    index_names(&graph->arg_names, &arguments);
    index_names(&graph->result_names, &results);
    for_each_node (node, graph)
        strmap_put(&taken, node->name, node);
    for (int i = 0; i < aliases->count; i++) {
        const struct alias *alias = &aliases->items[i];
        const char **name = strmap_get(alias->is_output ? &results : &arguments, alias->name);

        if (!name || strmap_get(&arguments, alias->alias) || strmap_get(&results, alias->alias) ||
            strmap_put(&taken, alias->alias, graph))
            continue;
        if (alias->is_output) {
            int index = (int)(name - graph->result_names.items);

            node_set_input(graph->sink, index,
                           add_identity(graph_result(graph, index), alias->alias));
        } else {
            alias_argument(output(graph->args.items[name - graph->arg_names.items], 0),
                           alias->alias);
        }
    }
    strmap_free(&taken);
    strmap_free(&arguments);
    strmap_free(&results);
}
