/* The parts of cut_data_sources. */
#ifndef PASSES_PREPARE_DATA_SOURCES_H
#define PASSES_PREPARE_DATA_SOURCES_H

#include "passes/pass.h"

/* Replaces a ParseExample by an input for each feature that is used (cut_parser.c). `inputs` has
 * the main graph's Placeholders by name, and gains the new ones. */
void cut_parser(struct node *parser, struct strmap *inputs);
/* Reports the decoders, with the command that cuts after them all (decoders.c). */
void report_decoders(struct pass *pass);

#endif
