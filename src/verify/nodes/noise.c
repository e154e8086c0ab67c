#include "verify/nodes/noise.h"

#include <math.h>

#include "base/rng.h"
#include "verify/compare.h"

/* About 250 times the rounding of one operation, and a thirteenth of the tolerance. */
static const float LARGEST_MOVE = 0x1p-16F;

enum { LOW_BITS = 0xfff };

struct tensor *disturb(const struct tensor *tensor, int round)
{
    if (tensor->dtype != DT_FLOAT && tensor->dtype != DT_COMPLEX64)
        return tensor_retain(tensor);

    struct tensor *moved = tensor_from(tensor->dtype, &tensor->shape, tensor->data);
    float step = round % 2 ? -LARGEST_MOVE : LARGEST_MOVE;

    for (int64_t i = 0; i < number_count(moved); i++) {
        uint32_t bits;

        memcpy(&bits, &moved->f32[i], sizeof bits);

        struct rng rng = {(uint64_t)(round / 2) << 32 | bits};

        if (bits & LOW_BITS)
            moved->f32[i] *= 1 + step * (2 * rng_unit(&rng) - 1);
    }
    return moved;
}

void note_noise(double *noise, const struct tensor *exact, const struct tensor *moved, double most)
{
    if (!shape_equal(&exact->shape, &moved->shape))
        return;
    for (int64_t i = 0; i < number_count(exact); i++) {
        double distance = fabs(number_at(moved, i) - number_at(exact, i));

        noise[i] = fmax(noise[i], isnan(distance) ? 0 : fmin(distance, most));
    }
}
