#include <math.h>

#include "formats/protobuf/text_format.h"
#include "formats/unicode.h"
#include "tensor/dtype.h"
#include "unit/support/harness.h"

struct parsed {
    struct messages messages;
    struct buffer *wire;
    const Tf__AttrValue__List *list;
};

static struct span span_of_text(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static struct parsed parse_list(const char *text)
{
    const ProtobufCMessageDescriptor *type = &tf__attr_value__list__descriptor;
    struct diagnostic err;
    struct parsed parsed = {.wire = text_format_parse(type, span_of_text(text), &err)};

    assert_ok(parsed.wire, &err);
    parsed.list = message_unpack(&parsed.messages, type, span_of_buffer(parsed.wire), &err);
    assert_ok(parsed.list, &err);
    return parsed;
}

static void parsed_free(struct parsed *parsed)
{
    messages_free(&parsed->messages);
    buffer_release(parsed->wire);
}

START_TEST(reads_every_spelling_of_numbers)
{
    struct parsed p = parse_list("i: [-9223372036854775808, 0x1F, 017,] f: 1.5f, f: -inf; f: .5e+1 "
                                 "f: nan b: [t, False] type: [DT_HALF_REF, 9]");

    ck_assert(p.list->n_i == 3 && p.list->n_f == 4 && p.list->n_b == 2 && p.list->n_type == 2);
    ck_assert(p.list->i[0] == INT64_MIN && p.list->i[1] == 31 && p.list->i[2] == 15);
    ck_assert(p.list->f[0] == 1.5F && p.list->f[1] == -INFINITY && p.list->f[2] == 5 &&
              isnan(p.list->f[3]));
    ck_assert(p.list->b[0] && !p.list->b[1]);
    ck_assert((int)p.list->type[0] == DT_HALF && (int)p.list->type[1] == DT_INT64);
    parsed_free(&p);
}
END_TEST

START_TEST(reads_escapes_and_joins_adjacent_strings)
{
    static const char wanted[] = "a#\0\xff\n\"'\x41"
                                 "8\xc3\xa9\xf0\x9f\x98\x80";
    struct parsed p =
        parse_list("s: \"a#\\0\\377\\n\\\"\" # not this\n '\\'\\x418\\u00e9\\U0001F600'");

    ck_assert_uint_eq(p.list->s[0].len, sizeof wanted - 1);
    ck_assert_mem_eq(p.list->s[0].data, wanted, sizeof wanted - 1);
    parsed_free(&p);
}
END_TEST

START_TEST(takes_both_kinds_of_brackets_and_skips_ignored_messages)
{
    struct parsed p =
        parse_list("shape: [{dim <size: 2>}, <>] func { attr { x { y: '}' } } name: 'f' }");

    ck_assert(p.list->n_shape == 2 && p.list->shape[0]->dim[0]->size == 2);
    ck_assert_str_eq(p.list->func[0]->name, "f");
    parsed_free(&p);
}
END_TEST

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"node {\r\n  nmae: 'a'\r\n}", "line 2, column 3: Node has no field named nmae"},
    {"\xef\xbb\xbfnode { name: '\xc3\xa9' op 'x' }", "line 1, column 21: expected a colon"},
    {"node { name: 'a' name: 'b' }", "column 18: name is given twice"},
    {"node {\n name: \"a\n}", "line 2, column 8: this string has no closing quote"},
    {"node { name: 'a\\q' }", "column 16: this escape sequence has no meaning"},
    {"node { name: '\\377' }", "not in UTF-8"},
    {"node { name: a }", "expected a string in quotes, but found a"},
    {"node { attr { value { type: DT_FLOTA } } }", "column 29: expected a known name"},
    {"node { attr { value { f: 1.2.3 } } }", "expected a number"},
    {"node { attr { value { b: yes } } }", "expected true or false"},
    {"node { attr { value { list { i: [1 2] } } } }", "expected a comma or ]"},
    {"version: 2147483648", "a whole number within the field's range"},
    {"version: 1.5", "a whole number"},
    {"node { name: 'a'", "expected a field or }, but the file ends here"},
    {"node < name: 'a' }", "expected a field or >"},
    {"node { } }", "column 10: expected a field, but found }"},
    {"debug_info { a { ", "the file ends here"},
};

START_TEST(says_where_a_mistake_is)
{
    struct diagnostic err;

    ck_assert(!text_format_parse(&tf__graph__descriptor, span_of_text(mistakes[_i].text), &err));
    assert_contains(error_line(&err).text, mistakes[_i].message);
}
END_TEST

START_TEST(converts_utf16_of_either_byte_order)
{
    static const uint8_t texts[][10] = {{0xff, 0xfe, 'a', 0, 0xe9, 0, 0x3d, 0xd8, 0, 0xde},
                                        {0xfe, 0xff, 0, 'a', 0, 0xe9, 0xd8, 0x3d, 0xde, 0}};
    struct buffer *utf8 = utf8_from_utf16((struct span){texts[_i], sizeof texts[_i]}, NULL);
    struct diagnostic err;

    ck_assert_int_eq(utf8->size, 7);
    ck_assert_mem_eq(utf8->data, "a\xc3\xa9\xf0\x9f\x98\x80", 7);
    ck_assert(!utf8_from_utf16((struct span){texts[_i], 8}, &err));
    assert_contains(err.message, "byte 6 is not UTF-16");
    buffer_release(utf8);
}
END_TEST

SUITE(text_format)
{
    tcase_add_test(tests, reads_every_spelling_of_numbers);
    tcase_add_test(tests, reads_escapes_and_joins_adjacent_strings);
    tcase_add_test(tests, takes_both_kinds_of_brackets_and_skips_ignored_messages);
    tcase_add_loop_test(tests, says_where_a_mistake_is, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, converts_utf16_of_either_byte_order, 0, 2);
}
