#include "unit/support/harness.h"

#include <ftw.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/path.h"

enum { MOST_SUITES = 200, SECONDS_PER_TEST = 120 };

static struct {
    const char *name;
    void (*add_tests)(TCase *tests);
} suites[MOST_SUITES];
static int suite_count;
static char *scratch_folder;
static struct arena test_memory;
static FILE *skips; /* a line for each skipped test: a file, because each test is a process */

void register_suite(const char *name, void (*add_tests)(TCase *tests))
{
    suites[suite_count].name = name;
    suites[suite_count++].add_tests = add_tests;
}

void skip_test(const char *why)
{
    fprintf(skips, "skipped %s: %.*s\n", tcase_name(), (int)strcspn(why, "\n"), why);
    fflush(skips);
}

const char *scratch_path(const char *name)
{
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");

        scratch_folder =
            arena_format(&test_memory, "%s/tf2js-test-XXXXXX", parent ? parent : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(scratch_folder));
    }
    return arena_format(&test_memory, "%s/%s", scratch_folder, name);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void clean_up(void)
{
    if (scratch_folder)
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch_folder = NULL;
    arena_free(&test_memory);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    struct diagnostic err;

    assert_ok(path_write(path, bytes, size, &err), &err);
}

void write_text_file(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

const char *read_file(const char *path, size_t *size)
{
    struct diagnostic err;
    struct buffer *file = buffer_open(path, &default_limits, &err);

    assert_ok(file, &err);

    const char *bytes = arena_strndup(&test_memory, (const char *)file->data, file->size);

    if (size)
        *size = file->size;
    buffer_release(file);
    return bytes;
}

/* Prints the skips and the totals, and returns whether the run is a success. */
static bool report(SRunner *runner)
{
    int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner), skipped = 0;

    fseek(skips, 0, SEEK_SET);
    for (int c; (c = getc(skips)) != EOF; putchar(c))
        skipped += c == '\n';
    printf("%d passed, %d failed, %d skipped\n", run - failed - skipped, failed, skipped);
    return failed == 0 && run > 0;
}

int main(void)
{
    skips = tmpfile();
    if (!skips) {
        perror("tmpfile");
        return EXIT_FAILURE;
    }

    SRunner *runner = srunner_create(NULL);

    for (int i = 0; i < suite_count; i++) {
        Suite *suite = suite_create(suites[i].name);
        TCase *tests = tcase_create(suites[i].name);

        tcase_set_timeout(tests, SECONDS_PER_TEST);
        tcase_add_checked_fixture(tests, NULL, clean_up);
        suites[i].add_tests(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);

    bool passed = report(runner);

    srunner_free(runner);
    fclose(skips);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
