/* Recurrent layers. masks.c checks that TF.js gives them the masks that Keras did. */
#include "writers/layers/translation.h"

static void add_activation(struct translation *t, cJSON *config, const char *key,
                           const struct activation *activation)
{
    if (!is_tfjs_activation(activation))
        refuse_layer(t, "recurrent layer with this activation; their hard_sigmoid is Keras 2's");
    cJSON_AddStringToObject(config, key, activation->name);
}

static enum layer_class class_of(const struct cell *cell)
{
    if (cell->window.rank > 0)
        return LAYER_ConvLSTM2D;
    return cell->gates == CELL_LSTM  ? LAYER_LSTM
           : cell->gates == CELL_GRU ? LAYER_GRU
                                     : LAYER_SimpleRNN;
}

/* Adds the cell's settings to the config of a recurrent layer. */
static void describe_cell(struct translation *t, cJSON *config, const struct cell *cell)
{
    const struct layer *layer = cell->call.layer;

    if (cell->reset_after)
        refuse_layer(t, "GRU with reset_after=True");
    if (cell->is_cudnn)
        refuse_layer(t, "%s", layer->class_name);
    if (cell->window.rank > 0 &&
        (cell->window.rank != 2 || cell->window.channels_first || t->call->inputs.count > 1 ||
         t->call->outputs.count > 1 || t->call->used_mask.value))
        refuse_layer(t, "ConvLSTM but of images with their channels last, without states or masks");
    copy_settings(config, layer->config,
                  "units filters kernel_size strides padding dilation_rate use_bias dropout "
                  "recurrent_dropout");
    add_activation(t, config, "activation", &cell->activation);
    if (cell->gates != CELL_SIMPLE)
        add_activation(t, config, "recurrent_activation", &cell->gate_activation);
    copy_training(t, config, layer);
}

/* Appends a recurrent layer that takes the initial states too, if the call has any. */
static cJSON *append_recurrent(struct translation *t, enum layer_class class)
{
    int count = t->call->inputs.count;

    if (t->call->time_distributions > 0 && (count > 1 || t->call->outputs.count > 1))
        refuse_layer(t, "TimeDistributed layer with several inputs or outputs");
    return count == 1 ? append_layer(t, class) : append_on_inputs(t, class);
}

static void check_time_axis(struct translation *t, const struct layer *layer)
{
    if (config_is_true(json_member(layer->config, "time_major")))
        refuse_layer(t, "time_major");
}

/* Stacked cells become a layer each. Only the first needs to go backwards. */
void translate_recurrent(struct translation *t)
{
    const struct layer *layer = t->call->layer;
    int count;
    const struct layer *cells = layer_cells(layer, &count);

    check_time_axis(t, layer);
    if (count > 1 && (t->call->inputs.count > 1 || t->call->outputs.count > 1 ||
                      (t->call->used_mask.value && setting_bool(t->call, "go_backwards", false))))
        refuse_layer(t, "stacked cells that take or return states, or go backwards over a mask");
    for (int i = 0; i < count; i++) {
        struct cell cell = cell_read(t->call, &cells[i]);
        cJSON *config = append_recurrent(t, class_of(&cell));

        if (i + 1 < count)
            cJSON_AddTrueToObject(config, "return_sequences");
        if (i > 0)
            cJSON_AddFalseToObject(config, "go_backwards");
        copy_settings(config, layer->config, "return_sequences return_state go_backwards stateful");
        describe_cell(t, config, &cell);
        attach_weights(t, &cells[i], "");
    }
}

/* Returns the settings of one direction, and attaches its weights. */
static cJSON *describe_direction(struct translation *t, int side, enum layer_class *class)
{
    const struct layer *layer = &t->call->layer->children[side];
    int count;
    const struct layer *cells = layer_cells(layer, &count);
    struct cell cell = cell_read(t->call, cells);
    cJSON *config = cJSON_CreateObject();
    bool backwards = config_is_true(json_member(layer->config, "go_backwards"));

    check_time_axis(t, layer);
    if (count > 1)
        refuse_layer(t, "Bidirectional of stacked cells");
    *class = class_of(&cell);
    cJSON_AddStringToObject(config, "name", "layer");
    cJSON_AddBoolToObject(config, "go_backwards",
                          backwards != (side == 1 && setting(t->call, "backward_layer")));
    copy_settings(config, layer->config, "return_sequences return_state stateful");
    describe_cell(t, config, &cell);
    attach_weights(t, cells, side == 0 ? "forward_layer/" : "backward_layer/");
    return config;
}

void translate_bidirectional(struct translation *t)
{
    const cJSON *mode = cJSON_GetObjectItemCaseSensitive(t->call->layer->config, "merge_mode");
    cJSON *config = append_recurrent(t, LAYER_Bidirectional),
          *inner = cJSON_AddObjectToObject(config, "layer");
    enum layer_class classes[2];
    cJSON *forward = describe_direction(t, 0, &classes[0]),
          *backward = describe_direction(t, 1, &classes[1]);

    if (classes[0] != classes[1] || !config_equal(forward, backward))
        refuse_layer(t, "backward_layer that differs from the forward one");
    cJSON_Delete(backward);
    cJSON_AddStringToObject(inner, "class_name", layer_types[classes[0]].class_name);
    cJSON_AddItemToObject(inner, "config", forward);
    if (mode)
        cJSON_AddItemToObject(config, "merge_mode", cJSON_Duplicate(mode, false));
}
