/* The variable ops that no recorded case has. */
#include "passes/prepare.h"
#include "targets/targets.h"
#include "unit/support/harness.h"
#include "unit/support/ir_parser.h"
#include "verify/runner.h"

#define VARIABLE(op) "v = " op "(shape=[3], dtype=float32, saved=float32[3]{1, 2, 3})\n"
#define UPDATE(op, indices)                                                                        \
    VARIABLE("VarHandleOp")                                                                        \
    "write = " op "(v, " indices ", float32[1]{10})\n"                                             \
    "y = ReadVariableOp(v, dtype=float32) after write\n"

static const struct {
    const char *nodes;
    double last; /* of the elements of y */
} rows[] = {
    {UPDATE("ResourceScatterAdd", "int32[1]{2}"), 13},
    {UPDATE("ResourceScatterNdUpdate", "int32[1,1]{2}"), 10},
    {VARIABLE("VariableV2") "y = IsVariableInitialized(v)\n", 1},
};

START_TEST(runs_after_preparing)
{
    char *source = xformat("graph main() {\n%sreturn y\n}\n", rows[_i].nodes);
    const char *text = source;
    struct diagnostics diagnostics = {0};
    struct diagnostic err;
    struct pass_options options = {0};
    struct pass pass = {.module = parse_ir(&text),
                        .target = &tfjs_target,
                        .options = &options,
                        .diagnostics = &diagnostics,
                        .err = &err};
    named_tensors inputs = {0}, outputs = {0};

    assert_ok(expand_module(&pass) && choose_interface(&pass), &err);
    assert_ok(run_by_name(pass.module, &(struct exec_options){0}, &inputs, &outputs, &err), &err);

    const struct tensor *y = outputs.items[0].tensor;

    ck_assert_double_eq(tensor_get(y, y->count - 1), rows[_i].last);
    named_free(&outputs);
    pass_free(&pass);
    module_free(pass.module);
    diagnostics_free(&diagnostics);
    free(source);
}
END_TEST

SUITE(normalize_variables)
{
    tcase_add_loop_test(tests, runs_after_preparing, 0, COUNT_OF(rows));
}
