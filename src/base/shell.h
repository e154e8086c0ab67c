/* Command lines and Python for the user to copy. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/text.h"

/* Adds a space and the word, quoted if a POSIX shell would take it for more than text.
 * The result is printable. */
void add_shell_word(struct text *line, const char *word);
/* Adds a string literal, which is printable too. */
void add_python_string(struct text *out, const char *string);

#endif
