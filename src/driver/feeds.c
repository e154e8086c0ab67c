#include "driver/feeds.h"

#include "formats/images/image.h"
#include "formats/samples/tensor_file.h"

static void release_file(void *file)
{
    buffer_release(file);
}

/* A picture is kept as a handle to its file, since only the model tells what to make of it. */
static struct tensor *read_tensor(tf2js_job *job, const char *path, bool may_be_picture)
{
    struct buffer *file = buffer_open(path, &job->limits, &job->err);

    if (!file)
        return NULL;
    if (may_be_picture && (is_jpeg(span_of_buffer(file)) || is_png(span_of_buffer(file))))
        return tensor_new_handle(DT_RESOURCE, file, release_file);

    struct tensor *tensor = tensor_file_parse(file, &job->limits, &job->err);

    buffer_release(file);
    return tensor;
}

bool read_tensor_option(tf2js_job *job, enum option option, named_tensors *tensors)
{
    for (int i = 0; i < job->values[option].count; i++) {
        const char *name, *path;

        if (!option_pair(job, option, i, &name, &path))
            return false;
        if (named_find(tensors, name))
            return bad_usage(&job->err, OPTION("%s") " gives %s twice", options[option].name, name);
        enter_stage(job, STAGE_READING, path);

        struct tensor *tensor = read_tensor(job, path, option == OPT_FEED);

        if (!tensor)
            return false;
        named_add(tensors, name, tensor);
    }
    return true;
}

static bool decode_picture(tf2js_job *job, const struct value *arg, const image_input_vec *images,
                           struct named_tensor *feed)
{
    struct buffer *file = feed->tensor->data;
    struct data_input target = data_input_of(feed->name, arg, images);
    struct data_options chosen = {.limits = &job->limits};
    struct tensor *tensor = input_from_image(&target, span_of_buffer(file), &chosen, &job->err);

    if (!tensor)
        return with_context(&job->err, "%s", file->path);
    note_pictures_for(job, image_input_named(images, feed->name));
    tensor_release(feed->tensor);
    feed->tensor = tensor;
    return true;
}

bool decode_fed_pictures(tf2js_job *job, const struct module *module, const image_input_vec *images,
                         named_tensors *feeds)
{
    const struct graph *graph = module->main;

    for (int i = 0; i < feeds->count; i++) {
        struct named_tensor *feed = &feeds->items[i];
        int position = feed->tensor->dtype == DT_RESOURCE
                           ? find_tensor_name(&graph->arg_names, feed->name)
                           : UNKNOWN;

        if (position != UNKNOWN &&
            !decode_picture(job, output(graph->args.items[position], 0), images, feed))
            return false;
    }
    return true;
}
