/* Which inputs take pictures, and in what range the graph expects their pixels. */
#ifndef LOADER_IMAGE_INPUTS_H
#define LOADER_IMAGE_INPUTS_H

#include "data/image_layout.h"
#include "data/image_settings.h"
#include "ir/graph.h"

struct image_input {
    const char *name;
    int position; /* among the arguments of the graph in which it was found */
    struct image_layout layout;
    struct image_settings settings;
    bool is_evident; /* its shape says that it is meant for pictures, and not only that one fits */
    bool got_pictures;
};

typedef VEC(struct image_input) image_input_vec;

/* The shape of an input without its batch axis. */
struct shape one_image_shape(const struct value *input);
/* Appends each input that a picture fits, with the settings that the graph suggests. */
void find_image_inputs(const struct graph *graph, image_input_vec *images);
/* Returns NULL if the input takes no pictures. */
struct image_input *image_input_named(const image_input_vec *images, const char *name);

#endif
