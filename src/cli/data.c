#include "cli/data.h"

#include <inttypes.h>
#include <math.h>

#include "formats/samples/tensor_file.h"

enum { DEFAULT_CACHE_BYTES = 256 << 20, LARGEST_BATCH = 1 << 20 };

/* Some waiting is unavoidable, as for the first batch. */
static const double IDLE_SHARE = 0.25;

bool read_tensor_option(struct cli *cli, enum option option, named_tensors *tensors)
{
    for (int i = 0; i < cli->args.values[option].count; i++) {
        const char *name, *path;

        if (!option_pair(&cli->args, option, i, &name, &path, &cli->err))
            return false;
        if (named_find(tensors, name))
            return bad_usage(&cli->err, "--%s gives %s twice", options[option].name, name);

        struct tensor *tensor = tensor_file_read(path, &cli->limits, &cli->err);

        if (!tensor)
            return false;
        named_add(tensors, name, tensor);
    }
    return true;
}

bool take_image_range(struct cli *cli, struct image_range *range)
{
    const char *text = option_text(&cli->args, OPT_IMAGE_RANGE);
    char *comma, *end = NULL;

    *range = (struct image_range){0, 1};
    if (!text)
        return true;
    range->low = strtof(text, &comma);
    range->high = *comma == ',' ? strtof(comma + 1, &end) : NAN;
    if (comma != text && isfinite(range->low) && isfinite(range->high) && end && end != comma + 1 &&
        !*end && range->low != range->high)
        return true;
    return bad_usage(&cli->err,
                     "--image-range takes two numbers, such as -1,1 or 0,255, not \"%s\"", text);
}

static bool take_feature(struct cli *cli, struct data_options *chosen, int index)
{
    const char *name, *key;

    if (!option_pair(&cli->args, OPT_FEATURE, index, &name, &key, &cli->err))
        return false;
    for (int i = 0; i < chosen->inputs.count; i++) {
        if (same_tensor_name(chosen->inputs.items[i].name, name)) {
            chosen->inputs.items[i].key = key;
            return true;
        }
    }
    chosen->label_key = key;
    return streq(name, "label") ||
           bad_usage(&cli->err, "--feature takes an input's name or \"label\", not \"%s\"", name);
}

static bool take_options(struct cli *cli, struct data_options *chosen)
{
    const struct args *args = &cli->args;

    if (!option_int(args, OPT_SAMPLES, 1, INT64_MAX, &chosen->samples, &cli->err) ||
        !option_int(args, OPT_BATCH, 1, LARGEST_BATCH, &chosen->batch, &cli->err) ||
        !option_seed(args, &chosen->seed, &cli->err) ||
        !option_size(args, OPT_DATA_CACHE, &chosen->cache_bytes, &cli->err) ||
        !take_image_range(cli, &chosen->range))
        return false;
    for (int i = 0; i < args->values[OPT_FEATURE].count; i++)
        if (!take_feature(cli, chosen, i))
            return false;
    return true;
}

bool data_open(struct cli *cli, struct data *data, const struct module *module,
               const named_tensors *feeds)
{
    const struct graph *graph = module->main;
    struct data_options *chosen = &data->options;

    *chosen = (struct data_options){.paths = cli->args.values[OPT_DATA],
                                    .keeps_order = cli->args.command->bit == RUN,
                                    .cache_bytes = DEFAULT_CACHE_BYTES,
                                    .threads = pool_threads(cli->pool),
                                    .limits = &cli->limits,
                                    .diagnostics = &cli->diagnostics};
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *arg = output(graph->args.items[i], 0);

        if (arg->uses && !named_find(feeds, graph->arg_names.items[i]))
            vec_push(&chosen->inputs, (struct data_input){graph->arg_names.items[i], dtype_of(arg),
                                                          *shape_of(arg), NULL});
    }
    if (!take_options(cli, chosen))
        return false;
    if (chosen->paths.count == 0)
        return true;
    if (chosen->inputs.count == 0)
        return bad_usage(&cli->err, "--data has no input left to feed");

    struct dataset *dataset = dataset_open(chosen, &cli->err);

    if (!dataset)
        return false;
    data->samples = (struct samples){
        .dataset = dataset, .stretch = {.count = dataset_size(dataset)}, .feeds = feeds};
    if (dataset_has_images(dataset) && !has_option(&cli->args, OPT_IMAGE_RANGE) &&
        dtype_is_float(chosen->inputs.items[0].dtype))
        add_note(&cli->diagnostics, NULL,
                 "pixels are scaled to 0..1; if the model wants another range, pass --image-range");
    report_diagnostics(cli, NULL);
    return true;
}

void data_close(struct data *data)
{
    dataset_close(data->samples.dataset);
    vec_free(&data->options.inputs);
}

void describe_accuracy(struct cli *cli, const char *title, const char *key,
                       const struct accuracy *accuracy)
{
    if (accuracy->labelled == 0)
        return;

    double share = (double)accuracy->right / (double)accuracy->labelled;

    cJSON_AddNumberToObject(cli->json, key, share);
    say(cli, "%-9s %.1f%% right, %" PRId64 " of %" PRId64, title, 100 * share, accuracy->right,
        accuracy->labelled);
}

void describe_score(struct cli *cli, const struct score *score)
{
    double agreement = (double)score->agreeing / (double)MAX(score->classified, 1);

    cJSON_AddNumberToObject(cli->json, "mean_error", score_mean_error(score));
    if (score->classified > 0) {
        cJSON_AddNumberToObject(cli->json, "top1_agreement", agreement);
        say(cli, "%-9s mean error %.2g; the same top class for %.1f%%", "", score_mean_error(score),
            100 * agreement);
    } else {
        say(cli, "%-9s mean error %.2g", "", score_mean_error(score));
    }
    describe_accuracy(cli, "Source", "source_accuracy", &score->reference);
    describe_accuracy(cli, "Converted", "accuracy", &score->model);
}

void describe_times(struct cli *cli, const struct pass_times *times)
{
    const char *bottleneck = times->waiting > IDLE_SHARE * times->computing ? "data" : "computing";

    cJSON_AddStringToObject(cli->json, "bottleneck", bottleneck);
    cJSON_AddNumberToObject(cli->json, "computing_ms", 1000 * times->computing);
    cJSON_AddNumberToObject(cli->json, "waiting_ms", 1000 * times->waiting);
    say(cli, "Pipeline  %.3f s computing and %.3f s waiting for data: the bottleneck is %s",
        times->computing, times->waiting, bottleneck);
}
