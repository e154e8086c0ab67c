/* Lists and dictionaries as people copy them out of Python, JavaScript or a text protobuf. */
#ifndef FORMATS_LITERAL_H
#define FORMATS_LITERAL_H

#include "base/json.h"

/*
 * Takes JSON, and besides: single quotes, tuples, keys without quotes, trailing commas, # and //
 * comments, a final semicolon, and members without commas. An error gives the line.
 */
MUST_CHECK cJSON *literal_parse(const char *text, struct diagnostic *err);
/* Returns the first character that is no blank and in no comment. */
const char *literal_skip_blanks(const char *text);

#endif
