/*
 * Shaders that slide a window over an image, with the channels last. Their code sees the macros
 * CHANNEL, which is the last output coordinate, and PIXEL, a tap's coordinates in the image.
 */
#ifndef GL_NN_SWEEP_H
#define GL_NN_SWEEP_H

#include "gl/core/kernels.h"
#include "ops/nn/window.h"

/* The window for these operands. False if it is too large for a shader. */
bool sweep_window(const struct gl_call *call, struct tensor *const *in, struct window *window);
/* Output 0's shape, with the channels last. */
struct shape sweep_shape(const struct gl_call *call, const struct window *window);
struct tensor *to_channels_last(struct gl_call *call, const struct window *window,
                                struct tensor *x);
struct tensor *from_channels_last(struct gl_call *call, const struct window *window,
                                  struct tensor *x);

/* Sets PIXEL for the int `tap`, and `inside`, which is false in the padding. */
void write_tap(struct shader *shader, const struct window *window);
/*
 * The code up to end_sweep runs for each `tap` inside the image and each `part` in [0, parts). It
 * follows shader_loop's rules.
 */
void begin_sweep(struct shader *shader, const struct window *window, int64_t parts, int64_t inner);
void end_sweep(struct shader *shader);

#endif
