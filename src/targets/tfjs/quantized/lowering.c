/* The rules that need the original dtypes, and so run before narrow_types. */
#include "targets/tfjs/lowering.h"

static const struct rule rules[] = {
    RULE(FakeQuantWithMinMaxArgs, lower_fake_quant),
    RULE(FakeQuantWithMinMaxVars, lower_fake_quant),
    RULE(FakeQuantWithMinMaxVarsPerChannel, lower_fake_quant),
    RULE(QuantizeAndDequantizeV2, lower_round_trip),
    RULE(QuantizeAndDequantizeV3, lower_round_trip),
    RULE(QuantizeAndDequantizeV4, lower_round_trip),
    RULE(QuantizeV2, lower_quantize),
    RULE(Dequantize, lower_dequantize),
    RULE(StatelessRandomUniform, draw_in_advance),
    RULE(StatelessRandomUniformV2, draw_in_advance),
    RULE(StatelessRandomNormal, draw_in_advance),
    RULE(StatelessRandomNormalV2, draw_in_advance),
    RULE(Bitcast, compute_bitcast),
};

const struct rule_set lower_quantized_rules = RULE_SET(rules);
