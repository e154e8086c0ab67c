/* TF.js keeps nodes in plain JavaScript objects, where some names are taken and some are sorted. */
#ifndef FORMATS_TFJS_NODE_NAMES_H
#define FORMATS_TFJS_NODE_NAMES_H

#include "base/text.h"

/* Whether every object has a property of this name. */
static inline bool is_inherited_key(const char *name)
{
    return is_one_of(name, "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable valueOf "
                           "toLocaleString toString __proto__ __defineGetter__ __defineSetter__ "
                           "__lookupGetter__ __lookupSetter__");
}

/* Whether the name is an array index, which JavaScript lists first and in ascending order. */
static inline bool is_index_key(const char *name)
{
    size_t digits = strspn(name, "0123456789");

    return digits > 0 && !name[digits] && (name[0] != '0' || digits == 1) && digits <= 10 &&
           strtoull(name, NULL, 10) < UINT32_MAX;
}

#endif
