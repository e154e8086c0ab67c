/* A table's entries, from tensors or from a vocabulary file. */
#include <errno.h>
#include <inttypes.h>

#include "base/path.h"
#include "ops/core/ops.h"
#include "ops/graph/table.h"

/* What key_index and value_index may be besides a column. */
enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

struct vocabulary {
    const struct node *filler;
    const char *next, *end;
    struct text line;
    int64_t number; /* of that line, from 0 */
};

/* Like TensorFlow, drops every carriage return. */
static bool next_line(struct vocabulary *file)
{
    bool is_ended = false;

    text_clear(&file->line);
    while (!is_ended && file->next < file->end) {
        char byte = *file->next++;

        is_ended = byte == '\n';
        if (!is_ended && byte != '\r')
            text_add_bytes(&file->line, &byte, 1);
    }
    file->number++;
    return is_ended || file->line.size > 0;
}

static bool find_column(const struct vocabulary *file, int64_t column, struct string *field)
{
    const char *start = text_string(&file->line), *end = start + file->line.size;
    char delimiter = attr_string(file->filler, "delimiter")[0];

    for (int64_t i = 0; i <= column; i++) {
        const char *stop = memchr(start, delimiter, (size_t)(end - start));

        if (i == column)
            end = stop ? stop : end;
        else if (stop)
            start = stop + 1;
        else
            return false;
    }
    *field = (struct string){start, (size_t)(end - start)};
    return column >= 0 || column == WHOLE_LINE;
}

static bool parse_number(struct tensor *to, int64_t index, struct string field)
{
    char *text = xstrndup(field.bytes, field.size), *rest = text;

    errno = 0;
    if (dtype_is_float(to->dtype)) {
        tensor_set(to, index, strtod(text, &rest));
        errno = 0;
    } else if (dtype_is_integer(to->dtype)) {
        int64_t number = strtoll(text, &rest, 10);

        tensor_set_int(to, index, number);
        rest = tensor_get_int(to, index) == number ? rest : text;
    }

    bool ok = errno == 0 && rest != text && rest[strspn(rest, " \t")] == '\0';

    free(text);
    return ok;
}

static bool read_field(const struct vocabulary *file, const char *attr, struct tensor *to,
                       struct diagnostic *err)
{
    int64_t column = attr_int(file->filler, attr), number;
    struct string field;

    if (column == LINE_NUMBER) {
        if (!dtype_is_integer(to->dtype) ||
            __builtin_add_overflow(file->number, attr_int(file->filler, "offset"), &number))
            return bad_input(err, "its number cannot be held as %s", dtype_name(to->dtype));
        tensor_set_int(to, file->number, number);
    } else if (!find_column(file, column, &field)) {
        return bad_input(err, "there is no column %" PRId64, column);
    } else if (to->dtype == DT_STRING) {
        tensor_set_string(to, file->number, field.bytes, field.size);
    } else if (!parse_number(to, file->number, field)) {
        return bad_input(err, "\"%.*s\" is no %s", (int)MIN(field.size, 80), field.bytes,
                         dtype_name(to->dtype));
    }
    return true;
}

static bool read_lines(const struct node *table, struct vocabulary *file, struct entries *entries,
                       struct diagnostic *err)
{
    const struct limits *limits = table->graph->module->limits;
    const char *start = file->next;
    int64_t wanted = attr_int(file->filler, "vocab_size"), count = 0;

    while (count != wanted && next_line(file))
        count++;
    if (count < wanted)
        return bad_input(err, "it has %" PRId64 " lines, where the model needs %" PRId64, count,
                         wanted);
    entries->keys = tensor_new_checked(attr_dtype(table, "key_dtype"), &SHAPE(count), limits, err);
    entries->values =
        tensor_new_checked(attr_dtype(table, "value_dtype"), &SHAPE(count), limits, err);
    if (!entries->keys || !entries->values)
        return false;
    file->next = start;
    file->number = -1;
    while (file->number + 1 < count && next_line(file)) {
        if (file->line.size == 0)
            return bad_input(err, "line %" PRId64 " is empty", file->number + 1);
        if (!read_field(file, "key_index", entries->keys, err) ||
            !read_field(file, "value_index", entries->values, err))
            return with_context(err, "line %" PRId64, file->number + 1);
    }
    return true;
}

/* Refuses a vocabulary that is a pipe or links out of the model, whose root lies above assets/. */
static bool check_links(const char *path, const char *folder, struct diagnostic *err)
{
    char *parent = path_folder(folder);
    char *model = path_join(streq(path_base(folder), "assets") ? parent : folder, "saved_model.pb");
    bool leaves = path_links_outside(path, model);

    free(model);
    free(parent);
    if (!leaves)
        return path_refuse_pipe(path, err);
    error_set(err, CAUSE_INPUT, "%s: this link leaves the model's folder", path);
    return with_remedy(err, LINK_REMEDY);
}

static bool read_vocabulary(const struct node *table, const struct node *filler,
                            const struct tensor *name, struct entries *entries,
                            struct diagnostic *err)
{
    const char *folder = table->graph->module->folder;

    if (name->dtype != DT_STRING || name->count != 1)
        return bad_input(err, "the vocabulary's file name is not one string");
    if (!folder || !path_stays_inside(name->strings[0].bytes))
        return bad_input(err,
                         "the vocabulary %s lies outside the model; export a SavedModel, which "
                         "keeps it under assets/",
                         name->strings[0].bytes);

    char *path = path_join(folder, name->strings[0].bytes);
    struct buffer *bytes = check_links(path, folder, err)
                               ? buffer_open(path, table->graph->module->limits, err)
                               : NULL;
    bool ok = bytes != NULL;

    if (ok) {
        const char *start = bytes->size > 0 ? (const char *)bytes->data : "";
        struct vocabulary file = {.filler = filler, .next = start, .end = start + bytes->size};

        ok = read_lines(table, &file, entries, err) || with_context(err, "%s", path);
        text_free(&file.line);
    }
    buffer_release(bytes);
    free(path);
    return ok;
}

bool table_entries(const struct node *table, const struct node *filler,
                   struct tensor *const *operands, struct entries *entries, struct diagnostic *err)
{
    enum dtype key = attr_dtype(table, "key_dtype"), value = attr_dtype(table, "value_dtype");

    *entries = (struct entries){0};
    if (dtype_size(key) == 0 || dtype_size(value) == 0)
        return bad_input(err, "a table cannot map %s to %s", dtype_name(key), dtype_name(value));
    if (attr_find(filler, "key_index"))
        return read_vocabulary(table, filler, operands[0], entries, err);
    if (operands[0]->dtype != key || operands[1]->dtype != value ||
        operands[0]->count != operands[1]->count)
        return bad_input(err,
                         "a table from %s to %s cannot take the keys %s%s with the values %s%s",
                         dtype_name(key), dtype_name(value), dtype_name(operands[0]->dtype),
                         shape_label(&operands[0]->shape).text, dtype_name(operands[1]->dtype),
                         shape_label(&operands[1]->shape).text);
    entries->keys = tensor_view(operands[0], 0, &SHAPE(operands[0]->count));
    entries->values = tensor_view(operands[1], 0, &SHAPE(operands[1]->count));
    return true;
}

void entries_release(struct entries *entries)
{
    tensors_release(&entries->keys, 1);
    tensors_release(&entries->values, 1);
}

bool op_fills_table(enum op op)
{
    return op_cpu_kernel(op) == cpu_table_import;
}

bool table_is_bound(const struct node *table)
{
    return attr_get(table, "keys")->count == 1 && attr_get(table, "values")->count == 1;
}
