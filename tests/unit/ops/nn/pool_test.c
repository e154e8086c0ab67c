/* Windows that the recorded cases are too small for. */
#include "ir/build/build.h"
#include "unit/support/harness.h"

START_TEST(the_average_of_a_flat_picture_is_exact)
{
    enum { SIDE = 100, CHANNELS = 70 };
    struct module *module = module_new(&default_limits);
    struct builder b = {module->main, "test"};
    struct tensor *picture = tensor_new(DT_FLOAT, &SHAPE(1, SIDE, SIDE, CHANNELS)), *means = NULL;
    struct value *x = graph_add_arg(b.graph, "x", DT_FLOAT, &picture->shape);
    struct value *pooled =
        emit(&b, OP_AvgPool, VALUES(x),
             ATTRS(INTS_ATTR("ksize", 1, SIDE, SIDE, 1), INTS_ATTR("strides", 1, 1, 1, 1),
                   STRING_ATTR("padding", "VALID")));
    struct diagnostic err;

    for (int64_t i = 0; i < picture->count; i++)
        picture->f32[i] = (float)(i % CHANNELS) / 7;
    assert_ok(evaluate_node(pooled->def, &picture, &means, &err), &err);
    for (int channel = 0; channel < CHANNELS; channel++)
        ck_assert_float_eq(means->f32[channel], picture->f32[channel]);
    tensor_release(means);
    tensor_release(picture);
    module_free(module);
}
END_TEST

SUITE(pooling)
{
    tcase_add_test(tests, the_average_of_a_flat_picture_is_exact);
}
