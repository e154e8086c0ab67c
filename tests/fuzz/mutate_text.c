#include <ctype.h>
#include <inttypes.h>

#include "formats/protobuf/text_tokens.h"
#include "ir/op.h"
#include "mutate.h"
#include "tensor/dtype.h"

/* `size: 3`, `dim { ... }`, `"units": 8`, or an element of a list, which has the list's label. */
struct item {
    struct token label;
    const char *start, *value, *end;
};

typedef VEC(struct item) item_vec;

static bool is_mark(struct token token, const char *marks)
{
    return token.kind == TOKEN_MARK && strchr(marks, *token.start);
}

static void list_items(struct span text, item_vec *items)
{
    struct tokens tokens = tokens_open(text);
    VEC(int) open = {0};

    while (tokens.next.kind != TOKEN_END) {
        struct token token = tokens_take(&tokens);
        struct item item = {.label = open.count > 0 ? items->items[vec_last(&open)].label : token,
                            .start = token.start};

        if (is_mark(token, "}]") && open.count > 0)
            items->items[vec_pop(&open)].end = token.end;
        if (is_mark(token, "}],"))
            continue;
        if (token.kind != TOKEN_MARK && (tokens_accept(&tokens, ':') || tokens_at(&tokens, '{'))) {
            item.label = token;
            token = tokens_take(&tokens);
        }
        item.value = token.start;
        item.end = is_mark(token, "-") ? tokens_take(&tokens).end : token.end;
        if (is_mark(token, "{["))
            vec_push(&open, items->count);
        vec_push(items, item);
    }
    vec_free(&open);
}

static bool same_text(const char *a, const char *a_end, const char *b, const char *b_end)
{
    return a_end - a == b_end - b && memcmp(a, b, (size_t)(a_end - a)) == 0;
}

static bool same_label(const struct item *a, const struct item *b)
{
    return same_text(a->label.start, a->label.end, b->label.start, b->label.end);
}

static bool is_number(const struct item *item)
{
    return item->value < item->end && (isdigit((unsigned char)*item->value) || *item->value == '-');
}

static void add_range(struct text *out, const char *start, const char *end)
{
    text_add_bytes(out, start, (size_t)(end - start));
}

/* Numbers are picked more often than the rest. */
static const struct item *pick_item(const item_vec *items, struct rng *rng)
{
    const struct item *item;
    int tries = ONE_IN(rng, 2) ? 1 : 20;

    do
        item = &items->items[rng_below(rng, (uint64_t)items->count)];
    while (--tries > 0 && !is_number(item));
    return item;
}

/* Mostly the value of an item with the same label, which makes the other inputs a dictionary. */
static void borrow_value(const struct item *item, struct span donor, struct rng *rng,
                         struct text *value)
{
    const struct item *chosen = item;
    bool takes_any = ONE_IN(rng, 8);
    item_vec others = {0};
    uint64_t seen = 0;

    list_items(donor, &others);
    for (int i = 0; i < others.count; i++)
        if ((takes_any || same_label(item, &others.items[i])) && ONE_IN(rng, ++seen))
            chosen = &others.items[i];
    add_range(value, chosen->value, chosen->end);
    vec_free(&others);
}

/* Mostly of the same rank, and empty although some size is huge, which no limit on bytes stops. */
static void make_shape(struct span old, struct rng *rng, struct text *value)
{
    static const int64_t sizes[] = {0, 0, 1, 1, 2, -1, INT32_MAX, INT64_C(1) << 40};
    int rank = -1;

    for (size_t i = 0; i < old.size; i++)
        rank += old.data[i] == '{';
    if (ONE_IN(rng, 4))
        rank = (int)rng_below(rng, 12) - 1;
    text_add(value, rank < 0 ? "{ unknown_rank: true" : "{");
    for (int i = 0; i < rank; i++)
        text_addf(value, " dim { size: %" PRId64 " }", rank > 5 ? 1 : ANY_OF(rng, sizes));
    text_add(value, " }");
}

static void make_value(const struct item *item, struct span donor, struct rng *rng,
                       struct text *value)
{
    static const char *const floats[] = {"0.5", "-0.5", "1e-40", "3e38", "-3e38", "1e999", "NaN"};
    static const char *const others[] = {"null", "true", "false", "[]", "{}", "\"\"", "-1"};
    struct label label = token_label(item->label);
    struct span old = {(const uint8_t *)item->value, (size_t)(item->end - item->value)};
    bool is_json = *label.text == '"';
    bool is_float = is_json ? ONE_IN(rng, 8) : is_one_of(label.text, "f float_val double_val");

    if (is_number(item) && is_float)
        text_add(value, ANY_OF(rng, floats));
    else if (is_json && ONE_IN(rng, 4))
        text_add(value, ANY_OF(rng, others));
    else if (is_number(item))
        text_addf(value, "%" PRId64,
                  streq(label.text, "size") && ONE_IN(rng, 4) ? -1 : awkward_integer(rng));
    else if (streq(label.text, "op") && ONE_IN(rng, 2))
        text_addf(value, "\"%s\"", op_name((enum op)rng_below(rng, OP_COUNT)));
    else if (is_one_of(label.text, "type dtype"))
        text_add(value, dtype_enum_name((enum dtype)rng_below(rng, DTYPE_COUNT)));
    else if (is_one_of(label.text, "shape tensor_shape") && !ONE_IN(rng, 4))
        make_shape(old, rng, value);
    else if (streq(label.text, "b"))
        text_add(value, old.size == strlen("true") ? "false" : "true");
    else if (old.size > 2 && *old.data == '"' && ONE_IN(rng, 3)) {
        text_add(value, "\"");
        mutate_bytes((struct span){old.data + 1, old.size - 2}, value);
        text_add(value, "\"");
    } else
        borrow_value(item, donor, rng, value);
}

/* A size or a dtype often has to change wherever it occurs, or the first check refuses the model.
 */
static const char *replace_value(const item_vec *items, const struct item *chosen, bool everywhere,
                                 const struct text *value, const char *at, struct text *out)
{
    for (const struct item *item = items->items; item < items->items + items->count; item++) {
        bool is_alike = everywhere && (!is_number(item) || same_label(item, chosen)) &&
                        same_text(item->value, item->end, chosen->value, chosen->end);

        if ((item == chosen || is_alike) && item->value >= at) {
            add_range(out, at, item->value);
            text_add_bytes(out, value->data, value->size);
            at = item->end;
        }
    }
    return at;
}

/* These return where the rest of the file begins. */
static const char *remove_item(const struct item *item, const char *start, const char *end,
                               struct text *out)
{
    bool has_comma = item->end < end && *item->end == ',';

    add_range(out, start, item->start);
    while (!has_comma && out->size > 0 && strchr(", ", out->data[out->size - 1]))
        out->size--;
    return item->end + has_comma;
}

static const char *repeat_item(const struct item *item, const char *start, int times,
                               struct text *out)
{
    add_range(out, start, item->end);
    while (times-- > 0) {
        text_add(out, ", ");
        add_range(out, item->start, item->end);
    }
    return item->end;
}

bool mutate_text(struct span file, struct span donor, struct rng *rng, struct text *out)
{
    const char *at = (const char *)file.data, *end = at + file.size;
    struct text value = {0};
    item_vec items = {0};

    list_items(file, &items);
    if (items.count == 0)
        return false;

    const struct item *item = pick_item(&items, rng);

    if (ONE_IN(rng, 10)) {
        at = remove_item(item, at, end, out);
    } else if (ONE_IN(rng, 10)) {
        at = repeat_item(item, at, ONE_IN(rng, 3) ? (int)rng_below(rng, 12) : 1, out);
    } else {
        make_value(item, donor, rng, &value);
        at = replace_value(&items, item, ONE_IN(rng, 2), &value, at, out);
    }
    add_range(out, at, end);
    text_free(&value);
    vec_free(&items);
    return true;
}
