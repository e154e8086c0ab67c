/* The steps that all translators share. */
#include "writers/layers/translation.h"

#include <math.h>

#include "base/mention.h"

void warn_once(struct translation *t, const char *message)
{
    if (!strmap_put(&t->warned, message, t))
        add_warning(t->options->diagnostics, t->call->name, "%s", message);
}

static void exclude_backend(struct translation *t, int backend, const char *what, const char *why)
{
    const struct layers_options *options = t->options;
    const char *message = arena_format(&t->draft.arena, "%s on %s: %s", what,
                                       options->target->backend_names[backend], why);

    t->backends &= ~(1U << backend);
    if (strmap_put(&t->warned, message, t))
        return;
    diagnose(options->diagnostics,
             options->required & 1U << backend ? SEVERITY_ERROR : SEVERITY_WARNING,
             CAUSE_UNSUPPORTED, t->call->name, "%s", message);
    diagnose_remedy(options->diagnostics,
                    "For that back end, convert with " OPTION_IS("to", "graph") ".");
}

const struct layer_tensor *original_tensor(const struct layer_tensor *tensor)
{
    return tensor->source ? tensor->source : tensor;
}

struct draft_port port_of(const struct translation *t, const struct layer_tensor *tensor)
{
    return t->ports[original_tensor(tensor)->id];
}

static struct draft_layer *append_node(struct translation *t, enum layer_class class,
                                       const struct draft_port *inputs, int count)
{
    struct draft_node *node = draft_add(&t->draft, class, inputs, count);

    node->origin = t->call;
    t->x = (struct draft_port){node, 0};
    return node->layer;
}

cJSON *append_layer(struct translation *t, enum layer_class class)
{
    struct draft_layer *layer = append_node(t, class, &t->x, 1);

    layer->time_distributions = t->call->time_distributions;
    return layer->config;
}

cJSON *append_joining(struct translation *t, enum layer_class class,
                      const struct draft_port *inputs, int count)
{
    struct draft_port *distinct =
        arena_copy(&t->draft.arena, inputs, (size_t)count, sizeof *inputs);
    struct strmap seen = {0};

    /* TF.js frees a tensor too early if one layer takes it twice. */
    for (int i = 0; i < count; i++) {
        intptr_t *key =
            arena_copy(&t->draft.arena, (intptr_t[]){(intptr_t)inputs[i].node, inputs[i].output}, 2,
                       sizeof *key);

        if (strmap_put_bytes(&seen, key, 2 * sizeof *key, t)) {
            t->x = inputs[i];
            translate_identity(t);
            distinct[i] = t->x;
        }
    }
    strmap_free(&seen);
    return append_node(t, class, distinct, count)->config;
}

cJSON *append_on_inputs(struct translation *t, enum layer_class class)
{
    const layer_tensor_vec *inputs = &t->call->inputs;
    struct draft_port *ports = arena_alloc(&t->draft.arena, (size_t)inputs->count, sizeof *ports);

    for (int i = 0; i < inputs->count; i++)
        ports[i] = port_of(t, inputs->items[i]);
    return append_joining(t, class, ports, inputs->count);
}

cJSON *ints_json(const int64_t *ints, int count)
{
    cJSON *list = cJSON_CreateArray();

    for (int i = 0; i < count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateNumber((double)ints[i]));
    return list;
}

void append_reshape(struct translation *t, const struct shape *shape)
{
    int open = 0;

    for (int axis = 1; axis < shape->rank; axis++)
        open += shape->dims[axis] == UNKNOWN;
    if (open > 1 || shape->rank < 1)
        refuse_layer(t, "reshaping to several unknown sizes, which this layer needs");
    cJSON_AddItemToObject(append_layer(t, LAYER_Reshape), "target_shape",
                          ints_json(shape->dims + 1, shape->rank - 1));
}

void append_permute(struct translation *t, const int64_t *order, int rank)
{
    cJSON_AddItemToObject(append_layer(t, LAYER_Permute), "dims", ints_json(order + 1, rank - 1));
}

void append_move(struct translation *t, int from, int to, int rank)
{
    int64_t order[MAX_RANK];

    if (from == to)
        return;
    if (MIN(from, to) == 0)
        refuse_layer(t, "way to work along the batch axis");
    order_moving(from, to, rank, order);
    append_permute(t, order, rank);
}

void append_rescaling(struct translation *t, double scale, double offset)
{
    cJSON *config = append_layer(t, LAYER_Rescaling);

    cJSON_AddNumberToObject(config, "scale", scale);
    cJSON_AddNumberToObject(config, "offset", offset);
}

bool is_tfjs_activation(const struct activation *activation)
{
    bool is_plain = activation->alpha == (streq(activation->name, "elu") ? 1 : 0) &&
                    activation->threshold == 0 && isinf(activation->max_value);

    return is_plain && tfjs_has_activation(activation->name);
}

/* TF.js has a layer for each of the three parameters, but none for two together. */
static void append_relu(struct translation *t, const struct activation *f)
{
    if ((f->alpha != 0) + (f->threshold != 0) + !isinf(f->max_value) > 1)
        refuse_layer(t, "ReLU with more than one of max_value, negative_slope and threshold");
    else if (f->alpha != 0)
        cJSON_AddNumberToObject(append_layer(t, LAYER_LeakyReLU), "alpha", f->alpha);
    else if (f->threshold != 0)
        cJSON_AddNumberToObject(append_layer(t, LAYER_ThresholdedReLU), "theta", f->threshold);
    else
        cJSON_AddNumberToObject(append_layer(t, LAYER_ReLU), "max_value", f->max_value);
}

void append_activation(struct translation *t, const struct activation *activation)
{
    struct draft_port factors[] = {t->x, t->x};

    if (is_tfjs_activation(activation)) {
        cJSON_AddStringToObject(append_layer(t, LAYER_Activation), "activation", activation->name);
    } else if (streq(activation->name, "relu")) {
        append_relu(t, activation);
    } else if (is_one_of(activation->name, "relu6_sigmoid hard_swish")) {
        /* Keras 3's hard_sigmoid has a slope of 1/6, and that of TF.js 1/5. */
        append_rescaling(t, 5.0 / 6, 0);
        cJSON_AddStringToObject(append_layer(t, LAYER_Activation), "activation", "hard_sigmoid");
        factors[1] = t->x;
        if (streq(activation->name, "hard_swish"))
            append_joining(t, LAYER_Multiply, factors, 2);
    } else {
        refuse_layer(t, "%s activation%s", activation->name,
                     streq(activation->name, "elu") ? " with an alpha other than 1" : "");
    }
}

void copy_settings(cJSON *config, const cJSON *from, const char *keys)
{
    json_for_each_member (item, from)
        if (is_one_of(item->string, keys) && !cJSON_IsNull(item) &&
            !json_member(config, item->string))
            cJSON_AddItemToObject(config, item->string, cJSON_Duplicate(item, true));
}

static cJSON *add_object_of_class(cJSON *config, const char *key, const char *class_name)
{
    cJSON *object = cJSON_AddObjectToObject(config, key);

    cJSON_AddStringToObject(object, "class_name", class_name);
    return cJSON_AddObjectToObject(object, "config");
}

/* TF.js has only L1L2, in which a factor that is left out means 0.01. */
static void add_regularizer(cJSON *config, const cJSON *regularizer)
{
    static const char *const factors[] = {"l1", "l2"};
    cJSON *settings = add_object_of_class(config, regularizer->string, "L1L2");

    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        const cJSON *factor = json_member(json_member(regularizer, "config"), factors[i]);

        cJSON_AddNumberToObject(settings, factors[i], factor ? factor->valuedouble : 0);
    }
}

void copy_training(struct translation *t, cJSON *config, const struct layer *layer)
{
    cJSON_AddBoolToObject(config, "trainable", !layer->frozen);
    json_for_each_member (item, layer->config) {
        const char *key = item->string, *class_name = json_string(item, "class_name");
        bool is_regularizer = ends_with(key, "_regularizer");

        /* Keras 2 lists a kernel's settings even for the layers that have two kernels instead. */
        if (!class_name || (!is_regularizer && !ends_with(key, "_constraint")) ||
            (starts_with(key, "kernel_") && layer_weight(layer, "depthwise_kernel")))
            continue;
        if (streq(key, "activity_regularizer"))
            warn_once(t, "TF.js has no activity regularizers, so training goes on without them");
        else if (is_regularizer && is_one_of(class_name, "L1 L2 L1L2"))
            add_regularizer(config, item);
        else if (!is_regularizer && is_one_of(class_name, TFJS_CONSTRAINTS))
            copy_settings(add_object_of_class(config, key, class_name), json_member(item, "config"),
                          "axis max_value min_value rate");
        else
            warn_once(t, "TF.js lacks one of its regularizers or constraints, so training goes on "
                         "without it");
    }
}

void attach_weight(struct translation *t, const char *name, struct constant *constant)
{
    struct draft_layer *layer = t->x.node->layer;

    if (constant->dtype != DT_FLOAT && call_is_sound(t->call)) {
        struct tensor *stored = constant_load(constant, t->call->network->err);

        t->call->network->failed = !stored;
        if (stored) {
            constant_release(constant);
            constant = constant_from_tensor(tensor_cast(stored, DT_FLOAT));
        }
        tensor_release(stored);
    }
    vec_push(&layer->weights, (struct named_weight){arena_strdup(&t->draft.arena, name), constant});
}

void attach_weights(struct translation *t, const struct layer *layer, const char *prefix)
{
    for (int i = 0; i < layer->weight_count; i++)
        attach_weight(
            t,
            arena_format(&t->draft.arena, "%s%s", prefix, weight_base_name(layer->weights[i].name)),
            constant_retain(layer->weights[i].constant));
    if (layer->weight_count > 0)
        t->x.node->layer->first_weight = layer->weights[0].constant;
}

void exclude_backends(struct translation *t, const char *names, const char *what, const char *why)
{
    const struct target *target = t->options->target;

    for (int i = 0; i < target->backend_count; i++)
        if (is_one_of(target->backend_names[i], names))
            exclude_backend(t, i, what, why);
}
