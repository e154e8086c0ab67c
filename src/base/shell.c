#include "base/shell.h"

void add_shell_word(struct text *line, const char *word)
{
    bool is_quoted = !*word || strpbrk(word, " \t\n\"'\\$`*?[]{}()<>|&;#~!");

    text_add(line, is_quoted ? " '" : " ");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(line, "'\\''");
        else
            text_add_bytes(line, word, 1);
    }
    text_add(line, is_quoted ? "'" : "");
}
