/* TF.js names a weight after the scopes that are open when it builds the layer. */
#include "readers/keras/weights.h"

static const char *tfjs_scope(struct arena *arena, const struct layer *layer, int child,
                              const char *scope)
{
    const char *name = layer->children[child].name;

    if (layer_is_model(layer))
        return name;
    if (layer_is(layer, "Bidirectional"))
        return arena_format(arena, "%s/%s_%s", scope, child == 0 ? "forward" : "backward", name);
    if (layer_is(layer, "StackedRNNCells"))
        return arena_format(arena, "%s/RNNCell_%d", scope, child);
    return scope;
}

static bool bind_scope(struct keras_model *model, const struct strmap *weights, struct layer *layer,
                       const char *scope, struct diagnostic *err)
{
    for (int i = 0; i < layer->weight_count; i++) {
        const char *own = layer->weights[i].name, *slash = strrchr(own, '/');
        const char *name = arena_format(&model->arena, "%s/%s", scope, slash ? slash + 1 : own);
        struct constant *constant = strmap_get(weights, name);

        if (!constant)
            return bad_input(err, "%s: TF.js needs the weight %s, which the manifest lacks",
                             layer->name, name);
        bind_weight(model, &layer->weights[i], constant);
    }
    for (int i = 0; i < layer->child_count; i++)
        if (!bind_scope(model, weights, &layer->children[i],
                        tfjs_scope(&model->arena, layer, i, scope), err))
            return false;
    return true;
}

bool bind_tfjs_weights(struct keras_model *model, const struct strmap *weights,
                       struct diagnostic *err)
{
    return bind_scope(model, weights, &model->root, "", err);
}
