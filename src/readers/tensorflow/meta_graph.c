#include "readers/tensorflow/meta_graph.h"

/* Of entries with one key the last counts. */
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
