#include "passes/pass.h"

void pass_count_removed(struct pass *pass, const char *what, int count)
{
    for (int i = 0; i < pass->removals.count; i++) {
        if (streq(pass->removals.items[i].what, what)) {
            pass->removals.items[i].count += count;
            return;
        }
    }
    if (count > 0)
        vec_push(&pass->removals, (struct removal){what, count});
}

void pass_fix_input(struct pass *pass, const char *name, struct constant *value)
{
    vec_push(&pass->fixed_inputs,
             (struct fixed_input){module_intern(pass->module, name), constant_retain(value)});
}

bool pass_is_disabled(const struct pass *pass, const char *name)
{
    for (int i = 0; i < pass->options->disabled.count; i++)
        if (streq(pass->options->disabled.items[i], name))
            return true;
    return false;
}

void pass_free(struct pass *pass)
{
    for (int i = 0; i < pass->fixed_inputs.count; i++)
        constant_release(pass->fixed_inputs.items[i].value);
    for (int i = 0; i < pass->pinned_inputs.count; i++)
        constant_release(pass->pinned_inputs.items[i].value);
    vec_free(&pass->pinned_inputs);
    vec_free(&pass->fixed_inputs);
    vec_free(&pass->removals);
}
