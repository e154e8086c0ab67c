/* Reads the text that module_print writes. tests/passes/README.md gives the form. */
#ifndef TESTS_IR_PARSER_H
#define TESTS_IR_PARSER_H

#include "ir/graph.h"

/* Reads graphs for as long as there are any, and advances past them. A mistake fails the test. */
struct module *parse_ir(const char **text);

#endif
