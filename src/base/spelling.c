#include "base/spelling.h"

#include <ctype.h>

enum { LONGEST_COMPARED = 160 };

static int edit_distance(const char *a, const char *b)
{
    int a_size = (int)strnlen(a, LONGEST_COMPARED), b_size = (int)strnlen(b, LONGEST_COMPARED);
    int row[LONGEST_COMPARED + 1] = {0};

    for (int j = 0; j <= b_size; j++)
        row[j] = j;
    for (int i = 1; i <= a_size; i++) {
        int diagonal = row[0];

        row[0] = i;
        for (int j = 1; j <= b_size; j++) {
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int cost = MIN(MIN(row[j], row[j - 1]) + 1, diagonal + differs);

            diagonal = row[j];
            row[j] = cost;
        }
    }
    return row[b_size];
}

/* People also leave out a name's scopes, or give only its scope. */
static int name_distance(const char *typed, const char *name)
{
    const char *last_part = strrchr(name, '/');
    int distance = edit_distance(typed, name);

    if (last_part) {
        int unscoped = edit_distance(typed, last_part + 1) + 1;

        distance = MIN(distance, unscoped);
    }
    return strlen(typed) > 2 && strstr(name, typed) ? MIN(distance, 2) : distance;
}

void suggestions_offer(struct suggestions *best, const char *name)
{
    int distance = name_distance(best->typed, name);
    int at = best->count;

    if (distance > MAX(2, (int)strnlen(best->typed, LONGEST_COMPARED) / 2))
        return;
    for (; at > 0 && best->distances[at - 1] > distance; at--) {
        if (at < SUGGESTION_COUNT) {
            best->names[at] = best->names[at - 1];
            best->distances[at] = best->distances[at - 1];
        }
    }
    if (at == SUGGESTION_COUNT)
        return;
    best->names[at] = name;
    best->distances[at] = distance;
    best->count = MIN(best->count + 1, SUGGESTION_COUNT);
}

bool suggestions_describe(const struct suggestions *best, struct text *out)
{
    for (int i = 0; i < best->count; i++) {
        text_add(out, i == 0 ? "Did you mean " : i + 1 < best->count ? ", " : " or ");
        text_add_printable(out, best->names[i], strlen(best->names[i]));
    }
    if (best->count > 0)
        text_add(out, "?");
    return best->count > 0;
}

bool with_suggestions(struct diagnostic *err, const struct suggestions *best, const char *otherwise)
{
    struct text advice = {0};

    set_remedy(err, "%s", suggestions_describe(best, &advice) ? text_string(&advice) : otherwise);
    text_free(&advice);
    return false;
}
