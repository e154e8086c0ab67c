/* What the IR knows of each op: the first five columns of ops.def. */
#ifndef IR_OP_H
#define IR_OP_H

#include <stdbool.h>

enum op {
#define OP(name, ...) OP_##name,
#include "ir/ops.def"
#undef OP
    OP_COUNT
};

enum op_flag {
    PURE = 0,
    STATEFUL = 1 << 0,     /* random, or has effects: never folded or merged */
    CONTROL = 1 << 1,      /* the executor runs it, not a kernel */
    ELEMENTWISE = 1 << 2,  /* broadcasts its inputs; each output element needs only its own */
    COMMUTES = 1 << 3,     /* its two inputs may be swapped */
    IN_PLACE = 1 << 4,     /* the kernel copes with output 0 being an input of the same size */
    OWN_OUTPUTS = 1 << 5,  /* the kernel makes its outputs itself, usually as views */
    FLOAT_KERNEL = 1 << 6, /* the kernel sees float32 in place of the other floating types */
};

struct op_info {
    const char *name, *inputs, *outputs, *attributes;
    unsigned flags;
};

const struct op_info *op_info(enum op op);
const char *op_name(enum op op);
bool op_has(enum op op, enum op_flag flag);

/* Whether the op takes this many inputs. */
bool op_takes(enum op op, int input_count);
/* The letter of the inputs column that applies to one of `input_count` inputs. */
char op_input_letter(enum op op, int input_count, int index);

#endif
