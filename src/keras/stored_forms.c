#include "keras/stored_forms.h"

/* A kernel's own parts, in the order in which they follow its layer's plain weights. */
enum part { SCALE, ZERO, GROUPS, LORA_A, LORA_B, PART_COUNT };

static const char *const kernel_parts[PART_COUNT] = {"kernel_scale", "kernel_zero", "g_idx",
                                                     "lora_kernel_a", "lora_kernel_b"};
static const char *const embedding_parts[PART_COUNT] = {
    "embeddings_scale", "embeddings_zero", "g_idx", "lora_embeddings_a", "lora_embeddings_b"};

static const char *const *part_names(const struct layer *layer)
{
    return layer_is(layer, LAYER_Embedding) ? embedding_parts : kernel_parts;
}

struct policy layer_policy(const struct layer *layer)
{
    const cJSON *item = json_member(layer->config, "dtype"), *config = json_member(item, "config");
    const char *name = cJSON_IsString(item) ? item->valuestring : json_string(config, "name");
    const char *source = name ? strstr(name, "_from_") : NULL;

    /* Keras 3.1 and 3.2 saved a quantized policy as "int8_from_float32". */
    if (source)
        return (struct policy){source + strlen("_from_"),
                               starts_with(name, "int8") ? "int8" : name};
    if (!name)
        name = json_string(config, "source_name");
    return (struct policy){name ? name : "",
                           json_string(config, "mode") ? json_string(config, "mode") : ""};
}

bool computes_in_bfloat16(const struct layer *layer)
{
    return streq(layer_policy(layer).name, "bfloat16");
}

static bool is_int8(const struct layer *layer)
{
    return streq(layer_policy(layer).quantization, "int8");
}

static bool is_int4(const struct layer *layer)
{
    return starts_with(layer_policy(layer).quantization, "int4");
}

static bool can_be_quantized(const struct layer *layer)
{
    return layer_is(layer, LAYER_Dense) || layer_is(layer, LAYER_EinsumDense) ||
           layer_is(layer, LAYER_Embedding);
}

bool has_known_quantization(const struct layer *layer)
{
    return !layer_policy(layer).quantization[0] || !can_be_quantized(layer) || is_int8(layer) ||
           is_int4(layer);
}

static const cJSON *quantization_config(const struct layer *layer)
{
    return json_member(json_member(layer->config, "quantization_config"), "config");
}

/* Whether an int4 layer has a scale and a zero point for each block of its kernel. */
static bool is_grouped(const struct layer *layer)
{
    const cJSON *size = json_member(quantization_config(layer), "block_size");
    const char *slash = strchr(layer_policy(layer).quantization, '/');

    if (quantization_config(layer))
        return is_int4(layer) && size && size->valuedouble > 0;
    return is_int4(layer) && slash && strtol(slash + 1, NULL, 10) > 0;
}

bool quantizes_input(const struct layer *layer)
{
    if (!can_be_quantized(layer) || layer_is(layer, LAYER_Embedding) || is_grouped(layer))
        return false;
    if (!quantization_config(layer))
        return is_int8(layer);
    return (is_int8(layer) || is_int4(layer)) &&
           json_member(quantization_config(layer), "activation_quantizer");
}

bool has_kernel_scale(const struct layer *layer)
{
    return layer_weight_slot(layer, part_names(layer)[SCALE]) != NULL;
}

bool has_kernel_parts(const struct layer *layer)
{
    return has_kernel_scale(layer) || layer_weight_slot(layer, part_names(layer)[LORA_A]);
}

static void add_weight(struct layer *layer, const char *name, bool trainable)
{
    layer->weights[layer->weight_count++] = (struct layer_weight){name, trainable, NULL};
}

static const char *const renorm_weights[] = {"moving_stddev", "renorm_mean", "renorm_stddev"};

void list_stored_forms(const struct keras_model *model, struct layer *layer)
{
    const char *mode = json_string(layer->config, "output_mode");
    bool is_quantized = can_be_quantized(layer) && (is_int8(layer) || is_int4(layer));
    /* An archive holds the kernel with its LoRA update already added. */
    bool has_lora = !model->is_archive && config_is_true(json_member(layer->config, "lora_rank")) &&
                    (can_be_quantized(layer) || layer->type->kind == KIND_CONV);

    if (model->dialect == TFJS_LAYERS)
        return;
    for (enum part part = 0; part < PART_COUNT; part++)
        if (part == SCALE   ? is_quantized
            : part < LORA_A ? is_quantized && is_grouped(layer)
                            : has_lora)
            add_weight(layer, part_names(layer)[part], part >= LORA_A);
    if (is_quantized || has_lora)
        layer->weights[0].trainable = false;
    if (layer->type->kind == KIND_BATCH_NORM &&
        config_is_true(json_member(layer->config, "renorm")))
        for (size_t i = 0; i < COUNT_OF(renorm_weights); i++)
            add_weight(layer, renorm_weights[i], false);
    if (layer_has_vocabulary(layer) && model->dialect == KERAS_2 && !model->is_archive && mode &&
        is_one_of(mode, "tf_idf tf-idf"))
        add_weight(layer, "idf_weights", false);
}

/* What a float kernel is computed from, when it is read. It is seen as rows of `columns`. */
struct kernel_recipe {
    struct constant *stored; /* NULL for just the LoRA update */
    struct constant *parts[PART_COUNT];
    double lora_scale;
    bool is_packed;    /* two 4-bit numbers to a byte along each row, the low half first */
    bool is_embedding; /* its scales and groups run along the other axis */
    int64_t columns;
    /* How far a step along each of the kernel's axes moves among the scales, without groups. */
    int64_t scale_strides[MAX_RANK];
};

static double stored_element(const struct kernel_recipe *recipe, const struct tensor *stored,
                             int64_t at)
{
    int64_t row = at / recipe->columns, column = at % recipe->columns;

    if (!recipe->is_packed)
        return tensor_get(stored, at);

    int byte = stored->u8[row * stored->shape.dims[1] + column / 2];

    return (((column % 2 ? byte >> 4 : byte) & 15) ^ 8) - 8;
}

static void divide_by_scales(const struct kernel_recipe *recipe, const struct tensor *scales,
                             struct tensor *kernel)
{
    for (int64_t at = 0; at < kernel->count; at++) {
        int64_t rest = at, scale = 0;

        for (int axis = kernel->shape.rank - 1; axis >= 0; rest /= kernel->shape.dims[axis--])
            scale += rest % kernel->shape.dims[axis] * recipe->scale_strides[axis];
        kernel->f32[at] /= (float)tensor_get(scales, scale);
    }
}

static bool scale_by_groups(const struct kernel_recipe *recipe, struct tensor *const *parts,
                            struct tensor *kernel, struct diagnostic *err)
{
    int64_t groups = parts[SCALE]->shape.dims[recipe->is_embedding];

    for (int64_t at = 0; at < kernel->count; at++) {
        int64_t row = at / recipe->columns, column = at % recipe->columns;
        int64_t group = tensor_get_int(parts[GROUPS], recipe->is_embedding ? column : row);

        if (group < 0 || group >= groups)
            return bad_input(err, "a quantized kernel's g_idx names a group that it lacks");

        int64_t k = recipe->is_embedding ? row * groups + group : group * recipe->columns + column;

        kernel->f32[at] =
            (float)((kernel->f32[at] - tensor_get(parts[ZERO], k)) * tensor_get(parts[SCALE], k));
    }
    return true;
}

static void add_lora_update(const struct kernel_recipe *recipe, struct tensor *const *parts,
                            struct tensor *kernel)
{
    struct tensor *a = tensor_cast(parts[LORA_A], DT_FLOAT),
                  *b = tensor_cast(parts[LORA_B], DT_FLOAT);
    int64_t rank = b->shape.dims[0], columns = b->shape.dims[1];

    for (int64_t at = 0; at < kernel->count; at++) {
        double sum = 0;

        for (int64_t k = 0; k < rank; k++)
            sum += (double)a->f32[at / columns * rank + k] * b->f32[k * columns + at % columns];
        kernel->f32[at] += (float)(recipe->lora_scale * sum);
    }
    tensor_release(a);
    tensor_release(b);
}

static struct tensor *load_kernel(const struct constant *self, struct diagnostic *err)
{
    const struct kernel_recipe *recipe = self->state;
    struct tensor *stored = NULL, *parts[PART_COUNT] = {0};
    struct tensor *kernel = tensor_new(DT_FLOAT, &self->shape);
    bool ok = !recipe->stored || (stored = constant_load(recipe->stored, err));

    for (int i = 0; ok && i < PART_COUNT; i++)
        ok = !recipe->parts[i] || (parts[i] = constant_load(recipe->parts[i], err));
    for (int64_t at = 0; ok && at < kernel->count; at++)
        kernel->f32[at] = stored ? (float)stored_element(recipe, stored, at) : 0;
    if (ok && parts[GROUPS])
        ok = scale_by_groups(recipe, parts, kernel, err);
    else if (ok && parts[SCALE])
        divide_by_scales(recipe, parts[SCALE], kernel);
    if (ok && parts[LORA_A])
        add_lora_update(recipe, parts, kernel);
    tensor_release(stored);
    tensors_release(parts, PART_COUNT);
    if (!ok)
        tensor_release(kernel);
    return ok ? kernel : NULL;
}

static void free_recipe(void *state)
{
    struct kernel_recipe *recipe = state;

    constant_release(recipe->stored);
    for (int i = 0; i < PART_COUNT; i++)
        constant_release(recipe->parts[i]);
    free(recipe);
}

static void bind_recipe(struct keras_model *model, struct layer_weight *weight,
                        const struct kernel_recipe *recipe, const struct shape *shape)
{
    static const struct constant_source source = {NULL, load_kernel, free_recipe};
    struct kernel_recipe *kept = xmalloc(sizeof *kept);

    *kept = *recipe;
    if (kept->stored)
        constant_retain(kept->stored);
    for (int i = 0; i < PART_COUNT; i++)
        if (kept->parts[i])
            constant_retain(kept->parts[i]);

    struct constant *constant = constant_new(DT_FLOAT, shape, &source, kept);

    bind_weight(model, weight, constant);
    constant_release(constant);
}

/* An int8 EinsumDense orders its scales as its output's axes. Returns how many there must be. */
static int64_t plan_einsum_scales(const char *equation, const struct shape *shape, int64_t *strides)
{
    const char *comma = equation ? strchr(equation, ',') : NULL;
    const char *arrow = comma ? strstr(comma, "->") : NULL;
    int64_t count = 1;

    if (!arrow || arrow - (comma + 1) != shape->rank)
        return UNKNOWN;
    for (const char *label = arrow + strlen(arrow) - 1; label > arrow + 1; label--) {
        const char *own = memchr(comma + 1, *label, (size_t)shape->rank);

        if (own && strides[own - (comma + 1)] == 0) {
            strides[own - (comma + 1)] = count;
            count *= shape->dims[own - (comma + 1)];
        }
    }
    return count;
}

static bool plan_scales(const struct layer *layer, struct kernel_recipe *recipe,
                        const struct shape *shape)
{
    struct constant *const *parts = recipe->parts;
    int axis = !recipe->is_embedding; /* along which the scales vary */

    if (layer_is(layer, LAYER_EinsumDense) && !recipe->is_packed)
        return parts[SCALE]->count == plan_einsum_scales(json_string(layer->config, "equation"),
                                                         shape, recipe->scale_strides);
    recipe->scale_strides[axis] = 1;
    if (shape->rank != 2)
        return false;
    if (!parts[GROUPS])
        return parts[SCALE]->count == shape->dims[axis];
    return parts[SCALE]->shape.rank == 2 && parts[SCALE]->shape.dims[axis] == shape->dims[axis] &&
           shape_equal(&parts[ZERO]->shape, &parts[SCALE]->shape) &&
           parts[GROUPS]->count == shape->dims[!axis];
}

static bool lora_fits(const struct kernel_recipe *recipe, const struct shape *shape)
{
    const struct constant *a = recipe->parts[LORA_A], *b = recipe->parts[LORA_B];

    return b->shape.rank == 2 && b->count > 0 && shape_dim(&a->shape, -1) == b->shape.dims[0] &&
           dim_mul(a->count / b->shape.dims[0], b->shape.dims[1]) == shape_elements(shape);
}

/* Fills in the recipe and the kernel's shape. Returns whether all the parts fit together. */
static bool plan_kernel(const struct layer *layer, struct kernel_recipe *recipe,
                        struct shape *shape)
{
    const cJSON *rank = json_member(layer->config, "lora_rank");
    const cJSON *alpha = json_member(layer->config, "lora_alpha");
    const cJSON *width = json_member(layer->config, "output_dim");
    const struct constant *scale = recipe->parts[SCALE];

    *shape = recipe->stored->shape;
    recipe->lora_scale = rank && alpha ? alpha->valuedouble / rank->valuedouble : 1;
    recipe->is_embedding = layer_is(layer, LAYER_Embedding);
    recipe->is_packed = scale && is_int4(layer);
    recipe->columns = shape_dim(recipe->is_packed ? &scale->shape : shape, -1);
    if (recipe->is_packed && recipe->is_embedding && !json_to_int(width, &recipe->columns))
        return false;
    if (recipe->columns <= 0 || recipe->stored->count == 0 ||
        (scale && recipe->stored->dtype != DT_INT8))
        return false;
    if (recipe->is_packed) {
        if (shape->rank != 2 || shape->dims[1] != recipe->columns - recipe->columns / 2)
            return false;
        shape->dims[1] = recipe->columns;
    }
    return (!scale || plan_scales(layer, recipe, shape)) &&
           (!recipe->parts[LORA_A] || lora_fits(recipe, shape));
}

/* Returns the weight's constant, if the layer has it, and unbinds it. */
static struct constant *take_weight(struct layer *layer, const char *name)
{
    struct layer_weight *weight = layer_weight_slot(layer, name);
    struct constant *constant = weight ? weight->constant : NULL;

    if (weight)
        weight->constant = NULL;
    return constant;
}

static bool merge_kernel(struct keras_model *model, struct layer *layer,
                         const struct limits *limits, struct diagnostic *err)
{
    struct kernel_recipe recipe = {.stored = layer->weights[0].constant};
    struct shape shape;

    for (int i = 0; i < PART_COUNT; i++)
        recipe.parts[i] = take_weight(layer, part_names(layer)[i]);
    if (!recipe.parts[SCALE] && !recipe.parts[LORA_A])
        return true;
    if (!plan_kernel(layer, &recipe, &shape)) {
        error_set(err, CAUSE_INPUT, "%s: its quantized or LoRA weights do not fit together",
                  layer->name);
        return suggest_saved_model(model->dialect, err);
    }
    if (!tensor_check_size(DT_FLOAT, &shape, limits, err))
        return with_context(err, "%s", layer->name);
    if (recipe.parts[LORA_A] && quantizes_input(layer)) {
        struct layer_weight *update = layer_weight_slot(layer, kernel_parts[SCALE]);
        struct kernel_recipe alone = {.lora_scale = recipe.lora_scale};

        for (int i = LORA_A; i <= LORA_B; i++) {
            alone.parts[i] = recipe.parts[i];
            recipe.parts[i] = NULL;
        }
        update->name = "lora_update";
        bind_recipe(model, update, &alone, &shape);
    }
    layer->weights[0].trainable = true;
    bind_recipe(model, &layer->weights[0], &recipe, &shape);
    return true;
}

/* Layers that nested models share have one list of weights, so it is changed in place. */
bool merge_stored_forms(struct keras_model *model, struct layer *layer, const struct limits *limits,
                        struct diagnostic *err)
{
    if (has_kernel_parts(layer) && !merge_kernel(model, layer, limits, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(renorm_weights); i++)
        take_weight(layer, renorm_weights[i]);
    while ((can_be_quantized(layer) || layer->type->kind == KIND_CONV ||
            layer->type->kind == KIND_BATCH_NORM) &&
           layer->weight_count > 0 && !layer->weights[layer->weight_count - 1].constant)
        layer->weight_count--;
    for (int i = 0; i < layer->child_count; i++)
        if (!merge_stored_forms(model, &layer->children[i], limits, err))
            return false;
    return true;
}
