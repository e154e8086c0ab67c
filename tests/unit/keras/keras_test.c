/* Checks that every layer and function has a recorded case, and survives damaged settings. */
#include <glob.h>
#include <stdio.h>

#include "base/rng.h"
#include "keras/config.h"
#include "keras/functions/functions.h"
#include "readers/readers.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "writers/layers_model.h"

#define MODELS "testdata/cases/keras/*_keras[23].[hk]*"

/* The others are in both versions. */
#define ONLY_IN_KERAS_2                                                                            \
    "ThresholdedReLU LocallyConnected1D LocallyConnected2D SyncBatchNormalization CuDNNGRU "       \
    "CuDNNLSTM RandomHeight RandomWidth TFOpLambda SlicingOpLambda TensorFlowOpLayer"
#define ONLY_IN_KERAS_3                                                                            \
    "Pipeline AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D "                     \
    "AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D RMSNormalization " \
    "GroupedQueryAttention AugMix CutMix MixUp RandAugment RandomColorDegeneration "               \
    "RandomColorJitter RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale "   \
    "RandomHue RandomInvert RandomPerspective RandomPosterization RandomSaturation "               \
    "RandomSharpness RandomShear Solarization Operation TFDIdentity TFDConcat MelSpectrogram "     \
    "STFTSpectrogram AutoContrast ReversibleEmbedding"

static const struct function_type functions[] = {
#define FUNCTION(...) {__VA_ARGS__},
#include "keras/functions/functions.def"
#undef FUNCTION
};

/* The names of the classes and functions that one version's cases have. */
struct seen {
    struct text classes, functions;
};

static struct keras_model *open_model(const char *path)
{
    struct diagnostic err = {0};
    struct diagnostics warnings = {0};
    struct read_options options = {&default_limits, .keeps_keras_model = true,
                                   .diagnostics = &warnings};
    struct model_info info;
    struct module *module = model_read(path, &options, &info, &err);

    assert_ok(module, &err);
    module_free(module);
    diagnostics_free(&warnings);
    vec_free(&info.aliases);
    return info.keras;
}

static void note_layers(const struct layer *layer, struct seen *seen)
{
    text_addf(&seen->classes, "%s ", layer->type->class_name);
    if (layer->type->kind == KIND_FUNCTION)
        text_addf(&seen->functions, "%s ", function_name(layer));
    for (int i = 0; i < layer->child_count; i++)
        note_layers(&layer->children[i], seen);
}

static bool has_any(const char *names, const char *seen)
{
    char name[64];
    int length;

    for (; sscanf(names, "%63s%n", name, &length) == 1; names += length)
        if (is_one_of(name, seen))
            return true;
    return false;
}

static void list_missing(const struct seen *seen, enum dialect dialect, struct text *missing)
{
    for (int i = 0; i < LAYER_COUNT; i++)
        if (!is_one_of(layer_types[i].class_name,
                       dialect == KERAS_2 ? ONLY_IN_KERAS_3 : ONLY_IN_KERAS_2) &&
            !is_one_of(layer_types[i].class_name, text_string(&seen->classes)))
            text_addf(missing, " %s", layer_types[i].class_name);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const char *names =
            dialect == KERAS_2 ? functions[i].in_tensorflow : functions[i].in_keras_3;

        if (names[0] && !has_any(names, text_string(&seen->functions)))
            text_addf(missing, " %s()", names);
    }
}

START_TEST(every_layer_and_function_has_a_case)
{
    enum dialect dialect = _i == 2 ? KERAS_2 : KERAS_3;
    struct seen seen = {0};
    struct text missing = {0};
    glob_t paths;

    ck_assert_int_eq(glob(MODELS, 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct keras_model *model = open_model(paths.gl_pathv[i]);

        if (model->dialect == dialect)
            note_layers(&model->root, &seen);
        keras_close(model);
    }
    list_missing(&seen, dialect, &missing);
    ck_assert_msg(missing.size == 0, "no case from Keras %d has:%s", _i, text_string(&missing));
    text_free(&seen.classes);
    text_free(&seen.functions);
    globfree(&paths);
}
END_TEST

/* A misspelled back end would silently count as correct. */
START_TEST(faulty_back_ends_are_named_as_the_target_does)
{
    struct text names = {0};

    for (int i = 0; i < tfjs_target.backend_count; i++)
        text_addf(&names, "%s ", tfjs_target.backend_names[i]);
    for (int i = 0; i < LAYER_COUNT; i++)
        if (layer_types[i].tfjs_wrong_on)
            ck_assert(has_any(layer_types[i].tfjs_wrong_on, text_string(&names)));
    text_free(&names);
}
END_TEST

static void list_numbers(cJSON *item, json_vec *numbers)
{
    if (cJSON_IsNumber(item))
        vec_push(numbers, item);
    for (cJSON *child = item->child; child; child = child->next)
        list_numbers(child, numbers);
}

/* Builds the graph and the layers model, or says why not. */
static void survive(const struct keras_model *model)
{
    struct diagnostics diagnostics = {0};
    struct layers_options options = {&tfjs_target, 0, &default_limits, &diagnostics};
    struct diagnostic err = {0};
    struct layers_model *written = layers_model_from_keras(model, &options, &err);

    ck_assert_msg(written || err.message[0], "a failure has no message");
    layers_model_free(written);
    diagnostics_free(&diagnostics);
}

START_TEST(odd_numbers_in_the_settings_do_no_harm)
{
    enum { TRIALS = 12 };
    static const double odd[] = {0, -1, 1, 2, 3, 9, -7, 0.5, 2147483647, 1e18};
    struct rng rng = {(uint64_t)_i};
    json_vec numbers = {0};
    glob_t paths;

    ck_assert_int_eq(glob(MODELS, 0, NULL, &paths), 0);

    struct keras_model *model = open_model(paths.gl_pathv[_i]);

    list_numbers(model->json, &numbers);
    for (int trial = 0; trial < TRIALS; trial++) {
        cJSON *number = (cJSON *)numbers.items[rng_below(&rng, (uint64_t)numbers.count)];
        double saved = number->valuedouble;

        number->valuedouble = odd[rng_below(&rng, COUNT_OF(odd))];
        survive(model);
        number->valuedouble = saved;
    }
    vec_free(&numbers);
    keras_close(model);
    globfree(&paths);
}
END_TEST

START_TEST(pythons_json_is_read)
{
    static const char text[] =
        "{\"a\": -Infinity, \"b\": \"NaN \\\" Infinity\", \"c\": {\"class_name\": \"__tuple__\", "
        "\"items\": [{\"type\": \"ndarray\", \"value\": 6.5}]}}";
    struct diagnostic err;
    cJSON *root = config_parse(text, strlen(text), &err);

    assert_ok(root, &err);
    ck_assert(json_member(root, "a")->valuedouble < -1e308);
    ck_assert_str_eq(json_string(root, "b"), "NaN \" Infinity");
    ck_assert(json_first(json_member(root, "c"), cJSON_Array)->valuedouble == 6.5);
    cJSON_Delete(root);
}
END_TEST

START_TEST(literals_keep_their_kind)
{
    static const char text[] =
        "{\"1.5\\\"2.5\": [128, 128.0, -3, 1e+20, true, 7, Infinity, NaN], \"array\": "
        "{\"class_name\": \"__numpy__\", \"config\": {\"value\": [1], \"dtype\": \"uint8\"}}}";
    static const bool is_float[] = {false, true, false, true, false, false, true, true};
    struct diagnostic err;
    cJSON *root = config_parse(text, strlen(text), &err);

    assert_ok(root, &err);
    for (int i = 0; i < (int)COUNT_OF(is_float); i++)
        ck_assert_int_eq(config_is_float(cJSON_GetArrayItem(root->child, i)), is_float[i]);
    ck_assert_int_eq(config_saved_dtype(root->child), DT_UNKNOWN);
    ck_assert_int_eq(config_saved_dtype(json_member(root, "array")), DT_UINT8);
    cJSON_Delete(root);
}
END_TEST

SUITE(keras)
{
    glob_t paths;
    bool found = glob(MODELS, 0, NULL, &paths) == 0;

    tcase_add_test(tests, pythons_json_is_read);
    tcase_add_test(tests, literals_keep_their_kind);
    tcase_add_test(tests, faulty_back_ends_are_named_as_the_target_does);
    tcase_add_loop_test(tests, every_layer_and_function_has_a_case, 2, 4);
    tcase_add_loop_test(tests, odd_numbers_in_the_settings_do_no_harm, 0,
                        found ? (int)paths.gl_pathc : 1);
    globfree(&paths);
}
