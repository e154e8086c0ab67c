/* Cancelling a run. The recorded cases check the executor's numbers. */
#include "exec/exec.h"

#include "unit/support/harness.h"
#include "unit/support/ir_parser.h"

struct canceller {
    struct observer observer;
    atomic_bool cancelled;
    int nodes_seen;
};

static void cancel_after_neg(struct observer *self, const struct node *node,
                             struct tensor **outputs)
{
    struct canceller *canceller = (struct canceller *)self;

    (void)outputs;
    canceller->nodes_seen++;
    canceller->cancelled = node->op == OP_Neg;
}

START_TEST(stops_before_the_next_node_and_can_run_again)
{
    /* Reshape allocates nothing, so no check of a tensor's size notices the flag. */
    const char *text = "graph main(x: float32[], shape: int32[0]) {\n"
                       "    a = Neg(x)\n"
                       "    b = Reshape(a, shape)\n"
                       "    return out=b\n"
                       "}\n";
    struct module *module = parse_ir(&text);
    struct canceller canceller = {.observer = {cancel_after_neg}};
    struct limits limits = default_limits;
    struct tensor *args[] = {tensor_scalar(DT_FLOAT, 2), tensor_new(DT_INT32, &SHAPE(0))};
    struct tensor *result = NULL;
    struct diagnostic err;

    limits.cancelled = &canceller.cancelled;
    module->limits = &limits;

    struct session *session =
        session_new(module, &(struct exec_options){.observer = &canceller.observer}, &err);

    assert_ok(session, &err);
    ck_assert(!session_run(session, args, &result, &err));
    ck_assert_int_eq(err.cause, CAUSE_CANCELLED);
    ck_assert_int_eq(canceller.nodes_seen, 3);
    ck_assert_ptr_null(result);

    limits.cancelled = NULL;
    assert_ok(session_run(session, args, &result, &err), &err);
    ck_assert_float_eq(result->f32[0], -2);
    tensor_release(result);
    tensors_release(args, 2);
    session_free(session);
    module_free(module);
}
END_TEST

SUITE(exec)
{
    tcase_add_test(tests, stops_before_the_next_node_and_can_run_again);
}
