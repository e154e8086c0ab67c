/* Stands in for the parts that are not written yet, so that the program links. */
#include "cli/conversion.h"
#include "ir/text.h"
#include "passes/dropout.h"
#include "passes/passes.h"
#define WEAK __attribute__((weak))
#define SET(name) WEAK const struct rule_set name = {0};
#define PASS(name)                                                                                 \
    WEAK bool name(struct pass *pass)                                                              \
    {                                                                                              \
        return pass != NULL;                                                                       \
    }
#define COMMAND(name)                                                                              \
    WEAK bool name(struct cli *cli)                                                                \
    {                                                                                              \
        return bad_usage(&cli->err, "not built yet");                                              \
    }
#pragma GCC diagnostic ignored "-Wunused-parameter"
SET(simplify_rules)
SET(algebra_rules)
SET(reshape_rules)
SET(transpose_rules)
SET(activation_rules) SET(window_rules) SET(weight_rules) SET(fuse_rules) SET(control_rules)
    SET(loop_rules) SET(lower_unary_rules) SET(lower_binary_rules) SET(lower_reduce_rules)
        SET(lower_random_rules) SET(lower_signal_rules) SET(lower_shape_rules)
            SET(lower_layout_rules) SET(lower_index_rules) SET(lower_sparse_rules)
                SET(lower_string_rules) SET(lower_matmul_rules) SET(lower_conv_rules)
                    SET(lower_pool_rules) SET(lower_image_rules) SET(lower_control_rules)
                        SET(lower_list_rules) SET(lower_table_rules) SET(lower_quantized_rules)
                            PASS(bind_tables) PASS(cut_data_sources) PASS(normalize_variables)
                                PASS(pin_training_inputs) PASS(freeze_variables)
                                    PASS(raise_control_flow) PASS(strip_dropout)
                                        PASS(dissolve_lists) PASS(merge_duplicates)
                                            PASS(shrink_constants) COMMAND(command_check)
                                                COMMAND(command_diff) WEAK
    bool report_profile(struct cli *cli, const struct profile *profile)
{
    return bad_usage(&cli->err, "not built yet");
}
WEAK bool write_as_layers(struct cli *cli, struct conversion *c)
{
    return bad_usage(&cli->err, "not built yet");
}
WEAK void module_print(const struct module *module, enum print_style style, struct text *out)
{
}
WEAK void module_print_dot(const struct module *module, struct text *out)
{
}
WEAK bool write_graph_model(struct staging *staging, const struct module *module,
                            struct write_summary *summary, struct error *err)
{
    return bad_usage(err, "not built yet");
}

SET(empty_guard_rules)
PASS(float_8bit_arithmetic)
WEAK void widen_8bit_arithmetic(struct module *reference)
{
}

WEAK bool list_layers_weights(struct cli *cli, struct conversion *c, weight_vec *w)
{
    return bad_usage(&cli->err, "not built yet");
}
