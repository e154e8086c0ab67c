#include "base/shell.h"

/* For control characters, which only $'...' can spell on one line. */
static void add_escaped_word(struct text *line, const char *word)
{
    text_add(line, " $'");
    for (size_t size = strlen(word), at = 0, plain = 0; at < size; at++) {
        if (at >= plain)
            plain = at + printable_length(word + at, size - at);
        if (at >= plain)
            text_addf(line, "\\%03o", (unsigned char)word[at]);
        else
            text_addf(line, "%s%c", strchr("\\'", word[at]) ? "\\" : "", word[at]);
    }
    text_add(line, "'");
}

void add_shell_word(struct text *line, const char *word)
{
    bool is_quoted = !*word || *word == '=' || strpbrk(word, " \"'\\$`*?[]{}()<>|&;#~!^");

    if (printable_length(word, strlen(word)) < strlen(word)) {
        add_escaped_word(line, word);
        return;
    }
    text_add(line, is_quoted ? " '" : " ");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(line, "'\\''");
        else
            text_add_bytes(line, word, 1);
    }
    text_add(line, is_quoted ? "'" : "");
}

void add_python_string(struct text *out, const char *string)
{
    struct text escaped = {0};

    for (; *string; string++)
        text_addf(&escaped, *string == '"' || *string == '\\' ? "\\%c" : "%c", *string);
    text_add(out, "\"");
    text_add_printable(out, text_string(&escaped), escaped.size);
    text_add(out, "\"");
    text_free(&escaped);
}
