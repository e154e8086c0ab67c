/*
 * Naming an option in a message. The text carries a marked mention, and the front end spells it:
 * the command line as `--set 'x=0'`, a binding in the way of its own language.
 *
 *     set_remedy(err, "Cut the graph with " OPTION("inputs") ".");
 *     set_remedy(err, "Pass %s.", option_is("set", "%s=false", node->name).text);
 */
#ifndef BASE_MENTION_H
#define BASE_MENTION_H

#include "base/text.h"

#define MENTION_BEGIN "\1"
#define MENTION_VALUE "\2"
#define MENTION_END "\3"

#define OPTION(name) MENTION_BEGIN name MENTION_END
/* The value is a literal without conversions. Any other goes through option_is. */
#define OPTION_IS(name, value) MENTION_BEGIN name MENTION_VALUE value MENTION_END
/* Stands for the command that is running, with its operands and options, for the user to extend. */
#define THIS_COMMAND OPTION("")
/* Stands for the path of the model that the command reads, as a string literal in Python. */
#define MODEL_PATH_NAME "model path"
#define MODEL_PATH_IN_PYTHON OPTION(MODEL_PATH_NAME)

struct mention {
    char text[2048];
};

/* Mentions an option with a value that may hold a user's text, which cannot end the mention. */
struct mention option_is(const char *name, const char *format, ...) PRINTF_LIKE(2);

/* Appends the spelling of an option. `value` may be NULL. Returns false if there is no such option.
 */
typedef bool option_speller(void *context, const char *name, const char *value, struct text *out);

/* Appends `text` with each mention spelled. */
void text_add_spelled(struct text *out, const char *text, option_speller *spell, void *context);

#endif
