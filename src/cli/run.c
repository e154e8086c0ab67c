/* tf2js run MODEL */
#include <inttypes.h>

#include "base/os.h"
#include "cli/describe.h"
#include "cli/executor.h"
#include "cli/run_samples.h"
#include "exec/profile.h"
#include "formats/samples/tensor_file.h"
#include "passes/prepare.h"
#include "verify/runner.h"
#include "verify/synthetic.h"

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
    uint64_t seed;
};

static bool names_input(const name_vec *inputs, const char *name)
{
    for (int i = 0; i < inputs->count; i++)
        if (starts_with(inputs->items[i], name) && strchr("[", inputs->items[i][strlen(name)]))
            return true;
    return false;
}

/* Any tensor may be fed or fetched, so these names cut the graph as --inputs and --outputs do. */
static bool name_fed_and_fetched(struct cli *cli, struct running *run)
{
    struct pass_options *chosen = &run->source.options;

    for (int i = 0; i < run->inputs.count; i++)
        if (!names_input(&chosen->inputs, run->inputs.items[i].name))
            vec_push(&chosen->inputs, run->inputs.items[i].name);
    for (int i = 0; i < cli->args.values[OPT_FETCH].count; i++) {
        const char *name, *path;

        if (!option_pair(&cli->args, OPT_FETCH, i, &name, &path, &cli->err))
            return false;
        if (find_tensor_name(&chosen->outputs, name) == UNKNOWN)
            vec_push(&chosen->outputs, name);
    }
    return true;
}

static bool take_options(struct cli *cli, struct running *run)
{
    if (!option_int(&cli->args, OPT_REPEAT, 1, MOST_REPEATS, &run->repeats, &cli->err) ||
        !option_seed(&cli->args, &run->seed, &cli->err) ||
        !source_take_options(cli, &run->source) ||
        !read_tensor_option(cli, OPT_FEED, &run->inputs) || !name_fed_and_fetched(cli, run) ||
        !executor_open(cli, &run->executor))
        return false;
    if (has_option(&cli->args, OPT_DATA) && run->repeats > 0)
        return bad_usage(&cli->err,
                         "--repeat times one set of inputs, so it cannot go with --data");
    run->executor.options.task = "running";
    run->executor.options.keep_weights = run->repeats > 0 || has_option(&cli->args, OPT_DATA);
    if (has_option(&cli->args, OPT_DATA))
        run->executor.options.progress = NULL;
    if (has_option(&cli->args, OPT_PROFILE) || has_option(&cli->args, OPT_TRACE))
        run->executor.options.profile = &run->profile;
    return true;
}

/* Good enough for timing and for a first look, but never for results that are saved. */
static void make_up_missing_inputs(struct cli *cli, struct running *run)
{
    int given = run->inputs.count;
    struct diagnostic ignored; /* the run itself names the input that has no value */

    if (has_option(&cli->args, OPT_FETCH))
        return;
    for (int shape = 0; shape < SHAPE_GUESSES; shape++)
        if (make_up_inputs(run->source.module, (struct guess){shape, 0, run->seed, 1}, &run->inputs,
                           &ignored))
            break;
    for (int i = given; i < run->inputs.count; i++)
        add_note(&cli->diagnostics, run->inputs.items[i].name,
                 "not fed, so it gets made-up values of shape %s",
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

static bool execute(struct cli *cli, struct running *run, double *median)
{
    struct module *module = run->source.module;

    if (!drop_unrunnable_extras(module, &cli->err))
        return false;
    run->session = session_new(module, &run->executor.options, &cli->err);
    if (!run->session)
        return false;
    if (!run->data.samples.dataset) {
        make_up_missing_inputs(cli, run);
        return run_and_time(run, median, &cli->err);
    }
    run->over_data = (struct sample_run){
        .session = run->session, .module = module, .keeps_all = has_option(&cli->args, OPT_FETCH)};
    if (!run_samples(&run->over_data, &run->data.samples, &cli->progress, &run->outputs, &cli->err))
        return false;
    *median =
        median_of(run->over_data.milliseconds.items, (size_t)run->over_data.milliseconds.count);
    return true;
}

static bool save_fetches(struct cli *cli, const named_tensors *outputs)
{
    for (int i = 0; i < cli->args.values[OPT_FETCH].count; i++) {
        const char *name, *path;

        if (!option_pair(&cli->args, OPT_FETCH, i, &name, &path, &cli->err) ||
            !tensor_file_write(path, named_find(outputs, name), &cli->err))
            return false;
    }
    return true;
}

static void describe_output(struct cli *cli, cJSON *list, const struct named_tensor *result)
{
    const struct tensor *tensor = result->tensor;
    int64_t shown = dtype_is_handle(tensor->dtype) ? 0 : MIN(tensor->count, VALUES_SHOWN);
    cJSON *object = cJSON_CreateObject();
    struct text values = {0};

    for (int64_t i = 0; i < shown; i++) {
        if (tensor->dtype == DT_STRING)
            text_addf(&values, " \"%.40s\"", tensor->strings[i].bytes);
        else
            text_addf(&values, " %.7g", tensor_get(tensor, i));
    }
    say(cli, "%-9s %s  %s%s %s%s", list->child ? "" : "Outputs", result->name,
        dtype_name(tensor->dtype), shape_label(&tensor->shape).text, text_string(&values),
        shown < tensor->count ? " ..." : "");
    cJSON_AddItemToObject(object, "name", json_text(result->name));
    cJSON_AddStringToObject(object, "dtype", dtype_name(tensor->dtype));
    cJSON_AddItemToObject(object, "shape", shape_json(&tensor->shape));
    cJSON_AddItemToArray(list, object);
    text_free(&values);
}

static void describe_samples(struct cli *cli, const struct running *run, double median)
{
    int64_t count = samples_count(&run->data.samples);

    cJSON_AddNumberToObject(cli->json, "samples", (double)count);
    say(cli, "Samples   %" PRId64 ", at a median of %.3f ms a batch", count, median);
    describe_accuracy(cli, "Accuracy", "accuracy", &run->over_data.accuracy);
    describe_times(cli, &run->over_data.times);
}

static bool describe_run(struct cli *cli, const struct running *run, double median)
{
    cJSON *list = cJSON_AddArrayToObject(cli->json, "outputs");
    struct diagnostic half_fault;

    for (int i = 0; i < run->outputs.count; i++)
        describe_output(cli, list, &run->outputs.items[i]);
    cJSON_AddNumberToObject(cli->json, "median_ms", median);
    if (run->data.samples.dataset)
        describe_samples(cli, run, median);
    else if (run->repeats > 0)
        say(cli, "Time      %.3f ms, the median of %" PRId64 " warm run%s", median, run->repeats,
            plural(run->repeats));
    else
        say(cli, "Time      %.3f ms, with loading the weights", median);
    executor_report(cli, &run->executor, run->source.module);
    if (!executor_check_halves(&run->executor, &half_fault))
        add_warning(&cli->diagnostics, run->source.path, "%s", error_line(&half_fault).text);
    return !run->executor.options.profile || report_profile(cli, &run->profile);
}

bool command_run(struct cli *cli)
{
    struct running run = {0};
    double median = 0;
    bool ok = take_options(cli, &run) &&
              source_open(cli, &run.source, cli->args.operands.items[0]) &&
              data_open(cli, &run.data, run.source.module, &run.inputs) &&
              source_conclude(cli, &run.source, execute(cli, &run, &median)) &&
              save_fetches(cli, &run.outputs) && describe_run(cli, &run, median);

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
