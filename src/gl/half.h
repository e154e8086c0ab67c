/*
 * Half floats: a node computes in 32 bits and its results are stored in 16. Until the first fault
 * is found, each result is read back and examined before it is rounded.
 */
#ifndef GL_HALF_H
#define GL_HALF_H

#include "gl/call.h"

/* Examines the float inputs that the node's shaders have read, and rounds its float outputs. */
void half_finish_call(struct gl_call *call);

#endif
