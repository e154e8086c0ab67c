/* The tensors that the options feed and expect name. */
#ifndef DRIVER_FEEDS_H
#define DRIVER_FEEDS_H

#include "driver/images.h"
#include "tensor/named.h"

/* Reads each NAME=FILE of the option. A fed picture stays encoded until decode_fed_pictures. */
MUST_CHECK bool read_tensor_option(tf2js_job *job, enum option option, named_tensors *tensors);
/* Resizes and scales each picture among the feeds for the module's input, as samples are. */
MUST_CHECK bool decode_fed_pictures(tf2js_job *job, const struct module *module,
                                    const image_input_vec *images, named_tensors *feeds);

#endif
