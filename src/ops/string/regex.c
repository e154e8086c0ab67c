/* Regular expressions. TensorFlow's are RE2's, which PCRE2 runs after a little translation. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/string/strings.h"

/* RegexReplace has the pattern and the rewrite as inputs, and StaticRegexReplace as attributes. */
bool shape_regex_replace(struct shape_call *call)
{
    return shape_same(call) &&
           (call->in_count == 1 || (require_count(call, 1, 1) && require_count(call, 2, 1)));
}

#ifdef HAVE_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct replacer {
    pcre2_code *code;
    pcre2_match_data *match;
    struct string rewrite;
    bool is_global;
    struct string_writer writer;
};

static bool pcre_failed(struct diagnostic *err, int code)
{
    PCRE2_UCHAR message[128];

    pcre2_get_error_message(code, message, sizeof message);
    return bad_input(err, "the regular expression fails: %s", (const char *)message);
}

/* Returns RE2's escape as PCRE2 must be given it, or NULL if both read it alike. */
static const char *translate_escape(char letter, bool in_set)
{
    switch (letter) {
    case 's': /* PCRE2's includes the vertical tab */
        return in_set ? "\\t\\n\\f\\r " : "[\\t\\n\\f\\r ]";
    case 'S':
        return in_set ? "\\x00-\\x08\\x0b\\x0e-\\x1f!-\\x{10ffff}" : "[^\\t\\n\\f\\r ]";
    case 'v': /* PCRE2's is a class */
        return "\\x0b";
    default:
        return NULL;
    }
}

/* Returns the length of the escape, POSIX class or single byte at `at`. */
static size_t token_length(const char *at, bool in_set)
{
    const char *end = NULL;

    if (starts_with(at, "\\Q"))
        return (end = strstr(at, "\\E")) ? (size_t)(end - at) + 2 : strlen(at);
    if (at[0] == '\\' && at[1] && strchr("xpP", at[1]) && at[2] == '{')
        end = strchr(at, '}');
    else if (in_set && starts_with(at, "[:") && (end = strstr(at + 2, ":]")))
        end++;
    return end ? (size_t)(end - at) + 1 : at[0] == '\\' && at[1] ? 2 : 1;
}

static bool is_class(const char *token, size_t length)
{
    return length > 1 && (token[0] == '[' || strchr("dDsSwWpP", token[1]));
}

/* RE2 counts only with {n}, {n,} and {n,m}. Any other brace stands for itself. */
static bool is_literal_brace(const char *at)
{
    return at[0] == '{' && (at[1] == ',' || at[1 + strspn(at + 1, "0123456789,")] != '}');
}

static void translate_pattern(struct string pattern, struct text *out)
{
    const char *set = NULL; /* the first member of the set being read */
    bool follows_class = false;
    size_t length;

    for (const char *at = pattern.bytes; at < pattern.bytes + pattern.size; at += length) {
        const char *translated = at[0] == '\\' ? translate_escape(at[1], set) : NULL;

        length = token_length(at, set);
        if (set ? follows_class && at[0] == '-' : is_literal_brace(at))
            text_add(out, "\\");
        text_add_bytes(out, translated ? translated : at, translated ? strlen(translated) : length);
        follows_class = is_class(at, length);
        if (!set && at[0] == '[')
            set = at + 1 + (at[1] == '^');
        else if (set && at[0] == ']' && at > set)
            set = NULL;
    }
}

static void add_range(struct replacer *r, struct string string, size_t begin, size_t end)
{
    if (begin < end)
        writer_add(&r->writer, (struct string){string.bytes + begin, end - begin});
}

/* A backslash comes before the number of a group, or before another backslash. */
static void add_rewrite(struct replacer *r, struct string string, int groups_set)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(r->match);

    for (size_t i = 0; i < r->rewrite.size; i++) {
        int group = r->rewrite.bytes[i] == '\\' ? r->rewrite.bytes[++i] - '0' : -1;

        if (group < 0 || group > 9)
            add_range(r, r->rewrite, i, MIN(i + 1, r->rewrite.size));
        else if (group < groups_set)
            add_range(r, string, bounds[2 * group], bounds[2 * group + 1]);
    }
}

/* An empty match straight after the previous match does not count. */
static bool replace_in(struct replacer *r, struct string string)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(r->match);
    size_t copied = 0, from = 0;

    for (bool is_first = true; from <= string.size && (is_first || r->is_global);
         is_first = false) {
        int found =
            pcre2_match(r->code, (PCRE2_SPTR)string.bytes, string.size, from, 0, r->match, NULL);

        if (found == PCRE2_ERROR_NOMATCH)
            break;
        if (found < 0)
            return pcre_failed(r->writer.call->err, found);
        if (!is_first && bounds[1] <= from && from == copied) {
            from += MAX(utf8_length(string.bytes + from, string.size - from + 1), 1);
            continue;
        }
        add_range(r, string, copied, bounds[0]);
        add_rewrite(r, string, found);
        from = copied = bounds[1];
    }
    add_range(r, string, copied, string.size);
    writer_end_string(&r->writer);
    return true;
}

bool cpu_regex_replace(struct kernel_call *call)
{
    bool is_static = call->in_count == 1, ok = true;
    struct string pattern = is_static ? attr_bytes(call->node, "pattern") : call->in[1]->strings[0];
    struct replacer r = {.rewrite = is_static ? attr_bytes(call->node, "rewrite")
                                              : call->in[2]->strings[0],
                         .is_global = attr_bool(call->node, "replace_global"),
                         .writer = {call, .out = call->out[0]}};
    struct text translated = {0};
    PCRE2_SIZE place;
    int code;

    translate_pattern(pattern, &translated);
    r.code = pcre2_compile((PCRE2_SPTR)text_string(&translated), translated.size,
                           PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY |
                               PCRE2_ALT_CIRCUMFLEX,
                           &code, &place, NULL);
    text_free(&translated);
    if (!r.code)
        return pcre_failed(call->err, code);
    r.match = pcre2_match_data_create_from_pattern(r.code, NULL);
    if (!r.match)
        out_of_memory(pattern.size);
    for (int64_t i = 0; ok && i < call->in[0]->count; i++)
        ok = replace_in(&r, call->in[0]->strings[i]);
    pcre2_match_data_free(r.match);
    pcre2_code_free(r.code);
    return writer_finish(&r.writer) && ok;
}

#else

bool cpu_regex_replace(struct kernel_call *call)
{
    error_set(call->err, CAUSE_SYSTEM, "this build of tf2js cannot run regular expressions");
    return with_remedy(call->err, "Install the package libpcre2-dev, and build tf2js again.");
}

#endif
