/* tf2js convert --to layers */
#include "cli/conversion.h"
#include "writers/layers_model.h"

static bool check_request(struct cli *cli, const struct source *source)
{
    static const enum option for_graphs[] = {OPT_INPUTS, OPT_OUTPUTS, OPT_SET, OPT_STATE};
    enum model_format format = source->info.format;

    if (format != FORMAT_KERAS_H5 && format != FORMAT_KERAS_ARCHIVE &&
        format != FORMAT_TFJS_LAYERS) {
        error_set(&cli->err, CAUSE_INPUT, "%s: a %s has no layers to write", source->path,
                  model_format_name(format));
        return with_remedy(
            &cli->err,
            "Convert with --to graph, or save the model from Keras as a .keras or .h5 file.");
    }
    for (size_t i = 0; i < COUNT_OF(for_graphs); i++)
        if (has_option(&cli->args, for_graphs[i]))
            return bad_usage(&cli->err, "--%s works only with --to graph",
                             options[for_graphs[i]].name);
    return true;
}

static bool translate(struct cli *cli, struct conversion *conversion)
{
    const struct source *source = &conversion->source;
    struct keras_model *keras =
        keras_open(source->path, source->info.format, &cli->limits, &cli->err);

    if (!keras)
        return false;
    conversion->layers =
        layers_model_new(keras, &source->reading, source->options.support.required, &cli->err);
    keras_close(keras);
    return source_conclude(cli, source, conversion->layers != NULL);
}

bool write_as_layers(struct cli *cli, struct conversion *conversion)
{
    if (!conversion->layers &&
        !(check_request(cli, &conversion->source) && translate(cli, conversion)))
        return false;
    conversion->backends = layers_model_backends(conversion->layers);
    return write_layers_model(conversion->staging, conversion->layers, &conversion->written,
                              &cli->err);
}

bool list_layers_weights(struct cli *cli, struct conversion *conversion, weight_vec *weights)
{
    struct constant *constant;
    const char *name;

    for (int i = 0; (constant = layers_model_weight(conversion->layers, i, &name)); i++)
        if (!add_weight(weights, name, constant, &cli->err))
            return false;
    return true;
}
