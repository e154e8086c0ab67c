#include "ir/op.h"

#include <string.h>

static const struct op_info ops[OP_COUNT] = {
#define OP(name, inputs, outputs, traits, attributes, ...)                                         \
    {#name, inputs, outputs, attributes, traits},
#include "ir/ops.def"
#undef OP
};

const struct op_info *op_info(enum op op)
{
    return &ops[op];
}

const char *op_name(enum op op)
{
    return ops[op].name;
}

bool op_has(enum op op, unsigned traits)
{
    return ops[op].traits & traits;
}

bool op_takes(enum op op, int input_count)
{
    const char *letters = ops[op].inputs;
    int length = (int)strlen(letters);

    if (strchr(letters, '*'))
        return input_count >= length - 2;
    return strchr(letters, '+') ? input_count >= length - 1 : input_count == length;
}

char column_letter(const char *letters, int input_count, int index)
{
    int length = (int)strlen(letters), mark = (int)strcspn(letters, "*+");
    int from_end = input_count - index;

    if (mark == length || index < mark - 1)
        return letters[index];
    return letters[from_end < length - mark ? length - from_end : mark - 1];
}

char op_input_letter(enum op op, int input_count, int index)
{
    return column_letter(ops[op].inputs, input_count, index);
}
