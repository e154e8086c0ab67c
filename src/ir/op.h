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

/*
 * What an op does. Code asks for these, never for an op's spelling. A set that matters in one place
 * only is written there, with op_among or a switch.
 */
enum op_trait {
    PURE = 0,
    STATEFUL = 1 << 0, /* is random, or has effects: never folded or merged */

    /* How it runs. */
    CONTROL = 1 << 1,      /* the executor runs it, not a kernel */
    IN_PLACE = 1 << 2,     /* the kernel copes with output 0 being an input of the same size */
    OWN_OUTPUTS = 1 << 3,  /* the kernel makes its outputs itself, usually as views */
    FLOAT_KERNEL = 1 << 4, /* the kernel sees float32 in place of the other floating types */
    RESOLVED = 1 << 5,     /* preparing a model replaces it, so no executor or target meets it */

    /* It computes nothing, and only moves or measures data. */
    FORWARDS = 1 << 6,  /* returns its inputs unchanged, and checks nothing */
    RESHAPES = 1 << 7,  /* gives input 0 another shape: Reshape, Squeeze, ExpandDims */
    SLICES = 1 << 8,    /* cuts regular parts out of one tensor: slices, splits, Unpack */
    JOINS = 1 << 9,     /* lays its inputs end to end: concatenations, Pack */
    PADS = 1 << 10,     /* puts a border around input 0, as wide as input 1 says */
    GATHERS = 1 << 11,  /* picks from the dense input 0 by the indices in input 1 */
    MEASURES = 1 << 12, /* reads the shapes of its inputs, and not their elements */

    /* Arithmetic. */
    ELEMENTWISE = 1 << 13,      /* broadcasts its inputs; each output element needs only its own */
    COMMUTES = 1 << 14,         /* its two inputs may be swapped */
    REDUCES = 1 << 15,          /* reduces the axes in input 1; one element reduces to itself */
    DEPTHWISE_CONV = 1 << 16,   /* convolves each channel on its own */
    TRANSPOSED_CONV = 1 << 17,  /* its inputs are the result's shape, the filter and the image */
    FUSED_BATCH_NORM = 1 << 18, /* FusedBatchNorm in any version: only output 0 is for inference */
    SUPPRESSES_BOXES = 1 << 19, /* non-maximum suppression of one class, which returns indices */
    RANDOM_OP = 1 << 20,        /* draws random numbers, or makes the key for a stateless draw */

    /* It makes, reads or changes a container. */
    LIST_OP = 1 << 21,     /* a TensorList */
    ARRAY_OP = 1 << 22,    /* a TensorArray */
    TABLE_OP = 1 << 23,    /* a lookup table */
    VARIABLE_OP = 1 << 24, /* a variable, which conversion freezes */

    /* Conversion removes it, whatever the target. */
    DEBUGS = 1 << 25,        /* prints or checks values, and changes none */
    FLAT_CONTROL = 1 << 26,  /* TensorFlow 1's Switch, Merge and loop ops, raised to If and While */
    EIGHT_BIT = 1 << 27,     /* TensorFlow 1's arithmetic on quantized tensors, redone in float */
    READS_DATASET = 1 << 28, /* takes from an iterator or a queue: an input replaces it */
    DECODES = 1 << 29,       /* parses an Example, an image or a sound: an input replaces it */

    GRADIENT_OP = 1 << 30, /* only differentiation makes it, so it marks a backward pass */
};

struct op_info {
    const char *name, *inputs, *outputs, *attributes;
    unsigned traits;
};

const struct op_info *op_info(enum op op);
const char *op_name(enum op op);
/* Whether the op has any of the traits: op_has(op, RESHAPES | SLICES). */
bool op_has(enum op op, unsigned traits);

/* Whether the op is one of those listed: op_among(op, OP_Floor, OP_Ceil). */
#define op_among(which, ...) op_in_list(which, (const enum op[]){__VA_ARGS__, OP_COUNT})

static inline bool op_in_list(enum op op, const enum op *list)
{
    while (*list != op && *list != OP_COUNT)
        list++;
    return *list == op;
}

/* Whether the op takes this many inputs. */
bool op_takes(enum op op, int input_count);
/* The letter of the inputs column that applies to one of `input_count` inputs. */
char op_input_letter(enum op op, int input_count, int index);
/* The same for any string in that column's notation. */
char column_letter(const char *letters, int input_count, int index);

#endif
