#include "data/image_settings.h"

const char *const image_fit_names[] = {"stretch", "crop", "letterbox"};
const char *const range_origin_names[] = {"guessed", "inferred", "given"};

struct image_settings image_settings_of_range(float low, float high, enum range_origin origin)
{
    return (struct image_settings){low, high, origin, {0}, {1, 1, 1, 1}, FIT_STRETCH};
}

bool image_is_standardized(const struct image_settings *settings)
{
    for (int i = 0; i < MOST_CHANNELS; i++)
        if (settings->mean[i] != 0 || settings->deviation[i] != 1)
            return true;
    return false;
}
