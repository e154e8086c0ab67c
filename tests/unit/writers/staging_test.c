/* Staging and publishing in a host with threads, which may cancel. */
#include <pthread.h>

#include "base/path.h"
#include "unit/support/harness.h"
#include "writers/model_files.h"

static bool stage_model(struct staging *staging, struct diagnostic *err)
{
    struct constant *ones = constant_repeat(tensor_scalar(DT_FLOAT, 1), &SHAPE(100));
    struct model_files files = {.format = "graph-model", .members = "\"modelTopology\":{}"};
    struct write_summary summary;

    vec_push(&files.weights, (struct named_weight){"w", ones});

    bool ok = write_model_files(staging, &files, &summary, err);

    vec_free(&files.weights);
    constant_release(ones);
    return ok;
}

/* Returns `folder` if every conversion succeeds, else NULL. */
static void *publish_repeatedly(void *folder)
{
    struct write_options options = {.shard_size = 150};
    struct diagnostic err;

    for (int i = 0; folder && i < 20; i++) {
        struct staging *staging = staging_open(folder, &options, &err);

        if (!staging || !stage_model(staging, &err) || !staging_publish(staging, &err))
            folder = NULL;
        staging_close(staging);
    }
    return folder;
}

START_TEST(two_threads_publish_into_one_folder_or_two)
{
    char *folders[] = {xstrdup(scratch_path("new/a")),
                       xstrdup(scratch_path(_i ? "new/b" : "new/a"))};
    pthread_t other;
    void *theirs;

    ck_assert_int_eq(pthread_create(&other, NULL, publish_repeatedly, folders[1]), 0);
    ck_assert(publish_repeatedly(folders[0]));
    pthread_join(other, &theirs);
    ck_assert(theirs);
    for (int i = 0; i < 2; i++) {
        path_vec names = {0};

        ck_assert(path_list(folders[i], &names, NULL));
        ck_assert_int_eq(names.count, 4); /* model.json and three shards */
        path_vec_free(&names);
        free(folders[i]);
    }
}
END_TEST

START_TEST(a_cancel_ends_the_wait_for_another_thread)
{
    atomic_bool cancelled = true;
    struct write_options first = {0},
                         second = {.limits = &(struct limits){.cancelled = &cancelled}};
    struct diagnostic err;
    struct staging *holder = staging_open(scratch_path("model"), &first, &err);

    assert_ok(holder, &err);
    ck_assert(!staging_open(scratch_path("model"), &second, &err));
    ck_assert_int_eq(err.cause, CAUSE_CANCELLED);
    assert_ok(stage_model(holder, &err) && staging_publish(holder, &err), &err);
    staging_close(holder);
}
END_TEST

START_TEST(nothing_is_published_after_a_cancel)
{
    atomic_bool cancelled = false;
    struct write_options options = {.limits = &(struct limits){.cancelled = &cancelled}};
    struct diagnostic err;
    struct staging *staging = staging_open(scratch_path("model"), &options, &err);

    assert_ok(staging && stage_model(staging, &err), &err);
    cancelled = true;
    ck_assert(_i == 0 ? !stage_model(staging, &err) : !staging_publish(staging, &err));
    ck_assert_int_eq(err.cause, CAUSE_CANCELLED);
    staging_close(staging);
    ck_assert(!path_is_folder(scratch_path("model")));
}
END_TEST

SUITE(staging)
{
    tcase_add_loop_test(tests, two_threads_publish_into_one_folder_or_two, 0, 2);
    tcase_add_test(tests, a_cancel_ends_the_wait_for_another_thread);
    tcase_add_loop_test(tests, nothing_is_published_after_a_cancel, 0, 2);
}
