#include "base/diagnostics.h"

void diagnose(diagnostic_vec *list, enum severity severity, const char *place, const char *format,
              ...)
{
    struct diagnostic found = {.severity = severity, .place = place ? xstrdup(place) : NULL};
    va_list args;

    va_start(args, format);
    found.message = xvformat(format, args);
    va_end(args);
    vec_push(list, found);
}

void diagnose_remedy(diagnostic_vec *list, const char *format, ...)
{
    va_list args;

    free(vec_last(list).remedy);
    va_start(args, format);
    vec_last(list).remedy = xvformat(format, args);
    va_end(args);
}

int diagnostics_count(const diagnostic_vec *list, enum severity severity)
{
    int count = 0;

    for (int i = 0; i < list->count; i++)
        count += list->items[i].severity == severity;
    return count;
}

void diagnostics_free(diagnostic_vec *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->items[i].place);
        free(list->items[i].message);
        free(list->items[i].remedy);
    }
    vec_free(list);
}
