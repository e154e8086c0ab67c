#include "loader/labels.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "formats/literal.h"
#include "formats/unicode.h"
#include "tensor/shape.h"

#define LIST_REMEDY "Write one name on each line, in the order of the model's classes."

enum { LARGEST_CLASS_NUMBER = 1 << 20 };

struct numbered_label {
    int64_t number; /* UNKNOWN if it has none */
    const char *name;
};

typedef VEC(struct numbered_label) numbered_vec;

static bool read_as_utf8(const char *path, struct text *out, struct diagnostic *err)
{
    struct buffer *file = buffer_open(path, NULL, err);

    if (!file)
        return false;

    struct span bytes = span_of_buffer(file);
    struct buffer *text = is_utf16(bytes) ? utf8_from_utf16(bytes, err) : buffer_retain(file);

    if (text)
        text_add_bytes(out, text->data, text->size);
    buffer_release(text);
    buffer_release(file);
    return text != NULL || with_context(err, "%s", path);
}

/* Trims blanks, also no-break and zero-width spaces, byte order marks and DOS's end of file. */
static char *trim(char *line)
{
    static const char *const blanks[] = {
        " ", "\t", "\xc2\xa0", "\xe2\x80\x8b", UTF8_BYTE_ORDER_MARK, "\x1a"};
    size_t size = strlen(line), before;

    do {
        before = size;
        for (size_t i = 0; i < COUNT_OF(blanks); i++) {
            size_t length = strlen(blanks[i]);

            if (starts_with(line, blanks[i])) {
                line += length;
                size -= length;
            }
            if (size >= length && streq(line + size - length, blanks[i])) {
                size -= length;
                line[size] = '\0';
            }
        }
    } while (size < before);
    return line;
}

static bool split_lines(const struct text *text, struct arena *arena, name_vec *labels,
                        struct diagnostic *err)
{
    const char *at = text_string(text), *end = at + text->size;

    for (int64_t number = 1; at < end; number++) {
        size_t length = strcspn(at, "\r\n");

        if (!is_utf8(at, length) || (at + length < end && at[length] == '\0')) {
            error_set(err, CAUSE_INPUT, "line %" PRId64 " is not UTF-8 text", number);
            return with_remedy(err, "Save the file as UTF-8, with one class name on each line.");
        }

        const char *label = trim(arena_strndup(arena, at, length));

        if (*label)
            vec_push(labels, label);
        at += length;
        at += starts_with(at, "\r\n") ? 2 : at < end;
    }
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    int64_t first = ((const struct numbered_label *)a)->number,
            second = ((const struct numbered_label *)b)->number;

    return (first > second) - (first < second);
}

static bool place_by_number(numbered_vec *list, struct arena *arena, struct class_labels *labels,
                            struct diagnostic *err)
{
    qsort(list->items, (size_t)list->count, sizeof *list->items, compare_numbers);
    labels->names.count = 0;
    labels->is_numbered = true;
    labels->first = list->items[0].number;
    for (int i = 0; i < list->count; i++) {
        struct numbered_label label = list->items[i];

        if (label.number < 0 || label.number > LARGEST_CLASS_NUMBER)
            return bad_input(err, "\"%.40s\" has no class number from 0 to %d", label.name,
                             LARGEST_CLASS_NUMBER);
        if (label.number < labels->first + labels->names.count)
            return bad_input(err, "\"%.40s\" and \"%.40s\" both have the number %" PRId64,
                             list->items[i - 1].name, label.name, label.number);
        while (labels->first + labels->names.count < label.number) {
            const char *filler =
                arena_format(arena, "%" PRId64, labels->first + labels->names.count);

            vec_push(&labels->names, filler);
        }
        vec_push(&labels->names, label.name);
    }
    return true;
}

/* Splits "12 cat", "12: cat" or "12. cat". */
static struct numbered_label split_number(const char *line)
{
    char *end;
    int64_t number = strtoll(line, &end, 10);

    end += starts_with(end, ". ");

    size_t gap = strspn(end, " \t:,;");

    return isdigit((unsigned char)*line) && gap > 0 && end[gap]
               ? (struct numbered_label){number, end + gap}
               : (struct numbered_label){UNKNOWN, line};
}

/* Numbers may be part of the names, as in "1 star" and "50 cents", unless they count from 0. */
static bool read_numbering(bool are_for_ids, struct arena *arena, struct class_labels *labels,
                           struct diagnostic *err)
{
    int count = labels->names.count;
    int64_t least = INT64_MAX, most = UNKNOWN;
    numbered_vec list = {0};
    bool is_rising = true, repeats = false, ok = true;

    if (count < 1)
        return true;
    for (int i = 0; i < count; i++) {
        vec_push(&list, split_number(labels->names.items[i]));
        is_rising = is_rising && list.items[i].number > most;
        least = MIN(least, list.items[i].number);
        most = MAX(most, list.items[i].number);
    }
    qsort(list.items, (size_t)count, sizeof *list.items, compare_numbers);
    for (int i = 1; i < count; i++)
        repeats = repeats || list.items[i].number == list.items[i - 1].number;

    bool is_run = !repeats && least >= 0 && most - least == count - 1;

    if ((least == 0 && is_run) || (are_for_ids && (least == 0 || least == 1))) {
        ok = place_by_number(&list, arena, labels, err) || with_remedy(err, LIST_REMEDY);
    } else if (!is_rising && (least == 0 || (least == 1 && is_run))) {
        error_set(err, CAUSE_INPUT,
                  "its lines are numbered out of order, and the numbers are not 0 to %d",
                  count - 1);
        ok = with_remedy(err, "Number them from 0. If the numbers are part of the names, write a "
                              "JSON list, such as [\"2 stars\", \"1 star\"].");
    }
    vec_free(&list);
    return ok;
}

static int64_t number_in(const cJSON *item)
{
    int64_t number;

    return item && json_to_int(item, &number) ? number : UNKNOWN;
}

/* Reads "cat", 7, {"id": 3, "name": "cat"}, or Keras's ["n02123045", "tabby"]. NULL if it is none.
 */
static const char *name_in(const cJSON *item, struct arena *arena)
{
    static const char *const keys[] = {"display_name", "displayName", "name", "label"};

    if (cJSON_IsNumber(item))
        return arena_format(arena, "%g", item->valuedouble);
    if (cJSON_IsArray(item) && cJSON_GetArraySize(item) == 2 && cJSON_IsString(item->child))
        item = item->child->next;
    for (size_t i = 0; i < COUNT_OF(keys) && cJSON_IsObject(item); i++)
        item = json_member(item, keys[i]) ? json_member(item, keys[i]) : item;
    return cJSON_IsString(item) ? arena_strdup(arena, item->valuestring) : NULL;
}

/* A number as the value wins, since Keras's class_indices may have digits for names. */
static struct numbered_label read_entry(const cJSON *item, struct arena *arena)
{
    if (item->string && cJSON_IsNumber(item))
        return (struct numbered_label){number_in(item), arena_strdup(arena, item->string)};

    const cJSON key = {.type = cJSON_String, .valuestring = item->string};
    int64_t number = number_in(json_member(item, "id"));

    return (struct numbered_label){number == UNKNOWN && item->string ? number_in(&key) : number,
                                   name_in(item, arena)};
}

static bool read_collection(const cJSON *root, struct arena *arena, struct class_labels *labels,
                            struct diagnostic *err)
{
    static const char *const holders[] = {"labels",  "wordLabels", "id2label",  "class_names",
                                          "classes", "names",      "categories"};
    const cJSON *collection = root;
    numbered_vec list = {0};
    bool ok = true;

    for (size_t i = 0; i < COUNT_OF(holders) && collection == root; i++)
        if (json_member(root, holders[i]) && json_member(root, holders[i])->child)
            collection = json_member(root, holders[i]);
    for (const cJSON *item = collection->child; ok && item; item = item->next) {
        struct numbered_label label = read_entry(item, arena);

        ok = label.name || bad_input(err, "entry %d is no class name", list.count + 1);
        vec_push(&list, label);
        vec_push(&labels->names, label.name);
    }
    if (ok && list.count > 0 && (cJSON_IsObject(collection) || list.items[0].number != UNKNOWN))
        ok = place_by_number(&list, arena, labels, err);
    labels->is_from_teachable_machine =
        json_member(root, "tmVersion") && json_member(root, "imageSize");
    vec_free(&list);
    return ok || with_remedy(err, LIST_REMEDY);
}

/* Skips "class_names = " and "const CLASSES = ", if a bracket follows. */
static const char *after_assignment(const char *text)
{
    const char *at = text;

    while (isalnum((unsigned char)*at) || *at == '_' || *at == ' ')
        at++;
    if (*at != '=')
        return text;
    at = literal_skip_blanks(at + 1);
    return *at && strchr("[({", *at) ? at : text;
}

/* A name may have brackets too, as "[PAD]" does, but it closes them and starts with no quote. */
static bool opens_literal(const char *text)
{
    if (!*text || !strchr("[({", *text))
        return false;

    const char *next = literal_skip_blanks(text + 1);

    return strcspn(text, "])}") >= strcspn(text, "\r\n") || strchr("\"'[{", *next) ||
           (*text == '{' && isdigit((unsigned char)*next));
}

/* Sets `root` to NULL if the text is plain lines. A literal may lack its outer brackets. */
static bool parse_if_literal(const char *text, cJSON **root, struct diagnostic *err)
{
    const char *start = after_assignment(literal_skip_blanks(text));
    bool is_label_map = starts_with(start, "item") && *literal_skip_blanks(start + 4) == '{';
    bool is_list = *start == '"' || *start == '\'', is_closed = opens_literal(start);
    struct text whole = {0};

    /* What came before is kept as blank lines, so that errors give the file's own. */
    for (const char *at = text; at < start; at++)
        text_add(&whole, *at == '\n' ? "\n" : "");
    text_addf(&whole, is_closed ? "%s" : is_list ? "[%s\n]" : "{%s\n}", start);
    *root = literal_parse(text_string(&whole), is_closed || is_label_map ? err : NULL);
    text_free(&whole);
    if (*root && !is_closed && !is_list && !is_label_map && !strpbrk(start, "\"'")) {
        cJSON_Delete(*root);
        *root = NULL;
    }
    return *root || !(is_closed || is_label_map) || with_remedy(err, "Mend that. Or: " LIST_REMEDY);
}

/* A spreadsheet quotes a name that has a comma. */
static const char *unquoted(const char *name, struct arena *arena)
{
    size_t length = strlen(name);

    return length > 2 && *name == '"' && strchr(name + 1, '"') == name + length - 1
               ? arena_strndup(arena, name + 1, length - 2)
               : name;
}

/* An alphabet may begin with a bracket. */
static bool is_alphabet(const name_vec *lines)
{
    for (int i = 0; i < lines->count; i++)
        if (utf8_length(lines->items[i], strlen(lines->items[i])) != strlen(lines->items[i]))
            return false;
    return true;
}

static bool read_text(const struct text *text, bool are_for_ids, struct arena *arena,
                      struct class_labels *labels, struct diagnostic *err)
{
    const char *start = text_string(text);
    cJSON *root = NULL;

    while (starts_with(start, UTF8_BYTE_ORDER_MARK))
        start += strlen(UTF8_BYTE_ORDER_MARK);
    if (!split_lines(text, arena, &labels->names, err) ||
        (!is_alphabet(&labels->names) && !parse_if_literal(start, &root, err)))
        return false;
    if (!root) {
        for (int i = 0; i < labels->names.count; i++)
            labels->names.items[i] = unquoted(labels->names.items[i], arena);
        return read_numbering(are_for_ids, arena, labels, err);
    }
    labels->names.count = 0;

    bool ok = read_collection(root, arena, labels, err);

    cJSON_Delete(root);
    return ok;
}

bool labels_read(const char *path, bool are_for_ids, struct arena *arena,
                 struct class_labels *labels, struct diagnostic *err)
{
    struct text text = {0};

    if (!read_as_utf8(path, &text, err))
        return false;

    bool ok = read_text(&text, are_for_ids, arena, labels, err) &&
              (labels->names.count > 0 || bad_input(err, "it holds no labels"));

    text_free(&text);
    return ok || with_context(err, "%s", path);
}
