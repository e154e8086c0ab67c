#include "driver/data.h"

enum { DEFAULT_CACHE_BYTES = 256 << 20, LARGEST_BATCH = 1 << 20 };

/* Data is the bottleneck if waiting takes this share of the computing time. Some wait is normal. */
static const double IDLE_SHARE = 0.25;

static bool take_feature(tf2js_job *job, struct data_options *chosen, int index)
{
    const char *name, *key;

    if (!option_pair(job, OPT_FEATURE, index, &name, &key))
        return false;
    for (int i = 0; i < chosen->inputs.count; i++) {
        if (same_tensor_name(chosen->inputs.items[i].name, name)) {
            chosen->inputs.items[i].key = key;
            return true;
        }
    }
    chosen->label_key = key;
    return streq(name, "label") ||
           refuse_value(job, OPT_FEATURE, "an input's name or \"label\"", name);
}

static bool take_options(tf2js_job *job, struct data_options *chosen)
{
    if (!option_int(job, OPT_SAMPLES, 1, INT64_MAX, &chosen->samples) ||
        !option_int(job, OPT_BATCH, 1, LARGEST_BATCH, &chosen->batch) ||
        !option_size(job, OPT_DATA_CACHE, &chosen->cache_bytes))
        return false;
    for (int i = 0; i < job->values[OPT_FEATURE].count; i++)
        if (!take_feature(job, chosen, i))
            return false;
    return true;
}

bool data_open(tf2js_job *job, struct data *data, const struct module *module,
               const image_input_vec *images, const named_tensors *feeds, bool keeps_order)
{
    const struct graph *graph = module->main;
    struct data_options *chosen = &data->options;

    *chosen = (struct data_options){.paths = job->values[OPT_DATA],
                                    .keeps_order = keeps_order,
                                    .seed = job->seed,
                                    .cache_bytes = DEFAULT_CACHE_BYTES,
                                    .threads = pool_threads(job->pool),
                                    .limits = &job->limits,
                                    .diagnostics = &job->diagnostics};
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *arg = output(graph->args.items[i], 0);

        if (arg->uses && !named_find(feeds, graph->arg_names.items[i]))
            vec_push(&chosen->inputs, data_input_of(graph->arg_names.items[i], arg, images));
    }
    if (!take_options(job, chosen))
        return false;
    if (chosen->paths.count == 0)
        return true;
    if (chosen->inputs.count == 0)
        return bad_usage(&job->err, OPTION("data") " has no input left to feed");
    enter_stage(job, STAGE_READING_SAMPLES, chosen->paths.items[0]);

    struct dataset *dataset = dataset_open(chosen, &job->err);

    if (!dataset)
        return false;
    data->samples = (struct samples){
        .dataset = dataset, .stretch = {.count = dataset_size(dataset)}, .feeds = feeds};
    for (int i = 0; dataset_has_images(dataset) && i < chosen->inputs.count; i++)
        note_pictures_for(job, image_input_named(images, chosen->inputs.items[i].name));
    report_diagnostics(job, NULL);
    return true;
}

void data_close(struct data *data)
{
    dataset_close(data->samples.dataset);
    vec_free(&data->options.inputs);
}

void report_accuracy(tf2js_job *job, const char *key, const struct accuracy *accuracy)
{
    if (accuracy->labelled == 0)
        return;
    put_number(job->report, key, (double)accuracy->right / (double)accuracy->labelled);
    if (!cJSON_HasObjectItem(job->report, "labelled"))
        put_number(job->report, "labelled", accuracy->labelled);
}

void report_score(tf2js_job *job, const struct score *score)
{
    put_number(job->report, "mean_error", score_mean_error(score));
    if (score->classified > 0)
        put_number(job->report, "top1_agreement",
                   (double)score->agreeing / (double)score->classified);
    report_accuracy(job, "source_accuracy", &score->reference);
    report_accuracy(job, "accuracy", &score->model);
}

void report_times(tf2js_job *job, const struct sample_times *times)
{
    const char *bottleneck = times->waiting > IDLE_SHARE * times->computing ? "data" : "computing";

    put_text(job->report, "bottleneck", bottleneck);
    put_number(job->report, "computing_ms", 1000 * times->computing);
    put_number(job->report, "waiting_ms", 1000 * times->waiting);
}
