/* A function's arguments are used or refused by name. The recorded cases check the values. */
#include "keras/network.h"
#include "readers/readers.h"
#include "unit/support/harness.h"

#define KERAS_2_MODEL "testdata/cases/keras/more_functions_keras2.h5"
#define KERAS_3_MODEL "testdata/cases/keras/more_ops_keras3.keras"

/* Each gives one more setting or keyword to a layer. `refusal` is NULL if that does no harm. */
static const struct edit {
    const char *path, *layer;
    enum { SETTING, KEYWORD } place;
    const char *key, *value, *refusal;
} edits[] = {
    {KERAS_3_MODEL, "log2", SETTING, "offset", "0", "with the setting offset"},
    {KERAS_3_MODEL, "log2", SETTING, "offset", "null", NULL},
    {KERAS_3_MODEL, "log2", SETTING, "dtype", "\"int32\"", "with the setting dtype"},
    {KERAS_3_MODEL, "log2", KEYWORD, "where", "false", "with the argument where"},
    {KERAS_3_MODEL, "top_k", SETTING, "sorted", "false", "with sorted=False"},
    {KERAS_3_MODEL, "einsum", SETTING, "subscripts", "\"bkj,bij\"", "back ends disagree"},
    {KERAS_2_MODEL, "tf.math.asinh", KEYWORD, "axis", "0", "with the argument axis"},
    {KERAS_2_MODEL, "tf.math.asinh", KEYWORD, "name", "\"mine\"", NULL},
    {KERAS_2_MODEL, "tf.image.resize", KEYWORD, "preserve_aspect_ratio", "false", NULL},
    {KERAS_2_MODEL, "tf.image.resize", KEYWORD, "preserve_aspect_ratio", "true",
     "with the argument preserve_aspect_ratio"},
    {KERAS_2_MODEL, "tf.math.l2_normalize", KEYWORD, "axis", "2", "with the argument dim"},
};

static void apply(const struct edit *edit, const struct layer *root)
{
    const struct layer *layer = root->children, *end = layer + root->child_count;

    while (layer < end && !streq(layer->name, edit->layer))
        layer++;
    ck_assert_msg(layer < end, "there is no layer %s", edit->layer);

    const cJSON *node = json_member(layer->entry, "inbound_nodes")->child;
    cJSON *object = (cJSON *)(edit->place == SETTING ? layer->config : node_keywords(node));

    cJSON_DeleteItemFromObjectCaseSensitive(object, edit->key);
    cJSON_AddItemToObject(object, edit->key, cJSON_Parse(edit->value));
}

START_TEST(arguments_are_used_or_refused)
{
    const struct edit *edit = &edits[_i];
    struct diagnostic err = {0};
    struct diagnostics warnings = {0};
    struct read_options options = {&default_limits, .keeps_keras_model = true,
                                   .diagnostics = &warnings};
    struct model_info info;
    struct module *module = model_read(edit->path, &options, &info, &err);

    assert_ok(module, &err);
    apply(edit, &info.keras->root);

    struct network *network = network_new(info.keras, &default_limits, &warnings, &err);

    if (edit->refusal)
        ck_assert_msg(!network && strstr(err.message, edit->refusal), "it says: %s", err.message);
    else
        assert_ok(network, &err);
    network_free(network);
    module_free(module);
    model_info_free(&info);
    diagnostics_free(&warnings);
}
END_TEST

SUITE(keras_functions)
{
    tcase_add_loop_test(tests, arguments_are_used_or_refused, 0, (int)COUNT_OF(edits));
}
