/* A labels file, as people type it and as editors and spreadsheets save it. */
#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/json.h"
#include "formats/unicode.h"
#include "loader/loader.h"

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

/* Returns false, and adds nothing, unless the text is a JSON list of strings. */
static bool take_json_list(const struct text *text, struct arena *arena, name_vec *labels)
{
    cJSON *list = json_parse(text_string(text), text->size, NULL);
    bool is_list = cJSON_IsArray(list);

    json_for_each_item (item, list) {
        is_list = is_list && cJSON_IsString(item);
        if (is_list)
            vec_push(labels, arena_strdup(arena, item->valuestring));
    }
    cJSON_Delete(list);
    if (!is_list)
        labels->count = 0;
    return is_list;
}

/* What follows "NUMBER" and a separator, or NULL. */
static const char *after_number(const char *label, long number)
{
    char *end;

    if (!isdigit((unsigned char)*label) || strtol(label, &end, 10) != number)
        return NULL;

    size_t gap = strspn(end, " \t:,;");

    return gap > 0 && end[gap] ? end + gap : NULL;
}

/* Drops the numbers of "0 cat", "1 dog". A count from 1 may be part of the names: "1 star". */
static void drop_numbering(name_vec *labels)
{
    for (int i = 0; i < labels->count; i++)
        if (!after_number(labels->items[i], i))
            return;
    for (int i = 0; i < labels->count; i++)
        labels->items[i] = after_number(labels->items[i], i);
}

bool labels_read(const char *path, struct arena *arena, name_vec *labels, struct diagnostic *err)
{
    struct text text = {0};

    if (!read_as_utf8(path, &text, err))
        return false;

    bool is_json = take_json_list(&text, arena, labels);
    bool ok = (is_json || split_lines(&text, arena, labels, err)) &&
              (labels->count > 0 || bad_input(err, "it holds no labels"));

    if (ok && !is_json)
        drop_numbering(labels);
    text_free(&text);
    return ok || with_context(err, "%s", path);
}

static bool has_scores(const struct value *output, int64_t count)
{
    return dtype_is_float(dtype_of(output)) && rank_of(output) != 0 && dim_of(output, -1) == count;
}

/* An output of unknown size is accepted only if it is the model's only one. */
bool labels_name_output(const name_vec *labels, const struct graph *graph, int index)
{
    const struct value *output = graph_result(graph, index);

    return labels->count > 0 && (has_scores(output, labels->count) ||
                                 (graph_result_count(graph) == 1 && has_scores(output, UNKNOWN)));
}

bool labels_fit(const name_vec *labels, const struct graph *graph, struct diagnostic *err)
{
    struct text outputs = {0};

    for (int i = 0; i < graph_result_count(graph); i++)
        if (labels_name_output(labels, graph, i))
            return true;
    for (int i = 0; i < graph_result_count(graph); i++)
        text_addf(&outputs, "%s%s is %s%s", i ? ", " : "", graph->result_names.items[i],
                  dtype_name(dtype_of(graph_result(graph, i))),
                  shape_label(shape_of(graph_result(graph, i))).text);
    error_set(err, CAUSE_INPUT,
              "it has %d label%s, starting with \"%.40s\", but no output has that many scores: %s",
              labels->count, labels->count == 1 ? "" : "s", labels->items[0],
              text_string(&outputs));
    text_free(&outputs);
    return with_remedy(err, "Give each class one line, in the output's order, with no heading or "
                            "comments. Some models have a background class first.");
}
