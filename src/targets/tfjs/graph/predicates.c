/* What TF.js gets wrong of lookup tables, which run alike on every back end. */
#include "targets/tfjs/predicates.h"
#include "targets/tfjs/string/text.h"

static void judge_reach(const struct node *node, struct verdict *verdict)
{
    if (is_in_function(node))
        throws_on(verdict, ON_ALL, "TF.js cannot reach a table from inside a loop or a branch",
                  "Look the keys up before the loop or the branch.");
}

void tfjs_table(const struct node *node, struct verdict *verdict)
{
    bool is_filled = attr_get(node, "keys")->count > 0;

    for_each_use (use, output(node, 0))
        is_filled = is_filled || use->user->output_count == 0;
    judge_reach(node, verdict);
    if (!is_filled)
        wrong_on(verdict, ON_ALL, "the table is not filled once, from constants or a vocabulary",
                 "Export a SavedModel, which says how its tables are filled.");
}

void tfjs_table_size(const struct node *node, struct verdict *verdict)
{
    const struct node *table = bound_table(input(node, 0));
    struct tensor *keys = table ? constant_load(attr_constant(table, "keys"), NULL) : NULL;

    judge_reach(node, verdict);
    for (int64_t i = 0; keys && keys->dtype == DT_STRING && i < keys->count; i++)
        if (is_fragile_text(keys->strings[i]))
            wrong_on(verdict, ON_ALL, "TF.js decodes the keys, which may make one of several",
                     NULL);
    tensor_release(keys);
}

void tfjs_table_find(const struct node *node, struct verdict *verdict)
{
    judge_reach(node, verdict);
    if (rank_of(input(node, 1)) != 1)
        wrong_on(verdict, ON_ALL, "TF.js flattens the result", NULL);
    if (confuses_keys(node))
        wrong_on(verdict, ON_ALL,
                 "TF.js decodes the keys, and some are not UTF-8 or start with a byte order mark",
                 "Save the vocabulary as UTF-8 without a byte order mark, and export again.");
    if (rank_of(input(node, 2)) > 0)
        throws_on(verdict, ON_ALL, "TF.js needs the default to be a scalar", NULL);
}
