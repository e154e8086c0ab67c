/* What the rows of the op table must agree on. */
#include "ir/op.h"

#include "ops/core/ops.h"
#include "ops/quantized/quantized.h"
#include "unit/support/harness.h"

#define assert_trait(op, trait, expected)                                                          \
    ck_assert_msg(op_has(op, trait) == (expected), "%s: " #trait " is wrong", op_name(op))

/* A new version of an op shares its kernel, and must not forget the trait. */
START_TEST(traits_follow_the_kernels)
{
    for (enum op op = OP_Results + 1; op < OP_COUNT; op++) {
        cpu_kernel *kernel = op_cpu_kernel(op);

        assert_trait(op, MEASURES, kernel == cpu_measure);
        assert_trait(op, JOINS, kernel == cpu_concat || kernel == cpu_pack);
        assert_trait(op, PADS, kernel == cpu_pad || kernel == cpu_mirror_pad);
        assert_trait(op, GATHERS, kernel == cpu_gather || kernel == cpu_gather_nd);
        assert_trait(op, TRANSPOSED_CONV, kernel == cpu_conv_transpose);
        assert_trait(op, FUSED_BATCH_NORM, kernel == cpu_batch_norm);
        assert_trait(op, SUPPRESSES_BOXES, kernel == cpu_nms);
        assert_trait(op, EIGHT_BIT, float_twin(op) != OP_Unknown || op == OP_RequantizationRange);
    }
}
END_TEST

START_TEST(an_op_without_a_kernel_says_what_becomes_of_it)
{
    for (enum op op = OP_Results + 1; op < OP_COUNT; op++)
        ck_assert_msg(op_has_kernel(op) || op_has(op, CONTROL | RESOLVED | READS_DATASET | DECODES),
                      "%s", op_name(op));
}
END_TEST

START_TEST(finds_an_op_in_a_list)
{
    ck_assert(op_among(OP_Ceil, OP_Floor, OP_Ceil));
    ck_assert(op_among(OP_Unknown, OP_Floor, OP_Unknown));
    ck_assert(!op_among(OP_Unknown, OP_Floor, OP_Ceil));
}
END_TEST

SUITE(op)
{
    tcase_add_test(tests, traits_follow_the_kernels);
    tcase_add_test(tests, an_op_without_a_kernel_says_what_becomes_of_it);
    tcase_add_test(tests, finds_an_op_in_a_list);
}
