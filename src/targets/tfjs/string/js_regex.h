/* The regular expressions that TensorFlow's RE2 and TF.js's JavaScript read alike. */
#ifndef TARGETS_TFJS_STRING_JS_REGEX_H
#define TARGETS_TFJS_STRING_JS_REGEX_H

#include "base/text.h"
#include "tensor/dtype.h"

struct js_regex {
    /* This means the same in both, survives lower-casing, and is its own canonical form. */
    struct text pattern;
    bool may_match_nothing;  /* where it could also match something */
    bool may_split_an_emoji; /* JavaScript sees two characters there */
};

/* Returns false if the pattern has no such form. Either way the caller frees `regex->pattern`. */
bool canonicalize_regex(struct string pattern, struct js_regex *regex);

#endif
