/* cJSON as a host has set it up, and out of memory. */
#include <errno.h>
#include <unistd.h>

#include "base/json.h"
#include "unit/support/harness.h"

enum { OUT_OF_MEMORY_STATUS = 4 };

static int allocations_left;

static void *allocate_for_host(size_t size)
{
    if (allocations_left-- != 0)
        return malloc(size);
    errno = ENOMEM;
    return NULL;
}

/* Takes more than 12 allocations. */
static void parse_build_and_print(void)
{
    static const char text[] = "{\"a\":[0.5]}";
    cJSON *root = json_parse(text, strlen(text), NULL);

    ck_assert(root);
    cJSON_AddItemToObject(root, "b", cJSON_Duplicate(json_member(root, "a"), true));
    cJSON_AddStringToObject(root, "c", "d");

    char *printed = json_print(root, false);

    ck_assert_str_eq(printed, "{\"a\":[0.5],\"b\":[0.5],\"c\":\"d\"}");
    free(printed);
    cJSON_Delete(root);
}

START_TEST(the_hosts_allocator_stays_in_place)
{
    allocations_left = 1000;
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_host, free});
    parse_build_and_print();
    cJSON_InitHooks(NULL);
    ck_assert_int_lt(allocations_left, 1000 - 12);
}
END_TEST

static void exit_out_of_memory(size_t size)
{
    (void)size;
    _exit(OUT_OF_MEMORY_STATUS);
}

START_TEST(each_failed_allocation_is_out_of_memory)
{
    allocations_left = _i;
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_host, free});
    out_of_memory_handler = exit_out_of_memory;
    parse_build_and_print();
}
END_TEST

SUITE(json)
{
    tcase_add_test(tests, the_hosts_allocator_stays_in_place);
    tcase_add_loop_exit_test(tests, each_failed_allocation_is_out_of_memory, OUT_OF_MEMORY_STATUS,
                             0, 13);
}
