#include "targets/tfjs/string/js_regex.h"

#include "unit/support/harness.h"

static const struct {
    const char *pattern, *spelling; /* NULL if the two share none */
    bool may_match_nothing, may_split_an_emoji;
} patterns[] = {
    {"[a-z]+\\d{2,}", .spelling = "[a-z]+\\d{2,}"},
    {"Ab[C-E]", .spelling = "\\x41b[\\x43-\\x45]"},
    {"\\s+", .spelling = "[\\t\\n\\f\\r ]+"},
    {"\\W+", .spelling = "[^\\w]+"},
    {"\\A\\xE9é\\z", .spelling = "^\\xe9\\xe9$"},
    {"[][:digit:]]", .spelling = "[\\]0-9]"},
    {"^|(?:a|b)+", .spelling = "^|(?:a|b)+"},
    {"ab?", .spelling = "ab?"},
    {"a*", "a*", .may_match_nothing = true},
    {"a|b{0,2}", "a|b{0,2}", .may_match_nothing = true},
    {"a.", "a[^\\n]", .may_split_an_emoji = true},
    {.pattern = "(?i)a"},
    {.pattern = "(?P<name>a)"},
    {.pattern = "\\p{L}"},
    {.pattern = "\\x{41}"},
    {.pattern = "猫"},
    {.pattern = "[\\S]"},
    {.pattern = "[[:graph:]]"},
    {.pattern = "[a"},
    {.pattern = "a\\"},
};

static bool canonicalize(const char *pattern, struct js_regex *regex)
{
    return canonicalize_regex((struct string){pattern, strlen(pattern)}, regex);
}

START_TEST(canonical_form_is_a_fixed_point)
{
    struct js_regex regex, again;

    ck_assert_int_eq(canonicalize(patterns[_i].pattern, &regex), patterns[_i].spelling != NULL);
    if (patterns[_i].spelling) {
        ck_assert_str_eq(text_string(&regex.pattern), patterns[_i].spelling);
        ck_assert_int_eq(regex.may_match_nothing, patterns[_i].may_match_nothing);
        ck_assert_int_eq(regex.may_split_an_emoji, patterns[_i].may_split_an_emoji);
        ck_assert(canonicalize(patterns[_i].spelling, &again));
        ck_assert_str_eq(text_string(&again.pattern), patterns[_i].spelling);
        text_free(&again.pattern);
    }
    text_free(&regex.pattern);
}
END_TEST

SUITE(js_regex)
{
    tcase_add_loop_test(tests, canonical_form_is_a_fixed_point, 0, (int)COUNT_OF(patterns));
}
