/* The rules of lower_image_rules that have files of their own. */
#ifndef PASSES_LOWER_IMAGE_H
#define PASSES_LOWER_IMAGE_H

#include "passes/lower/window.h"
#include "targets/tfjs/tfjs_image.h"

rule_function resize_by_taps, resize_nearest_by_gathering, transform_by_gathering;
rule_function crop_from_one_image;
rule_function plain_suppression, combined_suppression_by_loop;

#endif
