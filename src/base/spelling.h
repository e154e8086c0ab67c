/* "Did you mean": offer every known name, then ask for the nearest. */
#ifndef BASE_SPELLING_H
#define BASE_SPELLING_H

#include "base/text.h"

enum { SUGGESTION_COUNT = 3 };

struct suggestions {
    const char *typed; /* the caller sets this and zeroes the rest */
    const char *names[SUGGESTION_COUNT];
    int distances[SUGGESTION_COUNT];
    int count;
};

void suggestions_offer(struct suggestions *best, const char *name);
/* Sets the remedy to "Did you mean ...", or to `otherwise` if no name came close. Returns false. */
bool with_suggestions(struct diagnostic *err, const struct suggestions *best,
                      const char *otherwise);
/* Adds "Did you mean a, b or c?", or returns false if no name came close. */
bool suggestions_describe(const struct suggestions *best, struct text *out);

#endif
