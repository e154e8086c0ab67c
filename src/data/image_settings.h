/* How a picture becomes the values of an input. web/loader/images.mjs does the same. */
#ifndef DATA_IMAGE_SETTINGS_H
#define DATA_IMAGE_SETTINGS_H

#include <stdbool.h>

enum { MOST_CHANNELS = 4 };

enum image_fit { FIT_STRETCH, FIT_CROP, FIT_LETTERBOX, FIT_COUNT };
enum range_origin { RANGE_GUESSED, RANGE_INFERRED, RANGE_GIVEN, RANGE_ORIGIN_COUNT };

struct image_settings {
    float low, high; /* what pixel values 0 and 255 become */
    enum range_origin origin;
    float mean[MOST_CHANNELS], deviation[MOST_CHANNELS]; /* applied after the range */
    enum image_fit fit;
};

extern const char *const image_fit_names[FIT_COUNT], *const range_origin_names[RANGE_ORIGIN_COUNT];

struct image_settings image_settings_of_range(float low, float high, enum range_origin origin);
bool image_is_standardized(const struct image_settings *settings);

/* `pixel` is between 0 and 255. */
static inline float image_value(const struct image_settings *settings, double pixel, int channel)
{
    double low = settings->low, deviation = settings->deviation[channel];

    return (float)(pixel * ((settings->high - low) / 255 / deviation) +
                   (low - settings->mean[channel]) / deviation);
}

#endif
