#include "base/diagnostic_list.h"

#include <stdio.h>

void diagnostics_add(struct diagnostics *list, const struct diagnostic *diagnostic)
{
    list->newest = NULL;
    if (++list->totals[diagnostic->severity] > MOST_DIAGNOSTICS)
        return;
    vec_push(list, *diagnostic);
    list->newest = &vec_last(list);
}

void diagnose(struct diagnostics *list, enum severity severity, enum cause cause, const char *place,
              const char *format, ...)
{
    struct diagnostic found;
    va_list args;

    va_start(args, format);
    diagnostic_vset(&found, severity, severity == SEVERITY_ERROR ? cause : CAUSE_NONE, format,
                    args);
    va_end(args);
    snprintf(found.place, sizeof found.place, "%s", place ? place : "");
    diagnostics_add(list, &found);
}

bool diagnostics_check(const struct diagnostics *list, struct diagnostic *err)
{
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].severity == SEVERITY_ERROR) {
            error_set(err, list->items[i].cause, "stopped by the problem%s above",
                      list->totals[SEVERITY_ERROR] == 1 ? "" : "s");
            return false;
        }
    }
    return true;
}

void diagnostics_free(struct diagnostics *list)
{
    free(list->items);
    *list = (struct diagnostics){0};
}
