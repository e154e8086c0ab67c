#include "base/mention.h"
#include "unit/support/harness.h"

static bool spell_in_brackets(void *context, const char *name, const char *value, struct text *out)
{
    (void)context;
    if (!streq(name, "set"))
        return false;
    text_addf(out, "<%s|%s>", name, value ? value : "");
    return true;
}

static void assert_spelled(const char *text, const char *wanted)
{
    struct text out = {0};

    text_add_spelled(&out, text, spell_in_brackets, NULL);
    ck_assert_str_eq(text_string(&out), wanted);
    text_free(&out);
}

START_TEST(mentions_are_spelled)
{
    assert_spelled("a " OPTION("set") ", " OPTION_IS("set", "x=1") ".", "a <set|>, <set|x=1>.");
}
END_TEST

START_TEST(a_name_cannot_end_the_value_that_holds_it)
{
    assert_spelled(option_is("set", "%s=0", "a" MENTION_END "; b\n\\x41").text,
                   "<set|a" MENTION_END "; b\n\\x41=0>");
}
END_TEST

START_TEST(marks_that_name_no_option_stay_text)
{
    assert_spelled(OPTION("other") MENTION_BEGIN OPTION("set") MENTION_BEGIN,
                   OPTION("other") MENTION_BEGIN "<set|>" MENTION_BEGIN);
}
END_TEST

SUITE(mention)
{
    tcase_add_test(tests, mentions_are_spelled);
    tcase_add_test(tests, a_name_cannot_end_the_value_that_holds_it);
    tcase_add_test(tests, marks_that_name_no_option_stay_text);
}
