/* The field of TensorFlow's AttrValue that holds each kind of attribute. */
#ifndef IR_ATTR_FIELDS_H
#define IR_ATTR_FIELDS_H

#include "ir/attr.h"

static inline const char *attr_field_name(enum attr_kind kind)
{
    static const char *const fields[] = {
        [ATTR_INT] = "i",         [ATTR_FLOAT] = "f",   [ATTR_BOOL] = "b",
        [ATTR_STRING] = "s",      [ATTR_TYPE] = "type", [ATTR_SHAPE] = "shape",
        [ATTR_TENSOR] = "tensor", [ATTR_FUNC] = "func"};

    return fields[kind];
}

#endif
