/* The cases in tests/passes, which its README describes. */
#ifndef TESTS_PASS_CASE_H
#define TESTS_PASS_CASE_H

#include "passes/rewrite.h"

int pass_case_count(void);
/* Converts the case, and fails the test unless it ends as the case wants, with the same values.
 * `on_firing`, which may be NULL, is told of the rules that fire unless the case is a refusal. */
void pass_case_run(int index, void (*on_firing)(const struct rule *rule));

#endif
