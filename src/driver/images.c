#include "driver/images.h"

#include <math.h>

#include "formats/tfjs/model_json.h"

struct numbers {
    float items[MOST_CHANNELS];
    int count; /* 0 if the option is absent */
};

struct image_options {
    struct numbers range, mean, deviation;
    int fit;
};

/* Takes "1,2,3", also as Python prints a list. */
static bool parse_numbers(const char *text, struct numbers *numbers)
{
    const char *at = text + strspn(text, " [(");

    for (char *end; numbers->count < MOST_CHANNELS; at = end + strspn(end, " ") + 1) {
        float number = strtof(at, &end);

        if (end == at || !isfinite(number))
            return false;
        numbers->items[numbers->count++] = number;
        if (end[strspn(end, " ")] != ',')
            return !end[strspn(end, " ])")];
    }
    return false;
}

static bool take_numbers(tf2js_job *job, enum option option, struct numbers *numbers)
{
    const char *text = option_text(job, option);

    if (!text)
        return true;

    bool ok = parse_numbers(text, numbers);

    if (option == OPT_IMAGE_RANGE)
        return (ok && numbers->count == 2 && numbers->items[0] != numbers->items[1]) ||
               refuse_value(job, option, "two numbers, such as -1,1 or 0,255", text);
    if (option == OPT_IMAGE_MEAN)
        return ok || refuse_value(job, option,
                                  "a number for each channel, such as 0.485,0.456,0.406", text);
    for (int i = 0; i < numbers->count; i++)
        ok = ok && numbers->items[i] > 0;
    return ok || refuse_value(job, option,
                              "a number above 0 for each channel, such as 0.229,0.224,0.225", text);
}

static bool take_options(tf2js_job *job, struct image_options *chosen)
{
    *chosen = (struct image_options){.fit = UNKNOWN};
    return take_numbers(job, OPT_IMAGE_RANGE, &chosen->range) &&
           take_numbers(job, OPT_IMAGE_MEAN, &chosen->mean) &&
           take_numbers(job, OPT_IMAGE_STD, &chosen->deviation) &&
           option_choice(job, OPT_IMAGE_FIT, &chosen->fit);
}

static bool read_floats(const cJSON *list, int count, float *floats)
{
    int taken = 0;

    json_for_each_item (number, list)
        if (cJSON_IsNumber(number) && taken < count)
            floats[taken++] = (float)number->valuedouble;
    return taken == count && cJSON_GetArraySize(list) == count;
}

static int position_among(const char *name, const char *const *names, int count)
{
    while (count-- > 0)
        if (name && streq(name, names[count]))
            break;
    return count;
}

static bool read_record(const cJSON *record, struct image_input *image)
{
    struct image_settings *settings = &image->settings;
    int fit = position_among(json_string(record, "fit"), image_fit_names, FIT_COUNT);
    int origin =
        position_among(json_string(record, "rangeOrigin"), range_origin_names, RANGE_ORIGIN_COUNT);
    float range[2];

    if (fit < 0 || origin < 0 || !read_floats(json_member(record, "range"), 2, range))
        return false;
    *settings = image_settings_of_range(range[0], range[1], origin);
    settings->fit = fit;
    return read_floats(json_member(record, "mean"), image->layout.channels, settings->mean) &&
           read_floats(json_member(record, "std"), image->layout.channels, settings->deviation);
}

static bool adopt_records(tf2js_job *job, const struct source *recorded, image_input_vec *images)
{
    const char *text = recorded->info.recorded_inputs;
    cJSON *inputs = text ? json_parse(text, strlen(text), NULL) : NULL;
    bool ok = true;

    json_for_each_item (input, inputs) {
        const char *name = json_string(input, "name");
        struct image_input *image = name ? image_input_named(images, name) : NULL;

        if (image && json_member(input, "image"))
            ok = ok && read_record(json_member(input, "image"), image);
    }
    cJSON_Delete(inputs);
    if (ok)
        return true;
    error_set(&job->err, CAUSE_INPUT, "%s: the image settings in " INTERFACE_MEMBER " are damaged",
              recorded->path);
    return with_remedy(&job->err,
                       "Remove that member from model.json, or convert the model again.");
}

/* One number serves all colours, and three leave a fourth channel as it is. */
static bool set_by_channel(tf2js_job *job, enum option option, const struct numbers *numbers,
                           const struct image_input *image, float *by_channel)
{
    int channels = image->layout.channels, count = numbers->count;

    if (count > 1 && count != channels && !(count == 3 && channels == 4))
        return bad_usage(&job->err, OPTION("%s") " has %d numbers, but %s has %d channel%s",
                         options[option].name, count, image->name, channels, plural(channels));
    for (int i = 0; count > 0 && i < MAX(count, MIN(channels, 3)); i++)
        by_channel[i] = numbers->items[count == 1 ? 0 : i];
    return true;
}

static bool apply_scaling(tf2js_job *job, const struct image_options *chosen,
                          struct image_input *image)
{
    struct image_settings *settings = &image->settings;
    float mean = chosen->mean.items[0];

    if (chosen->range.count > 0) {
        settings->low = chosen->range.items[0];
        settings->high = chosen->range.items[1];
        settings->origin = RANGE_GIVEN;
    } else if (settings->origin == RANGE_GUESSED && mean > 0) {
        settings->high = mean > 1 ? UINT8_MAX : 1;
        settings->origin = RANGE_INFERRED;
    }
    return set_by_channel(job, OPT_IMAGE_MEAN, &chosen->mean, image, settings->mean) &&
           set_by_channel(job, OPT_IMAGE_STD, &chosen->deviation, image, settings->deviation);
}

static bool has_evident(const image_input_vec *images)
{
    for (int i = 0; i < images->count; i++)
        if (images->items[i].is_evident)
            return true;
    return false;
}

/* Integers keep their own range. An input that a picture merely fits is spared a mean for colours.
 */
static bool apply_options(tf2js_job *job, const struct image_options *chosen, struct source *source)
{
    const struct graph *graph = source->module->main;
    bool is_picky = has_evident(&source->images), has_float = false;

    for (int i = 0; i < source->images.count; i++) {
        struct image_input *image = &source->images.items[i];
        struct image_options own = *chosen;

        if (is_picky && !image->is_evident)
            own.mean.count = own.deviation.count = 0;
        image->settings.fit =
            chosen->fit == UNKNOWN ? image->settings.fit : (enum image_fit)chosen->fit;
        if (!dtype_is_float(dtype_of(output(graph->args.items[image->position], 0))))
            continue;
        has_float = true;
        if (!apply_scaling(job, &own, image))
            return false;
    }
    return (has_float ||
            forbid_options(job, (enum option[]){OPT_IMAGE_MEAN, OPT_IMAGE_STD, OPTION_COUNT},
                           "needs a float input that takes a picture")) &&
           (source->images.count > 0 ||
            forbid_options(job, (enum option[]){OPT_IMAGE_FIT, OPTION_COUNT},
                           "needs an input that takes a picture"));
}

bool settle_images(tf2js_job *job, struct source *source, const struct source *recorded)
{
    struct image_options chosen;

    find_image_inputs(source->module->main, &source->images);
    return take_options(job, &chosen) && adopt_records(job, recorded, &source->images) &&
           apply_options(job, &chosen, source);
}

struct data_input data_input_of(const char *name, const struct value *arg,
                                const image_input_vec *images)
{
    const struct image_input *image = image_input_named(images, name);
    float high = dtype_is_float(dtype_of(arg)) ? 1 : UINT8_MAX;

    return (struct data_input){name, dtype_of(arg), *shape_of(arg), NULL,
                               image ? image->settings
                                     : image_settings_of_range(0, high, RANGE_GUESSED)};
}

void note_pictures_for(tf2js_job *job, struct image_input *image)
{
    if (!image || image->got_pictures)
        return;
    image->got_pictures = true;
    if (image->settings.origin == RANGE_GUESSED)
        add_note(&job->diagnostics, image->name,
                 "pixels are scaled to 0..1, which is a guess; if the model wants another range, "
                 "pass " OPTION("image-range"));
}

bool is_worth_recording(const struct image_input *image)
{
    const struct image_settings *settings = &image->settings;

    return settings->origin == RANGE_GIVEN || settings->fit != FIT_STRETCH ||
           image_is_standardized(settings) ||
           (settings->origin == RANGE_INFERRED &&
            (image->is_evident || image->layout.channels > 1));
}

static void put_floats(cJSON *object, const char *key, const float *values, int count)
{
    cJSON *list = put_array(object, key);

    for (int i = 0; i < count; i++) {
        struct text digits = {0};

        json_add_float(&digits, values[i]);
        put_number(list, NULL, strtod(text_string(&digits), NULL));
        text_free(&digits);
    }
}

void report_images(tf2js_job *job, const image_input_vec *images)
{
    cJSON *list = NULL;

    for (int i = 0; i < images->count; i++) {
        const struct image_input *image = &images->items[i];
        const struct image_settings *settings = &image->settings;

        if (!image->got_pictures)
            continue;
        list = list ? list : put_array(job->report, "images");

        cJSON *object = put_object(list, NULL);

        put_text(object, "name", image->name);
        put_text(object, "fit", image_fit_names[settings->fit]);
        put_floats(object, "range", (float[]){settings->low, settings->high}, 2);
        put_text(object, "range_origin", range_origin_names[settings->origin]);
        if (image_is_standardized(settings)) {
            put_floats(object, "mean", settings->mean, image->layout.channels);
            put_floats(object, "std", settings->deviation, image->layout.channels);
        }
    }
}
