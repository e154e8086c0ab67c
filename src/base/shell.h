/* Command lines for the user to copy. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/text.h"

/* Adds a space and the word, quoted if a POSIX shell would take it for more than text.
 * The result is printable. */
void add_shell_word(struct text *line, const char *word);

#endif
