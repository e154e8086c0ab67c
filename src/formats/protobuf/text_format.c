#include "formats/protobuf/text_format.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/spelling.h"
#include "formats/protobuf/text_tokens.h"
#include "saved_model.pb-c.h"
#include "tensor/dtype.h"

typedef const ProtobufCMessageDescriptor message_type;
typedef const ProtobufCFieldDescriptor field_type;

struct parser {
    struct tokens tokens;
    struct text out;
    struct diagnostic *err;
};

static bool parse_message(struct parser *p, message_type *type, uint32_t number);

static bool integer_from_word(const char *word, bool negative, ProtobufCType type, uint64_t *bits)
{
    bool is_signed = type != PROTOBUF_C_TYPE_UINT32 && type != PROTOBUF_C_TYPE_UINT64;
    bool is_wide = type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_UINT64;
    uint64_t most = (is_wide ? UINT64_MAX : UINT32_MAX) >> is_signed;
    char *end;

    errno = 0;

    uint64_t size = strtoull(word, &end, 0);

    *bits = negative ? 0 - size : size;
    return errno == 0 && !*end && (negative ? is_signed && size <= most + 1 : size <= most);
}

static bool float_from_word(const char *word, bool negative, struct wire_field *field)
{
    char *end;

    if (field->type == WIRE_FIXED32) {
        float number = negative ? -strtof(word, &end) : strtof(word, &end);

        memcpy(&field->integer, &number, sizeof number);
    } else {
        double number = negative ? -strtod(word, &end) : strtod(word, &end);

        memcpy(&field->integer, &number, sizeof number);
    }
    return end != word && (!*end || strcasecmp(end, "f") == 0);
}

static bool enum_from_word(const char *word, const ProtobufCEnumDescriptor *type, uint64_t *number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value_by_name(type, word);

    *number = value ? (uint64_t)value->value : 0;
    if (value || type != &tf__data_type__descriptor)
        return value != NULL;

    char *base = xstrndup(word, strlen(word) - (ends_with(word, "_REF") ? strlen("_REF") : 0));

    *number = dtype_from_name(base);
    free(base);
    /* Types that tf2js lacks matter only in a node that is needed. */
    return *number != DT_UNKNOWN || starts_with(word, "DT_FLOAT8_") ||
           starts_with(word, "DT_FLOAT4_") || is_one_of(word, "DT_INT4 DT_UINT4 DT_INT2 DT_UINT2");
}

/* Returns NULL, or else what the word should have been. */
static const char *value_from_word(const char *word, bool negative, field_type *schema,
                                   struct wire_field *field)
{
    switch (schema->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        field->type = schema->type == PROTOBUF_C_TYPE_FLOAT ? WIRE_FIXED32 : WIRE_FIXED64;
        return float_from_word(word, negative, field) ? NULL : "a number";
    case PROTOBUF_C_TYPE_BOOL:
        field->integer = is_one_of(word, "true True t 1");
        return !negative && (field->integer || is_one_of(word, "false False f 0"))
                   ? NULL
                   : "true or false";
    default:
        if (schema->type == PROTOBUF_C_TYPE_ENUM && !isdigit((unsigned char)*word))
            return !negative && enum_from_word(word, schema->descriptor, &field->integer)
                       ? NULL
                       : "a known name, such as DT_FLOAT";
        return *word && integer_from_word(word, negative, schema->type, &field->integer)
                   ? NULL
                   : "a whole number within the field's range";
    }
}

static bool parse_scalar(struct parser *p, field_type *schema)
{
    struct wire_field field = {.number = schema->id};
    bool negative = tokens_accept(&p->tokens, '-');
    struct label word = token_label(p->tokens.next);
    bool is_whole = p->tokens.next.start + strlen(word.text) == p->tokens.next.end;
    const char *wanted = value_from_word(is_whole ? word.text : "", negative, schema, &field);

    if (wanted)
        return tokens_expected(&p->tokens, wanted, p->err);
    tokens_take(&p->tokens);
    wire_put_field(&p->out, &field);
    return true;
}

static bool parse_string(struct parser *p, field_type *schema)
{
    const char *start = p->tokens.next.start;
    size_t opened = wire_open(&p->out, schema->id);

    if (!tokens_take_string(&p->tokens, &p->out, p->err))
        return false;
    wire_close(&p->out, opened);
    if (schema->type == PROTOBUF_C_TYPE_BYTES ||
        is_utf8(p->out.data + opened, p->out.size - opened))
        return true;
    return bad_text(&p->tokens, start, p->err, "this name is not in UTF-8");
}

static bool parse_value(struct parser *p, field_type *schema)
{
    if (schema->type == PROTOBUF_C_TYPE_MESSAGE)
        return parse_message(p, schema->descriptor, schema->id);
    if (schema->type == PROTOBUF_C_TYPE_STRING || schema->type == PROTOBUF_C_TYPE_BYTES)
        return parse_string(p, schema);
    return parse_scalar(p, schema);
}

static bool parse_list(struct parser *p, field_type *schema)
{
    while (!tokens_accept(&p->tokens, ']')) {
        if (!parse_value(p, schema))
            return false;
        if (!tokens_accept(&p->tokens, ',') && !tokens_at(&p->tokens, ']'))
            return tokens_expected(&p->tokens, "a comma or ]", p->err);
    }
    return true;
}

static bool unknown_field(struct parser *p, message_type *type, const char *name)
{
    struct suggestions best = {.typed = name};
    struct text advice = {0};

    for (unsigned i = 0; i < type->n_fields; i++)
        suggestions_offer(&best, type->fields[i].name);
    if (streq(name, "node") || !suggestions_describe(&best, &advice))
        text_add(&advice, "A brace may be missing, or one too many, before this.");
    (void)bad_text(&p->tokens, p->tokens.next.start, p->err, "%s has no field named %s",
                   type->short_name, name);
    set_remedy(p->err, "%s", text_string(&advice));
    text_free(&advice);
    return false;
}

/* `seen` has a bit for each of the type's fields. */
static bool parse_field(struct parser *p, message_type *type, uint64_t *seen)
{
    struct label name = token_label(p->tokens.next);
    field_type *schema = protobuf_c_message_descriptor_get_field_by_name(type, name.text);

    if (!schema)
        return unknown_field(p, type, name.text);

    uint64_t bit = UINT64_C(1) << (schema - type->fields);
    bool repeats = schema->label == PROTOBUF_C_LABEL_REPEATED;

    if (!repeats && (*seen & bit))
        return bad_text(&p->tokens, p->tokens.next.start, p->err, "%s is given twice", name.text);
    *seen |= bit;
    tokens_take(&p->tokens);
    if (!tokens_accept(&p->tokens, ':') && schema->type != PROTOBUF_C_TYPE_MESSAGE)
        return tokens_expected(&p->tokens, "a colon", p->err);
    return repeats && tokens_accept(&p->tokens, '[') ? parse_list(p, schema)
                                                     : parse_value(p, schema);
}

/* "[host/type] { ... }" spells out the value of an Any. Only assets matter among those. */
static bool parse_expanded_any(struct parser *p)
{
    enum { VALUE_FIELD = 2 };
    bool is_asset = false;

    while (p->tokens.next.kind == TOKEN_WORD || tokens_at(&p->tokens, '/'))
        is_asset = streq(token_label(tokens_take(&p->tokens)).text, "tensorflow.AssetFileDef");
    if (!tokens_accept(&p->tokens, ']'))
        return tokens_expected(&p->tokens, "]", p->err);
    tokens_accept(&p->tokens, ':');
    return parse_message(p, is_asset ? &tf__asset__descriptor : &tf__ignored__descriptor,
                         VALUE_FIELD);
}

/* Stops at the first token that starts no field. */
static bool parse_fields(struct parser *p, message_type *type)
{
    for (uint64_t seen = 0;;) {
        bool is_expanded = type == &tf__any__descriptor && tokens_accept(&p->tokens, '[');

        if (!is_expanded && p->tokens.next.kind != TOKEN_WORD)
            return true;
        if (is_expanded ? !parse_expanded_any(p) : !parse_field(p, type, &seen))
            return false;
        if (!tokens_accept(&p->tokens, ','))
            tokens_accept(&p->tokens, ';');
    }
}

static void skip_fields(struct tokens *tokens)
{
    for (size_t depth = 0; tokens->next.kind != TOKEN_END; tokens_take(tokens)) {
        if (tokens_at(tokens, '{') || tokens_at(tokens, '<'))
            depth++;
        else if ((tokens_at(tokens, '}') || tokens_at(tokens, '>')) && depth-- == 0)
            return;
    }
}

/* No schema contains itself, so the schemas bound this recursion. */
static bool parse_message(struct parser *p, message_type *type, uint32_t number)
{
    char closer = tokens_at(&p->tokens, '<') ? '>' : '}';

    if (!tokens_accept(&p->tokens, closer == '>' ? '<' : '{'))
        return tokens_expected(&p->tokens, "{", p->err);

    size_t opened = wire_open(&p->out, number);

    if (type == &tf__ignored__descriptor)
        skip_fields(&p->tokens);
    else if (!parse_fields(p, type))
        return false;
    wire_close(&p->out, opened);
    return tokens_accept(&p->tokens, closer) ||
           tokens_expected(&p->tokens, closer == '>' ? "a field or >" : "a field or }", p->err);
}

struct buffer *text_format_parse(message_type *type, struct span text, struct diagnostic *err)
{
    struct parser p = {.tokens = tokens_open(text), .err = err};

    if (parse_fields(&p, type) &&
        (p.tokens.next.kind == TOKEN_END || tokens_expected(&p.tokens, "a field", err)))
        return buffer_from_text(&p.out);
    text_free(&p.out);
    return NULL;
}

struct label text_format_first_word(struct span text)
{
    return token_label(tokens_open(text).next);
}
