/* The object behind the handle of a TensorList, a TensorArray or an optional. */
#ifndef OPS_CONTROL_LIST_H
#define OPS_CONTROL_LIST_H

#include "ops/core/kernel.h"

struct list {
    enum dtype dtype;      /* of the items; DT_UNKNOWN in an optional, which holds any */
    struct shape declared; /* every item must suit it */
    tensor_vec items;      /* NULL where nothing has been written */
    int64_t most;          /* the length that it may grow to */
    int depth;             /* of lists within lists, which are freed recursively */
};

/* Makes output 0 a new empty list. */
struct list *list_create(struct kernel_call *call, enum dtype dtype, struct shape declared);
/* The list behind input 0. */
MUST_CHECK struct list *list_input(struct kernel_call *call);
MUST_CHECK bool list_resize(struct kernel_call *call, struct list *list, int64_t length);
/* Retains `item`. The list grows if need be. */
MUST_CHECK bool list_put(struct kernel_call *call, struct list *list, int64_t index,
                         const struct tensor *item);
/* Puts each row of `rows` at its index, or in order if `indices` is NULL. */
MUST_CHECK bool list_put_rows(struct kernel_call *call, struct list *list,
                              const struct tensor *rows, const struct tensor *indices);
/* Cuts `tensor` along its first axis into items of those lengths. */
MUST_CHECK bool list_put_pieces(struct kernel_call *call, struct list *list,
                                const struct tensor *tensor, const struct tensor *lengths);
/* A new reference to an item, or to zeros in place of one that was never written. */
MUST_CHECK struct tensor *list_get(struct kernel_call *call, const struct list *list,
                                   int64_t index);
/* An input that holds one integer. */
MUST_CHECK bool int_input(struct kernel_call *call, int index, int64_t *value);

#endif
