/* What all Check suites share. Tests run from the repository's root. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <check.h>

#include "base/diagnostic.h"
#include "base/text.h"

/* Declares a file's suite. The body adds tests to `tests`: SUITE(shape) { tcase_add_test(...); } */
#define SUITE(name)                                                                                \
    static void add_##name##_tests(TCase *tests);                                                  \
    __attribute__((constructor)) static void register_##name##_suite(void)                         \
    {                                                                                              \
        register_suite(#name, add_##name##_tests);                                                 \
    }                                                                                              \
    static void add_##name##_tests(TCase *tests)

void register_suite(const char *name, void (*add_tests)(TCase *tests));

#define assert_ok(call, err) ck_assert_msg(call, "%s failed: %s", #call, error_line(err).text)
#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" is not in \"%.1500s\"", part, text)

/* Counts the running test as skipped, not passed. Call it once, and then return from the test. */
void skip_test(const char *why);

/* A path inside an empty folder that is the running test's own and is removed after it. */
const char *scratch_path(const char *name);
void write_file(const char *path, const void *bytes, size_t size);
void write_text_file(const char *path, const char *text);
/* NUL-terminated, and freed after the test. `size` may be NULL. */
const char *read_file(const char *path, size_t *size);

#endif
