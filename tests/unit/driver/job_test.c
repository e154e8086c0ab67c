/* The library as a host uses it, through tf2js.h alone. */
#include <locale.h>
#include <pthread.h>

#include "base/path.h"
#include "tf2js.h"
#include "unit/support/harness.h"

#define DEMO "testdata/demo/shapes.pb"
#define KERAS "testdata/cases/keras/classifier_keras2.h5"

struct host {
    tf2js_job *job;
    const char *model, *folder;
    int steps_left; /* calls of the progress callback before it cancels */
    tf2js_status status;
    pthread_t thread;
};

static void cancel_in_time(void *context, const char *task, uint64_t done, uint64_t total)
{
    struct host *host = context;

    (void)task, (void)done, (void)total;
    if (host->steps_left-- == 0)
        tf2js_cancel(host->job);
}

/* Quantizing reads a fraction from an option, and writes fractions into model.json. */
static void *convert(void *context)
{
    struct host *host = context;

    host->job = tf2js_new();
    tf2js_set(host->job, "quantize", "uint8");
    tf2js_set(host->job, "max-error", "0.5");
    tf2js_set(host->job, "threads", "2");
    tf2js_on_progress(host->job, cancel_in_time, host);
    host->status = tf2js_convert(host->job, host->model, host->folder);
    return NULL;
}

static const char *model_json_of(const struct host *host)
{
    char *path = path_join(host->folder, "model.json");
    const char *text = read_file(path, NULL);

    free(path);
    return text;
}

static void use_decimal_comma(void)
{
    char *command = xformat("localedef -i de_DE -f ISO-8859-1 '%s'", scratch_path("comma"));

    ck_assert_msg(system(command) == 0, "localedef failed: install the package locales");
    free(command);
    setenv("LOCPATH", scratch_path(""), 1);
    ck_assert(setlocale(LC_NUMERIC, "comma"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

START_TEST(threads_convert_under_a_decimal_comma_while_one_is_cancelled)
{
    struct host alone[] = {{.model = DEMO, .folder = scratch_path("a"), .steps_left = -1},
                           {.model = KERAS, .folder = scratch_path("b"), .steps_left = -1}};
    struct host together[] = {{.model = DEMO, .folder = scratch_path("c"), .steps_left = -1},
                              {.model = KERAS, .folder = scratch_path("d"), .steps_left = -1},
                              {.model = KERAS, .folder = scratch_path("e"), .steps_left = 3}};

    convert(&alone[0]);
    convert(&alone[1]);
    use_decimal_comma();
    for (size_t i = 0; i < COUNT_OF(together); i++)
        ck_assert_int_eq(pthread_create(&together[i].thread, NULL, convert, &together[i]), 0);
    for (size_t i = 0; i < COUNT_OF(together); i++)
        pthread_join(together[i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(alone); i++) {
        ck_assert_msg(together[i].status == TF2JS_OK, "%s", tf2js_report(together[i].job));
        ck_assert(streq(model_json_of(&together[i]), model_json_of(&alone[i])));
        ck_assert(streq(tf2js_report(together[i].job), tf2js_report(alone[i].job)));
        tf2js_free(alone[i].job);
        tf2js_free(together[i].job);
    }
    ck_assert_int_eq(together[2].status, TF2JS_CANCELLED);
    ck_assert(!path_is_folder(together[2].folder));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    tf2js_free(together[2].job);
    setlocale(LC_NUMERIC, "C");
}
END_TEST

START_TEST(cancelling_at_any_point_leaves_nothing_and_blames_nothing)
{
    tf2js_status status = TF2JS_CANCELLED;
    int steps = 0;

    for (; status == TF2JS_CANCELLED; steps += 1 + steps / 2) {
        struct host host = {.model = DEMO, .folder = scratch_path("out"), .steps_left = steps};

        convert(&host);
        status = host.status;
        ck_assert_int_eq(status, host.steps_left < 0 ? TF2JS_CANCELLED : TF2JS_OK);
        ck_assert(path_is_folder(host.folder) == (status == TF2JS_OK));
        if (status == TF2JS_CANCELLED) {
            ck_assert_str_eq(tf2js_error(host.job)->cause, "cancelled");
            ck_assert(!strstr(tf2js_report(host.job), "verified"));
            ck_assert_int_eq(tf2js_inspect(host.job, DEMO), TF2JS_CANCELLED);
        }
        tf2js_free(host.job);
    }
    ck_assert_int_gt(steps, 10);
}
END_TEST

static const struct {
    const char *name, *value, *message;
} wrong_options[] = {
    {"quantise", "uint8", "there is no option quantise"},
    {"quantize", NULL, "`quantize` needs a value"},
    {"gzip", "yes", "`gzip` takes no value"},
    {"repeat", "3", "convert does not take `repeat`"},
    {"shard-size", "4,5M", "`shard-size` takes a size"},
    {"dump-after", "lowr", "there is no pass named lowr"},
};

START_TEST(a_wrong_option_fails_before_the_model_is_read)
{
    tf2js_job *job = tf2js_new();

    tf2js_set(job, wrong_options[_i].name, wrong_options[_i].value);
    ck_assert_int_eq(tf2js_convert(job, "missing.pb", scratch_path("out")), TF2JS_BAD_USAGE);
    assert_contains(tf2js_error(job)->message, wrong_options[_i].message);
    assert_contains(tf2js_report(job), "\"exit_status\":\t2");
    tf2js_free(job);
}
END_TEST

static const char *spell_as_keyword(void *context, const char *name, const char *value)
{
    text_clear(context);
    text_addf(context, "%s=<%s>", name, value ? value : "...");
    return text_string(context);
}

START_TEST(the_host_spells_options_and_a_job_serves_again)
{
    tf2js_job *job = tf2js_new();
    struct text spelling = {0};

    ck_assert(!tf2js_report(job) && !tf2js_error(job));
    tf2js_on_spelling(job, spell_as_keyword, &spelling);
    tf2js_set(job, "limit", "nodes=10");
    ck_assert_int_eq(tf2js_inspect(job, DEMO), TF2JS_BAD_INPUT);
    ck_assert_str_eq(tf2js_error(job)->cause, "limit");
    assert_contains(tf2js_error(job)->remedy, "raise it with limit=<nodes=N>.");
    tf2js_set(job, "limit", "nodes=1000");
    ck_assert_int_eq(tf2js_inspect(job, DEMO), TF2JS_OK);
    ck_assert(!tf2js_error(job));
    text_free(&spelling);
    tf2js_free(job);
}
END_TEST

static void collect(void *context, const tf2js_diagnostic *found)
{
    text_addf(context, "%s/%s/%s: %.12s\n", found->severity, found->cause, found->place,
              found->message);
}

START_TEST(the_host_hears_of_dumps_and_of_an_unverified_model)
{
    tf2js_job *job = tf2js_new();
    struct text heard = {0};

    write_text_file(
        scratch_path("constant.pbtxt"),
        "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
        "  attr { key: 'shape' value { shape { dim { size: 3 } } } } }"
        "node { name: 'y' op: 'ZerosLike' input: 'x' }");
    tf2js_set(job, "dump-after", "fuse");
    tf2js_on_diagnostic(job, collect, &heard);
    ck_assert_int_eq(tf2js_convert(job, scratch_path("constant.pbtxt"), scratch_path("out")),
                     TF2JS_OK);
    assert_contains(text_string(&heard), "dump//fuse: ");
    assert_contains(text_string(&heard), "warning/check/: NOT VERIFIED");
    text_free(&heard);
    tf2js_free(job);
}
END_TEST

SUITE(job)
{
    tcase_add_test(tests, threads_convert_under_a_decimal_comma_while_one_is_cancelled);
    tcase_add_test(tests, cancelling_at_any_point_leaves_nothing_and_blames_nothing);
    tcase_add_loop_test(tests, a_wrong_option_fails_before_the_model_is_read, 0,
                        COUNT_OF(wrong_options));
    tcase_add_test(tests, the_host_spells_options_and_a_job_serves_again);
    tcase_add_test(tests, the_host_hears_of_dumps_and_of_an_unverified_model);
}
