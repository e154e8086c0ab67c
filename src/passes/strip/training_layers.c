/*
 * Removes the Keras layers that act only in training, from a model that was traced with them on.
 * model.export() does that, since augmentation layers default to training=True. Keras 3 hands that
 * value on to the layers after them, such as batch normalization.
 *
 *     conv(random_flip_1/SelectV2(..., x))   =>   conv(x)
 */
#include <ctype.h>

#include "base/mention.h"
#include "base/path.h"
#include "ir/calls.h"
#include "ir/frames.h"
#include "passes/passes.h"
#include "passes/prepare.h"
#include "passes/prepare/inline.h"
#include "passes/strip/batch_statistics.h"
#include "passes/strip/generators.h"
#include "passes/strip/layer_scope.h"

#define KEEP_REMEDY                                                                                \
    "If the model is random on purpose, pass " OPTION_IS("disable-pass",                           \
                                                         "strip-training-layers") "."

enum { MOST_CHANNELS = 4 };

enum layer_kind {
    OTHER_LAYER,
    NOISE,
    AUGMENTATION,
    STRETCH, /* augmentation that changes the image's size */
    CROP,
    LOOKS_LIKE_AUGMENTATION, /* but has a name of the user's own */
};

/* The names that Keras gives such layers. Dropout is known by its arithmetic: see dropout.c. */
static const char *const default_names[] = {
    [NOISE] = "gaussian_noise gaussian_dropout alpha_dropout",
    [AUGMENTATION] = "aug_mix cut_mix mix_up rand_augment solarization random_brightness "
                     "random_color_degeneration random_color_jitter random_contrast "
                     "random_elastic_transform random_erasing random_flip random_gaussian_blur "
                     "random_grayscale random_hue random_invert random_perspective "
                     "random_posterization random_rotation random_saturation random_sharpness "
                     "random_shear random_translation random_zoom",
    [STRETCH] = "random_height random_width",
    [CROP] = "random_crop",
};

struct stripper {
    struct pass *pass;
    bool takes_crops;    /* in the second round, once the layers after them are gone */
    struct text removed; /* the layers' names */
    bool has_augmented;
    struct scope_index index;
    struct strmap seen;          /* scopes, by name */
    struct strmap after_weights; /* the values that depend on a trained weight */
    struct arena arena;
};

/* Ignores the numbers that Keras and TensorFlow append to keep names unique. */
static enum layer_kind kind_by_name(struct arena *arena, const char *scope)
{
    char *name = arena_strdup(arena, path_base(scope));
    size_t length = strlen(name);

    while (length > 0 && (isdigit((unsigned char)name[length - 1]) || name[length - 1] == '_'))
        name[--length] = '\0';
    for (size_t kind = NOISE; length > 0 && kind < COUNT_OF(default_names); kind++)
        if (is_one_of(name, default_names[kind]))
            return (enum layer_kind)kind;
    return OTHER_LAYER;
}

static bool takes_generator(const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (is_generator_state(input(node, i)->def))
            return true;
    return false;
}

/* Returns the If by which Keras 2's RandomCrop picks between training and inference, or NULL. */
static struct node *crop_switch(const struct layer_scope *scope)
{
    for (int i = 0; i < scope->nodes.count; i++) {
        struct node *node = scope->nodes.items[i];

        if (node->op == OP_If && takes_generator(node) && made_by(input(node, 0), OP_All))
            return node;
    }
    return NULL;
}

static bool is_image(const struct value *value)
{
    int64_t first = dim_of(value, 1), last = dim_of(value, -1);

    return rank_of(value) == 4 &&
           ((last > 0 && last <= MOST_CHANNELS) || (first > 0 && first <= MOST_CHANNELS));
}

/* Whether a draw gives a few settings for each image, rather than noise for each pixel. */
static bool draws_settings(const struct node *draw)
{
    int64_t rank = draw->input_count > 0 ? dim_of(input(draw, 0), 0) : UNKNOWN;

    return rank != UNKNOWN && (rank <= 2 || element_of(input(draw, 0), 2) == 1);
}

/* Whether the layer changes images by random settings, before any weights have been applied. */
static bool looks_like_augmentation(const struct stripper *s, const struct layer_scope *scope)
{
    const struct node *crop = crop_switch(scope);
    bool has_generator = false, has_settings = false;

    for (int i = 0; i < scope->outputs.count; i++) {
        const struct scope_output *out = &scope->outputs.items[i];

        if (!out->source || !is_image(out->source) ||
            value_map_get(&s->after_weights, out->source) ||
            (rank_of(out->value) != UNKNOWN && rank_of(out->value) != 4))
            return false;
    }
    for (int i = 0; i < scope->nodes.count; i++) {
        const struct node *node = scope->nodes.items[i];

        has_generator = has_generator || takes_generator(node);
        has_settings = has_settings || (is_draw(node) && draws_settings(node)) || node == crop;
    }
    return scope->outputs.count > 0 && has_generator && has_settings;
}

static bool can_bypass(const struct layer_scope *scope, enum layer_kind kind)
{
    for (int i = 0; i < scope->nodes.count; i++)
        if (scope->nodes.items[i]->op == OP_AssignVariableOp &&
            !takes_generator(scope->nodes.items[i]))
            return false;
    for (int i = 0; i < scope->outputs.count; i++) {
        const struct scope_output *out = &scope->outputs.items[i];

        if (!out->source || dtype_is_handle(dtype_of(out->source)) ||
            (kind != STRETCH && kind != CROP &&
             !shape_compatible(shape_of(out->source), shape_of(out->value))))
            return false;
    }
    return scope->outputs.count > 0;
}

/* At inference, a layer only casts its input to the dtype that it computes in. */
static void bypass(const struct layer_scope *scope)
{
    for (int i = 0; i < scope->outputs.count; i++) {
        const struct scope_output *out = &scope->outputs.items[i];
        struct builder b = {out->value->def->graph, scope->name};

        value_replace(out->value, dtype_of(out->value) == DT_UNKNOWN
                                      ? out->source
                                      : emit_cast(&b, out->source, dtype_of(out->value)));
    }
    for (int i = 0; i < scope->nodes.count; i++)
        node_move_waiters(scope->nodes.items[i], NULL);
}

/* Whether the nodes that take the image can do with any size, up to where they pool it away. */
static bool may_change_size(struct value *image)
{
    bool *seen = xcalloc((size_t)image->def->graph->id_limit, sizeof *seen);
    value_vec pending = {0};
    bool may = true;

    vec_push(&pending, image);
    while (may && pending.count > 0) {
        const struct value *value = vec_pop(&pending);

        for_each_use (use, value) {
            const struct node *user = use->user;

            if (seen[user->id] || user->op == OP_Results || op_has(user->op, REDUCES))
                continue;
            seen[user->id] = true;
            may = may && (op_has(user->op, ELEMENTWISE | FORWARDS | DEPTHWISE_CONV | PADS) ||
                          op_among(user->op, OP_Conv2D, OP_BiasAdd, OP_MaxPool, OP_AvgPool));
            for (int i = 0; i < user->output_count; i++)
                vec_push(&pending, output(user, i));
        }
    }
    vec_free(&pending);
    free(seen);
    return may;
}

static void take_else_branch(struct node *node)
{
    value_vec inputs = {0}, results = {0};

    node_list_inputs(node, &inputs);
    inline_function(node->graph, node_branch(node, 1), node->name,
                    (struct values){inputs.items + 1, inputs.count - 1}, NULL, &results, NULL);
    for (int i = 0; i < results.count; i++)
        value_replace(output(node, i), results.items[i]);
    node_move_waiters(node, NULL);
    vec_free(&inputs);
    vec_free(&results);
}

/* Keras 2's RandomCrop holds its inference in a branch. Keras 3's passes the image on whole. */
static bool undo_crop(const struct layer_scope *scope)
{
    if (crop_switch(scope)) {
        take_else_branch(crop_switch(scope));
        return true;
    }
    if (!can_bypass(scope, CROP) || scope->outputs.count > 1 ||
        !may_change_size(scope->outputs.items[0].value))
        return false;
    bypass(scope);
    return true;
}

static void refuse(struct pass *pass, const char *place, const char *problem)
{
    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, place, "%s", problem);
    diagnose_remedy(pass->diagnostics, INFERENCE_REMEDY "\n" KEEP_REMEDY);
}

static bool remove_layer(const struct layer_scope *scope, enum layer_kind kind)
{
    if (kind == CROP)
        return undo_crop(scope);
    if (!can_bypass(scope, kind))
        return false;
    bypass(scope);
    return true;
}

static void strip_layer(struct stripper *s, const struct layer_scope *scope, enum layer_kind kind)
{
    if (!remove_layer(scope, kind)) {
        if (kind != NOISE)
            refuse(s->pass, scope->name,
                   "this layer changes images at random, as in training, and tf2js cannot tell "
                   "what it does at inference");
        return;
    }
    pass_count_removed(s->pass, kind == NOISE ? "noise layers" : "augmentation layers", 1);
    s->has_augmented = s->has_augmented || kind != NOISE;
    if (kind != LOOKS_LIKE_AUGMENTATION) {
        text_add_item(&s->removed, path_base(scope->name));
        return;
    }
    add_warning(s->pass->diagnostics, scope->name,
                "this layer changes the input images at random, so it is taken for augmentation "
                "and removed");
    diagnose_remedy(s->pass->diagnostics, KEEP_REMEDY);
}

/* Returns whether the scope is a layer that this pass deals with. */
static bool visit_scope(struct stripper *s, const char *name, bool has_generator)
{
    enum layer_kind kind = kind_by_name(&s->arena, name);
    struct layer_scope scope;

    if (kind != NOISE && !has_generator)
        return false;
    layer_scope_find(&scope, &s->index, name);
    if (kind == OTHER_LAYER && looks_like_augmentation(s, &scope))
        kind = crop_switch(&scope) ? CROP : LOOKS_LIKE_AUGMENTATION;
    if (kind != OTHER_LAYER && (kind == CROP) == s->takes_crops)
        strip_layer(s, &scope, kind);
    layer_scope_free(&scope);
    return kind != OTHER_LAYER;
}

/* Returns the scope around a node's or a scope's name, or NULL. */
static char *outer_scope(struct arena *arena, const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? arena_strndup(arena, name, (size_t)(slash - name)) : NULL;
}

/*
 * Keras 3 advances a generator right in the layer's scope. Keras 2 does so one scope further in, as
 * in "random_flip/stateful_uniform/RngReadAndSkip", which is also where draws lie.
 */
static void visit_layer_of(struct stripper *s, const struct node *node)
{
    bool has_generator = takes_generator(node);
    char *name = outer_scope(&s->arena, node->name);

    if (name && (node->op == OP_Unknown || is_draw(node)))
        name = outer_scope(&s->arena, name);
    if (name && !strmap_get(&s->seen, name) &&
        (visit_scope(s, name, has_generator) || has_generator))
        strmap_put(&s->seen, name, name);
}

/* Preparing has made an Identity of each read of a variable that nothing writes. */
static void mark_after_weights(struct stripper *s, const struct graph *graph)
{
    for_each_node (node, graph) {
        bool follows =
            node->op == OP_Identity && starts_with(path_base(node->name), "ReadVariableOp");

        for (int i = 0; i < node->input_count; i++)
            follows = follows || value_map_get(&s->after_weights, input(node, i));
        for (int i = 0; follows && i < node->output_count; i++)
            value_map_put(&s->after_weights, output(node, i), node);
    }
}

static bool strip_round(struct stripper *s, bool takes_crops)
{
    struct graph *graph = s->pass->module->main;

    s->takes_crops = takes_crops;
    scope_index_build(&s->index, graph);
    mark_after_weights(s, graph);
    for_each_node (node, graph)
        if (is_draw(node) || takes_generator(node))
            visit_layer_of(s, node);
    scope_index_free(&s->index);
    strmap_free(&s->seen);
    strmap_free(&s->after_weights);
    return tidy_module(s->pass->module, s->pass->err);
}

/* With training=True handed on, a layer of the user's own may draw only because of that. */
static void refuse_other_draws(struct pass *pass)
{
    for_each_module_node (node, pass->module) {
        const struct node *read = is_draw(node) ? generator_behind(node) : NULL;

        if (read && read->op == OP_ReadVariableOp) {
            refuse(pass, node->name,
                   "the model was exported in training mode, and tf2js cannot tell whether it "
                   "also draws these random numbers at inference");
            return;
        }
    }
}

static void finish(struct stripper *s)
{
    struct pass *pass = s->pass;
    int statistics = s->has_augmented ? use_moving_averages(pass->module->main) : 0;

    pass_count_removed(pass, "batch means and variances", statistics);
    if (s->removed.size > 0) {
        add_warning(pass->diagnostics, NULL,
                    "the model was exported in training mode, so these layers are removed, as with "
                    "training=False: %s",
                    text_string(&s->removed));
        diagnose_remedy(pass->diagnostics, KEEP_REMEDY);
    }
    if (statistics > 0)
        add_warning(pass->diagnostics, NULL,
                    "batch normalization was exported in training mode too, and now uses its "
                    "moving averages");
    if (s->has_augmented && pass->diagnostics->totals[SEVERITY_ERROR] == 0)
        refuse_other_draws(pass);
}

static bool has_draws(const struct graph *graph)
{
    for_each_node (node, graph)
        if (is_draw(node))
            return true;
    return false;
}

bool strip_training_layers(struct pass *pass)
{
    struct module *module = pass->module;
    struct stripper s = {.pass = pass};
    bool is_seeded = has_generators(module);

    /* In TensorFlow 1's flat form, a draw may lie on a branch that is never taken. */
    if ((!is_seeded && !has_draws(module->main)) || graph_has_flat_control_flow(module->main))
        return true;

    /* Seeded dropout must go before its generator does, or it would be taken for sampling. */
    bool ok = strip_round(&s, false) &&
              (!is_seeded || pass_is_disabled(pass, "strip-dropout") ||
               (strip_dropout(pass) && tidy_module(module, pass->err))) &&
              (!is_seeded || strip_round(&s, true));

    if (ok)
        finish(&s);
    pass->bypassed_layers = s.has_augmented || s.removed.size > 0;
    text_free(&s.removed);
    arena_free(&s.arena);
    return ok;
}
