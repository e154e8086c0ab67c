/* Growable arrays. A zeroed VEC is empty. The macros take its address and evaluate it repeatedly.
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, capacity;                                                                       \
    }

/* The item must not read the vector that it is pushed to. */
#define vec_push(vec, ...)                                                                         \
    ((vec)->items =                                                                                \
         vec_make_room((vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items),        \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)
#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_free(vec)                                                                              \
    (free((void *)(vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

typedef VEC(const char *) name_vec;

static inline void *vec_make_room(void *items, int count, int *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    if (__builtin_mul_overflow(MAX(count, 4), 2, capacity))
        out_of_memory(item_size * (size_t)count);
    return xrealloc(items, (size_t)*capacity, item_size);
}

#endif
