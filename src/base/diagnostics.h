/* Findings collected for the user, where stopping at the first would waste their time. */
#ifndef BASE_DIAGNOSTICS_H
#define BASE_DIAGNOSTICS_H

#include "base/vec.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR };

struct diagnostic {
    enum severity severity;
    char *place; /* a node or a file; NULL for the model as a whole */
    char *message;
    char *remedy; /* may be NULL */
};

typedef VEC(struct diagnostic) diagnostic_vec;

void diagnose(diagnostic_vec *list, enum severity severity, const char *place, const char *format,
              ...) PRINTF_LIKE(4);
/* Sets the remedy of the newest diagnostic. */
void diagnose_remedy(diagnostic_vec *list, const char *format, ...) PRINTF_LIKE(2);
int diagnostics_count(const diagnostic_vec *list, enum severity severity);
void diagnostics_free(diagnostic_vec *list);

#endif
