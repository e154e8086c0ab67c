/* Diagnostics collected for the user, where stopping at the first would waste their time. */
#ifndef BASE_DIAGNOSTIC_LIST_H
#define BASE_DIAGNOSTIC_LIST_H

#include "base/vec.h"

/* A list keeps this many of each severity, and only counts the rest. */
enum { MOST_DIAGNOSTICS = 1000 };

/* A zeroed struct is empty. */
struct diagnostics {
    struct diagnostic *items;
    int count, capacity;
    int totals[SEVERITY_COUNT]; /* including those that were not kept */
    struct diagnostic *newest;  /* NULL if it was not kept */
};

/* Adds a copy, such as that of an error after which the work goes on. */
void diagnostics_add(struct diagnostics *list, const struct diagnostic *diagnostic);
/* `place` is a node, a layer or a file, or NULL for the whole model. Only errors keep `cause`. */
void diagnose(struct diagnostics *list, enum severity severity, enum cause cause, const char *place,
              const char *format, ...) PRINTF_LIKE(5);
#define add_error(list, cause, ...) diagnose(list, SEVERITY_ERROR, cause, __VA_ARGS__)
#define add_warning(list, ...) diagnose(list, SEVERITY_WARNING, CAUSE_NONE, __VA_ARGS__)
#define add_note(list, ...) diagnose(list, SEVERITY_NOTE, CAUSE_NONE, __VA_ARGS__)
/* Sets the remedy of the diagnostic that was added last. */
#define diagnose_remedy(list, ...) set_remedy((list)->newest, __VA_ARGS__)
/* Fails if the list holds errors, with one that refers to them and has the cause of the first. */
MUST_CHECK bool diagnostics_check(const struct diagnostics *list, struct diagnostic *err);
void diagnostics_free(struct diagnostics *list);

#endif
