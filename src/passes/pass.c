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

void *value_map_get(const struct strmap *map, const struct value *value)
{
    return strmap_get_bytes(map, (const void *)&value, sizeof(struct value *));
}

/* The map borrows its keys, and a node's list of outputs lasts as long as the module. */
void *value_map_put(struct strmap *map, const struct value *value, void *item)
{
    return strmap_put_bytes(map, (const void *)&value->def->outputs[value->index],
                            sizeof(struct value *), item);
}

void copy_controls(struct node *node, const struct node *model)
{
    for (int i = 0; i < model->control_count; i++)
        node_add_control(node, control_input(model, i));
}

void drop_controls_from(struct node *node, const bool *marked)
{
    for (int i = node->control_count - 1; i >= 0; i--)
        if (marked[control_input(node, i)->id])
            node_remove_control(node, i);
}
