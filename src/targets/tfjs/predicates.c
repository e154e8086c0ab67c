/* The predicates that several op families share. */
#include "targets/tfjs/predicates.h"

static void record(struct verdict *verdict, unsigned backends, struct finding finding)
{
    for (int i = 0; i < TFJS_BACKEND_COUNT; i++)
        if ((backends & 1U << i) && finding.outcome > verdict->on[i].outcome)
            verdict->on[i] = finding;
}

void throws_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_THROWS, why, way_out});
}

void wrong_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_WRONG, why, way_out});
}

void erratic_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_ERRATIC, why, way_out});
}

void risky_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out)
{
    record(verdict, backends, (struct finding){OUTCOME_RISKY, why, way_out});
}

void tfjs_always(const struct node *node, struct verdict *verdict)
{
    (void)node, (void)verdict;
}

void judge_strings(const struct node *node, struct verdict *verdict, unsigned lacking)
{
    if (dtype_of(output(node, 0)) == DT_STRING)
        throws_on(verdict, lacking, "it takes no strings", NULL);
}

void judge_bools(const struct node *node, struct verdict *verdict, unsigned lacking)
{
    if (dtype_of(output(node, 0)) == DT_BOOL)
        wrong_on(verdict, lacking, "it mishandles bool data", NULL);
}

void tfjs_not_complex(const struct node *node, struct verdict *verdict)
{
    if (dtype_of(output(node, 0)) == DT_COMPLEX64)
        throws_on(verdict, ON_ALL, "it takes no complex numbers", NULL);
}

void tfjs_not_string(const struct node *node, struct verdict *verdict)
{
    judge_strings(node, verdict, ON_ALL);
}

void tfjs_real(const struct node *node, struct verdict *verdict)
{
    tfjs_not_complex(node, verdict);
    tfjs_not_string(node, verdict);
}

bool is_in_function(const struct node *node)
{
    return node->graph != node->graph->module->main;
}
