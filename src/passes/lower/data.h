/* Lowerings that suit every op that only moves elements. */
#ifndef PASSES_LOWER_DATA_H
#define PASSES_LOWER_DATA_H

#include "passes/lower/array.h"

rule_function make_empty_result, move_bools_as_ints, move_string_positions;

#endif
