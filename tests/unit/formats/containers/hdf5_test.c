/* HDF5 files read in a child process and in this one. */
#include <pthread.h>

#include "formats/containers/hdf5.h"
#include "unit/support/harness.h"

#ifdef HAVE_HDF5

#define MODEL "testdata/cases/keras/with_loss_keras2.h5"

/* `cut` bytes are left off the end. */
static struct hdf5_file *read_hdf5(const char *path, size_t cut, bool may_fork,
                                   struct diagnostic *err)
{
    struct limits limits = default_limits;
    struct buffer *bytes = buffer_open(path, NULL, err);

    assert_ok(bytes, err);
    limits.may_fork = may_fork;

    struct hdf5_file *file = hdf5_read(bytes, 0, bytes->size - cut, &limits, err);

    buffer_release(bytes);
    return file;
}

static bool is_same_file(const struct hdf5_file *a, const struct hdf5_file *b)
{
    bool same = a->datasets.count == b->datasets.count &&
                streq(hdf5_attribute(a, "", "model_config").items[0],
                      hdf5_attribute(b, "", "model_config").items[0]);

    for (int i = 0; same && i < a->datasets.count; i++) {
        struct tensor *x = constant_load(a->datasets.items[i].constant, NULL);
        struct tensor *y = constant_load(hdf5_dataset(b, a->datasets.items[i].path), NULL);

        same = tensor_equal(x, y);
        tensor_release(x);
        tensor_release(y);
    }
    return same;
}

/* Returns `wanted` if every read gives the same, else NULL. */
static void *read_repeatedly(void *wanted)
{
    struct diagnostic err;

    for (int i = 0; wanted && i < 20; i++) {
        struct hdf5_file *file = read_hdf5(MODEL, 0, false, &err);

        wanted = file && is_same_file(wanted, file) ? wanted : NULL;
        hdf5_free(file);
    }
    return wanted;
}

START_TEST(two_threads_read_what_the_child_process_does)
{
    struct diagnostic err;
    struct hdf5_file *forked = read_hdf5(MODEL, 0, true, &err);
    pthread_t other;
    void *theirs;

    assert_ok(forked, &err);
    ck_assert_int_gt(forked->datasets.count, 0);
    ck_assert_int_eq(pthread_create(&other, NULL, read_repeatedly, forked), 0);
    ck_assert(read_repeatedly(forked));
    pthread_join(other, &theirs);
    ck_assert(theirs);
    hdf5_free(forked);
}
END_TEST

static const struct {
    const char *path;
    size_t cut;
    const char *message;
} refusals[] = {
    {MODEL, 9000, "damaged or incomplete"},
    {"testdata/keras/external_link.h5", 0, "points outside the file"},
    {"testdata/keras/external_storage.h5", 0, "points outside the file"},
};

START_TEST(a_refused_file_does_not_spoil_the_next)
{
    bool may_fork = _i % 2;
    struct diagnostic err;

    ck_assert(!read_hdf5(refusals[_i / 2].path, refusals[_i / 2].cut, may_fork, &err));
    ck_assert_int_eq(err.cause, CAUSE_INPUT);
    assert_contains(err.message, refusals[_i / 2].message);

    struct hdf5_file *next = read_hdf5(MODEL, 0, may_fork, &err);

    assert_ok(next, &err);
    hdf5_free(next);
}
END_TEST

SUITE(hdf5)
{
    tcase_add_test(tests, two_threads_read_what_the_child_process_does);
    tcase_add_loop_test(tests, a_refused_file_does_not_spoil_the_next, 0, 2 * COUNT_OF(refusals));
}

#endif
