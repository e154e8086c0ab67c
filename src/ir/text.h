/*
 * The IR as text, for people and for tests. tests/passes/README.md gives the form:
 *
 *     graph main(x: float32[?,4]) {
 *         w = Const(value=float32[4]{1, 2, 3, 4})
 *         y = Mul(x, w)
 *         return out=y
 *     }
 */
#ifndef IR_TEXT_H
#define IR_TEXT_H

#include "ir/graph.h"

enum print_style {
    PRINT_EXACT, /* every element of every constant, so that it reads back the same */
    PRINT_TYPES, /* each node's types as a comment, and only the shapes of large constants */
};

/* The text is printable whatever the names hold. */
void module_print(const struct module *module, enum print_style style, struct text *out);
/* A name with any other character is printed in quotes. */
bool is_word_character(char c);
/* Prints the module in Graphviz's DOT language. */
void module_print_dot(const struct module *module, struct text *out);

#endif
