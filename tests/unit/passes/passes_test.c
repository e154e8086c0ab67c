/* Runs the cases of tests/passes, which its README describes. */
#include "unit/support/harness.h"
#include "unit/support/pass_case.h"

START_TEST(gives_the_wanted_ops_and_the_same_values)
{
    pass_case_run(_i, NULL);
}
END_TEST

SUITE(passes)
{
    tcase_add_loop_test(tests, gives_the_wanted_ops_and_the_same_values, 0,
                        MAX(pass_case_count(), 1));
}
