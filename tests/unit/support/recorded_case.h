/* The cases recorded from TensorFlow, read in process. testdata/README.md describes them. */
#ifndef TESTS_RECORDED_CASE_H
#define TESTS_RECORDED_CASE_H

#include "base/json.h"
#include "passes/pass.h"
#include "verify/runner.h"

struct recorded_case {
    const char *path;
    cJSON *json;
    named_tensors inputs, outputs;
    struct pass_options options;
    struct pass pass; /* holds the module */
    struct diagnostics diagnostics;
    struct diagnostic err;
    struct arena arena;
};

int recorded_case_count(void);
/* Reads the case and its model. Like the functions below, it fails the test on an error. */
void recorded_case_open(struct recorded_case *c, int index);
/* Makes the module runnable, as every command does. */
void recorded_case_prepare(struct recorded_case *c);
/* Runs the passes. Returns false for a case that is refused, or has `convert_args` other than
 * --disable-pass: those are left to tests/tfjs/cases.mjs, which drives the program. */
bool recorded_case_convert(struct recorded_case *c);
void recorded_case_close(struct recorded_case *c);

#endif
