/* TF.js carries masks differently from Keras. What would change a result is mended or refused. */
#ifndef WRITERS_LAYERS_MASKS_H
#define WRITERS_LAYERS_MASKS_H

#include "writers/layers/translation.h"

/* A zeroed struct is ready for mask_watch_begin. */
struct mask_watch {
    /* By tensor id: the origin of the mask at whose padding TF.js has other values than Keras. */
    const struct layer_call **differs_under;
    const struct layer_call *last_user; /* of any mask */
};

void mask_watch_begin(struct mask_watch *watch, const struct network *network);
/* Follows the translation of each call, and may add to its chain. */
void mask_watch_call(struct mask_watch *watch, struct translation *t);
/* `written` is the draft as TF.js reads it. */
void mask_watch_compare(const struct mask_watch *watch, struct translation *t,
                        const struct network *source, const struct network *written);
void mask_watch_free(struct mask_watch *watch);

#endif
