/*
 * What TF.js 4.22 makes of a layer's settings. It passes over many that Keras has, and throws on
 * others. Meanings that depend on shapes or masks are with the layers, under TFJS_LAYERS.
 */
#include "readers/keras/config.h"
#include "readers/keras/model.h"

static const struct {
    const char *class_names;
    const char *ignored;
} tfjs_layers[] = {
    {"Model Functional Sequential InputLayer Dense Embedding Masking Activation PReLU Softmax ELU "
     "ThresholdedReLU Dropout SpatialDropout1D AlphaDropout GaussianDropout GaussianNoise Add "
     "Multiply Average Maximum Minimum Concatenate Dot Reshape Flatten Permute RepeatVector "
     "ZeroPadding2D Cropping2D UpSampling2D MaxPooling2D MaxPooling3D AveragePooling2D "
     "AveragePooling3D BatchNormalization TimeDistributed Rescaling "
     "SimpleRNNCell GRUCell LSTMCell StackedRNNCells SeparableConv2D",
     ""},
    {"ReLU", "negative_slope threshold"},
    {"LeakyReLU", "negative_slope"},
    {"Conv1D Conv2D Conv3D", "groups"},
    {"Conv2DTranspose Conv3DTranspose", "dilation_rate output_padding"},
    {"DepthwiseConv2D", "dilation_rate"},
    {"MaxPooling1D AveragePooling1D", "data_format"},
    {"GlobalMaxPooling1D GlobalAveragePooling1D", "data_format keepdims"},
    {"GlobalMaxPooling2D GlobalAveragePooling2D", "keepdims"},
    {"LayerNormalization", "rms_scaling"},
    {"RNN SimpleRNN GRU LSTM ConvLSTM2D", "time_major zero_output_for_mask"},
    {"Bidirectional", "backward_layer"},
    {"Resizing", "antialias pad_to_aspect_ratio data_format"},
};

bool tfjs_has_activation(const char *name)
{
    return is_one_of(name, "linear relu relu6 elu selu sigmoid hard_sigmoid softplus softsign tanh "
                           "softmax log_softmax gelu mish swish");
}

static void replace_text(char **text)
{
    char *snake = snake_case(*text);

    cJSON_free(*text);
    *text = snake;
}

/* TF.js takes its own spellings as well as Python's. */
static void respell_as_python(cJSON *config)
{
    for (cJSON *item = cJSON_IsObject(config) ? config->child : NULL; item; item = item->next) {
        replace_text(&item->string);
        if (cJSON_IsString(item) &&
            is_one_of(item->string, "activation recurrent_activation data_format"))
            replace_text(&item->valuestring);
    }
}

static const char *classes_for(const char *key)
{
    if (ends_with(key, "_regularizer"))
        return "L1L2";
    if (ends_with(key, "_constraint"))
        return "MaxNorm MinMaxNorm NonNeg UnitNorm";
    if (ends_with(key, "_initializer"))
        return "Zeros Ones Constant RandomUniform RandomNormal TruncatedNormal Identity "
               "VarianceScaling GlorotUniform GlorotNormal HeNormal HeUniform LeCunNormal "
               "LeCunUniform Orthogonal";
    return NULL;
}

static bool check_setting(const cJSON *item, struct diagnostic *err)
{
    const char *key = item->string, *text = cJSON_GetStringValue(item);
    const char *class_name = json_string(item, "class_name"), *known = classes_for(key);

    if (cJSON_IsNull(item))
        return true;
    if (known && class_name && !is_one_of(class_name, known))
        return bad_input(err, "TF.js has no %s, which is its %s", class_name, key);
    if (is_one_of(key, "activation recurrent_activation") && !(text && tfjs_has_activation(text)))
        return bad_input(err, "TF.js does not have its %s, %s", key, text ? text : "a layer");
    if (streq(key, "padding") && text && streq(text, "causal"))
        return bad_input(err, "TF.js has no causal padding");
    if (streq(key, "interpolation") && text && !is_one_of(text, "nearest bilinear"))
        return bad_input(err, "TF.js has no %s interpolation", text);
    if (streq(key, "reset_after") && config_is_true(item))
        return bad_input(err, "TF.js has no GRU with reset_after");
    return true;
}

static bool check_layer(const cJSON *entry, const char *class_name, struct diagnostic *err)
{
    const cJSON *config = json_member(entry, "config"), *alpha = json_member(config, "alpha");
    const char *layout = json_string(config, "data_format");

    if (json_member(config, "batch_shape") ||
        cJSON_IsObject(json_first(json_member(entry, "inbound_nodes"), cJSON_Array)))
        return bad_input(err, "it is described as Keras 3 does, which TF.js cannot load");
    if (json_member(config, "activity_regularizer") && !is_one_of(class_name, "SimpleRNN GRU LSTM"))
        return bad_input(err, "TF.js cannot load a layer with an activity_regularizer");
    if (streq(class_name, "ELU") && alpha && alpha->valuedouble != 1)
        return bad_input(err, "TF.js has ELU only with an alpha of 1");
    if (is_one_of(class_name, "Conv1D SeparableConv2D ConvLSTM2D") && layout &&
        streq(layout, "channels_first"))
        return bad_input(err, "TF.js mixes up the axes of a channels_first %s", class_name);
    json_for_each_member (item, config)
        if (!check_setting(item, err))
            return false;
    return true;
}

static void remove_settings(cJSON *config, const char *keys)
{
    for (cJSON *item = cJSON_IsObject(config) ? config->child : NULL, *next; item; item = next) {
        next = item->next;
        if (is_one_of(item->string, keys))
            cJSON_Delete(cJSON_DetachItemViaPointer(config, item));
    }
}

bool apply_tfjs_meanings(cJSON *entry, struct diagnostic *err)
{
    const char *class_name = json_string(entry, "class_name");
    cJSON *config = (cJSON *)json_member(entry, "config");

    respell_as_python(config);
    for (size_t i = 0; i < COUNT_OF(tfjs_layers); i++) {
        if (is_one_of(class_name, tfjs_layers[i].class_names)) {
            remove_settings(config, tfjs_layers[i].ignored);
            return check_layer(entry, class_name, err);
        }
    }
    if (is_one_of(class_name, "CenterCrop CategoryEncoding RandomHeight RandomWidth"))
        return bad_input(err, "tf2js does not read TF.js's own %s layer", class_name);
    return bad_input(err, "TF.js has no %s layer", class_name);
}
