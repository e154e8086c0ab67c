/* The command `run`. */
#include <math.h>

#include "base/os.h"
#include "base/path.h"
#include "driver/executor.h"
#include "driver/feeds.h"
#include "driver/report.h"
#include "driver/run_samples.h"
#include "exec/profile.h"
#include "formats/samples/tensor_file.h"
#include "passes/prepare.h"
#include "verify/inputs/synthetic.h"
#include "verify/runner.h"

enum { VALUES_SHOWN = 6, MOST_REPEATS = 1000000 };

struct running {
    struct source source;
    struct executor executor;
    struct profile profile;
    struct session *session;
    struct data data;
    struct sample_run over_data;
    named_tensors inputs, outputs;
    int64_t repeats;
};

static void name_fed(const named_tensors *fed, name_vec *inputs)
{
    struct strmap named = {0};

    /* An item of `inputs` may end in a shape. */
    for (int i = 0; i < inputs->count; i++)
        strmap_put_bytes(&named, inputs->items[i], strcspn(inputs->items[i], "["), inputs);
    for (int i = 0; i < fed->count; i++)
        if (!strmap_get(&named, fed->items[i].name))
            vec_push(inputs, fed->items[i].name);
    strmap_free(&named);
}

/* Any tensor may be fed or fetched, so these names cut the graph as inputs and outputs do. */
static bool name_fed_and_fetched(tf2js_job *job, struct running *run)
{
    struct pass_options *chosen = &run->source.options;
    struct name_positions outputs = {0};
    bool ok = true;

    name_fed(&run->inputs, &chosen->inputs);
    positions_add_all(&outputs, &chosen->outputs);
    for (int i = 0; ok && i < job->values[OPT_FETCH].count; i++) {
        const char *name, *path;

        ok = option_pair(job, OPT_FETCH, i, &name, &path);
        if (ok && positions_find(&outputs, name) == UNKNOWN && positions_add(&outputs, name))
            vec_push(&chosen->outputs, name);
    }
    positions_free(&outputs);
    return ok;
}

static bool take_options(tf2js_job *job, struct running *run)
{
    if (!option_int(job, OPT_REPEAT, 1, MOST_REPEATS, &run->repeats) ||
        !source_take_options(job, &run->source) ||
        !read_tensor_option(job, OPT_FEED, &run->inputs) || !name_fed_and_fetched(job, run) ||
        !executor_open(job, &run->executor))
        return false;
    if (has_option(job, OPT_DATA) && run->repeats > 0)
        return bad_usage(
            &job->err,
            OPTION("repeat") " times one set of inputs, so it cannot go with " OPTION("data"));
    run->executor.options.task = "running";
    run->executor.options.keep_weights = run->repeats > 0 || has_option(job, OPT_DATA);
    if (has_option(job, OPT_DATA))
        run->executor.options.progress = NULL;
    if (has_option(job, OPT_PROFILE) || has_option(job, OPT_TRACE))
        run->executor.options.profile = &run->profile;
    return true;
}

/* `option` saves to `path`. A fetch may replace a feed, which is how state is carried on. */
static bool spares_inputs(tf2js_job *job, const struct model_info *info, enum option option,
                          const char *path)
{
    const name_vec *data = &job->values[OPT_DATA], *feeds = &job->values[OPT_FEED];
    const char *what = NULL;

    for (int i = 0; i < info->file_count; i++)
        what = path_is_same(path, info->files[i]) ? "the model" : what;
    for (int i = 0; i < data->count; i++)
        what = path_is_same(path, data->items[i]) ? "the samples" : what;
    for (int i = 0; option != OPT_FETCH && i < feeds->count; i++)
        what = path_is_same(path, strchr(feeds->items[i], '=') + 1) ? "an input" : what;
    if (!what || !path_is_file(path))
        return true;
    error_set(&job->err, CAUSE_USAGE, "%s: " OPTION("%s") " would overwrite %s", path,
              options[option].name, what);
    return with_remedy(&job->err, "Name another file.");
}

static bool check_saved_files(tf2js_job *job, const struct model_info *info)
{
    for (int i = 0; i < job->values[OPT_FETCH].count; i++) {
        const char *name, *path;

        if (!option_pair(job, OPT_FETCH, i, &name, &path) ||
            !spares_inputs(job, info, OPT_FETCH, path))
            return false;
    }
    return !has_option(job, OPT_TRACE) ||
           spares_inputs(job, info, OPT_TRACE, option_text(job, OPT_TRACE));
}

/* Synthetic values do for timing and a first look, but not for results that are saved. If none
 * can be made, the run itself names the input that has no value. */
static void synthesize_missing_inputs(tf2js_job *job, struct running *run)
{
    int given = run->inputs.count;

    if (has_option(job, OPT_FETCH))
        return;
    for (int shape = 0; shape < SHAPE_GUESSES; shape++)
        if (synthesize_inputs(run->source.module,
                              (struct guess){.shape = shape, .seed = job->seed, .batch = 1},
                              &run->inputs, NULL))
            break;
    for (int i = given; i < run->inputs.count; i++)
        add_note(&job->diagnostics, run->inputs.items[i].name,
                 "not fed, so it gets synthetic values of shape %s",
                 shape_label(&run->inputs.items[i].tensor->shape).text);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_doubles);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

static bool run_once(struct running *run, named_tensors *outputs, double *milliseconds,
                     struct diagnostic *err)
{
    double start = os_seconds();
    bool ok = run_session_by_name(run->session, run->source.module, &run->inputs, outputs, err);

    *milliseconds = (os_seconds() - start) * 1000;
    return ok;
}

/* The first run gives the outputs, since later ones may see the state that it left. */
static bool run_and_time(struct running *run, double *median, struct diagnostic *err)
{
    double *times = xcalloc((size_t)run->repeats + 1, sizeof *times);
    bool ok = run_once(run, &run->outputs, times, err);

    if (run->repeats > 0)
        profile_free(&run->profile);
    for (int64_t i = 0; ok && i < run->repeats; i++) {
        named_tensors outputs = {0};

        ok = run_once(run, &outputs, &times[i], err);
        named_free(&outputs);
    }
    *median = median_of(times, (size_t)MAX(run->repeats, 1));
    free(times);
    return ok;
}

static bool execute(tf2js_job *job, struct running *run, double *median)
{
    struct module *module = run->source.module;

    enter_stage(job, STAGE_RUNNING, NULL);
    if (!drop_unrunnable_extras(module, &job->err))
        return false;
    run->session = session_new(module, &run->executor.options, &job->err);
    if (!run->session)
        return false;
    if (!run->data.samples.dataset) {
        synthesize_missing_inputs(job, run);
        return run_and_time(run, median, &job->err);
    }
    run->over_data = (struct sample_run){
        .session = run->session, .module = module, .keeps_all = has_option(job, OPT_FETCH)};
    if (!run_samples(&run->over_data, &run->data.samples, &job->progress, &run->outputs, &job->err))
        return false;
    *median =
        median_of(run->over_data.milliseconds.items, (size_t)run->over_data.milliseconds.count);
    return true;
}

static bool save_fetches(tf2js_job *job, const named_tensors *outputs)
{
    for (int i = 0; i < job->values[OPT_FETCH].count; i++) {
        const char *name, *path;

        if (!option_pair(job, OPT_FETCH, i, &name, &path) ||
            !tensor_file_write(path, named_find(outputs, name), &job->err))
            return false;
    }
    return true;
}

static void put_output(cJSON *list, const struct named_tensor *result)
{
    const struct tensor *tensor = result->tensor;
    int64_t shown = dtype_is_handle(tensor->dtype) ? 0 : MIN(tensor->count, VALUES_SHOWN);
    cJSON *values =
        put_array(put_tensor(list, result->name, tensor->dtype, &tensor->shape), "first_values");

    for (int64_t i = 0; i < shown; i++) {
        double number = tensor->dtype == DT_STRING ? 0 : tensor_get(tensor, i);

        if (tensor->dtype == DT_STRING)
            put_text(values, NULL, tensor->strings[i].bytes);
        else if (isfinite(number))
            put_number(values, NULL, number);
        else
            put_text(values, NULL, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
    }
}

static void report_samples(tf2js_job *job, const struct running *run)
{
    put_number(job->report, "samples", samples_count(&run->data.samples));
    report_accuracy(job, "accuracy", &run->over_data.accuracy);
    report_times(job, &run->over_data.times);
}

static bool report_run(tf2js_job *job, const struct running *run, double median)
{
    cJSON *list = put_array(job->report, "outputs");
    struct diagnostic half_fault;

    for (int i = 0; i < run->outputs.count; i++)
        put_output(list, &run->outputs.items[i]);
    report_images(job, &run->source.images);
    put_number(job->report, "median_ms", median);
    put_number(job->report, "repeats", run->repeats);
    if (run->data.samples.dataset)
        report_samples(job, run);

    report_executor(job, &run->executor, run->source.module);
    if (!executor_check_halves(&run->executor, &half_fault))
        add_warning(&job->diagnostics, run->source.path, "%s", error_line(&half_fault).text);
    return !run->executor.options.profile || report_profile(job, &run->profile);
}

bool command_run(tf2js_job *job)
{
    struct running run = {0};
    double median = 0;
    bool ok = take_options(job, &run) && source_open(job, &run.source, job->operands[0]) &&
              check_saved_files(job, &run.source.info) &&
              settle_images(job, &run.source, &run.source) &&
              decode_fed_pictures(job, run.source.module, &run.source.images, &run.inputs) &&
              data_open(job, &run.data, run.source.module, &run.source.images, &run.inputs, true) &&
              source_conclude(job, &run.source, execute(job, &run, &median)) &&
              save_fetches(job, &run.outputs) && report_run(job, &run, median);

    sample_run_free(&run.over_data);
    data_close(&run.data);
    named_free(&run.outputs);
    named_free(&run.inputs);
    session_free(run.session);
    profile_free(&run.profile);
    executor_close(&run.executor);
    source_close(&run.source);
    return ok;
}
