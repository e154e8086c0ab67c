#include "tensor/named.h"
#include "unit/support/harness.h"

/* A short list is searched and a long one is indexed, with the same results. */
START_TEST(lists_of_any_length_find_the_same)
{
    static const char *const names[] = {"a:0", "a", "b:0", "c", "d:1"};
    named_tensors list = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        named_add(&list, names[i], tensor_new(DT_FLOAT, &SCALAR_SHAPE));
    for (int i = 0; i < 20 * _i; i++)
        named_add(&list, "c", tensor_new(DT_FLOAT, &SCALAR_SHAPE));
    ck_assert_ptr_eq(named_find(&list, "a:0"), list.items[0].tensor);
    ck_assert_ptr_eq(named_find(&list, "a"), list.items[1].tensor);
    ck_assert_ptr_eq(named_find(&list, "b"), list.items[2].tensor);
    ck_assert_ptr_eq(named_find(&list, "c:0"), list.items[3].tensor);
    ck_assert_ptr_eq(named_find(&list, "d:1"), list.items[4].tensor);
    ck_assert_ptr_null(named_find(&list, "d"));
    ck_assert_ptr_null(named_find(&list, "b:0:0"));
    named_free(&list);
}
END_TEST

SUITE(named)
{
    tcase_add_loop_test(tests, lists_of_any_length_find_the_same, 0, 2);
}
