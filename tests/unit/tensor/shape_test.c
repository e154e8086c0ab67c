#include "tensor/shape.h"
#include "unit/support/harness.h"

static struct shape parsed(const char *text)
{
    struct shape shape;

    ck_assert(shape_parse(&text, &shape));
    return shape;
}

static const struct {
    const char *a, *b, *result;
} broadcasts[] = {
    {"[2,1,5]", "[3,1]", "[2,3,5]"}, {"[?,4]", "[3,1]", "[3,4]"}, {"[?]", "[1]", "[?]"},
    {"[]", "[0,2]", "[0,2]"},        {"[*]", "[2]", "[*]"},       {"[2,3]", "[2]", NULL},
};

START_TEST(broadcasts_like_numpy)
{
    struct shape a = parsed(broadcasts[_i].a), b = parsed(broadcasts[_i].b), result;

    ck_assert_int_eq(shape_broadcast(&a, &b, &result), broadcasts[_i].result != NULL);
    if (broadcasts[_i].result) {
        struct label label = shape_label(&result);

        ck_assert_str_eq(label.text, broadcasts[_i].result);
    }
}
END_TEST

START_TEST(reads_unknown_sizes_as_people_write_them)
{
    struct shape shape = parsed("[None, -1, ?, 3]");

    ck_assert(shape_equal(&shape, &SHAPE(UNKNOWN, UNKNOWN, UNKNOWN, 3)));
}
END_TEST

START_TEST(refuses_sizes_whose_product_overflows)
{
    int64_t dims[] = {INT64_C(1) << 40, 0, INT64_C(1) << 40};
    struct shape shape;
    struct diagnostic err;

    ck_assert(!shape_from_dims(&shape, dims, 3, &err));
    assert_contains(error_line(&err).text, "impossibly large");
}
END_TEST

SUITE(shape)
{
    tcase_add_loop_test(tests, broadcasts_like_numpy, 0, COUNT_OF(broadcasts));
    tcase_add_test(tests, reads_unknown_sizes_as_people_write_them);
    tcase_add_test(tests, refuses_sizes_whose_product_overflows);
}
