/* Replays each input with which a fault was found. See tests/fuzz/README.md. */
#include <glob.h>

#include "base/path.h"
#include "fuzz/targets.h"
#include "unit/support/harness.h"

static const char PATTERN[] = "tests/fuzz/kept/*/*";

/* A fault ends the process, and so fails the test. Many show only under the sanitizers. */
START_TEST(survives_a_kept_input)
{
    glob_t paths;
    size_t size;

    ck_assert_int_eq(glob(PATTERN, 0, NULL, &paths), 0);

    const char *path = paths.gl_pathv[_i], *input = read_file(path, &size);
    char *folder = path_folder(path);
    const struct fuzz_target *target = find_target(path_base(folder));

    ck_assert_msg(target, "%s names no target", folder);
    ck_assert_msg(starts_with(input, "==> "), "%s is no bundle", path);
    run_target(target, (struct span){(const uint8_t *)input, size}, scratch_path("input"));
    free(folder);
    globfree(&paths);
}
END_TEST

SUITE(fuzz)
{
    glob_t paths;
    bool found = glob(PATTERN, 0, NULL, &paths) == 0;

    tcase_add_loop_test(tests, survives_a_kept_input, 0, found ? (int)paths.gl_pathc : 1);
    globfree(&paths);
}
