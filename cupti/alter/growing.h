/* An array that grows with realloc. Inside another program, lack of memory must not end it. */
#ifndef UMPROF_CUPTI_ALTER_GROWING_H
#define UMPROF_CUPTI_ALTER_GROWING_H

#include <stdlib.h>

/* Zero-initialise it, and free its items. FOR_EACH works on it. */
#define GROWING_OF(type) \
    type *items;         \
    size_t count, capacity

/* Appends a value. False if memory ran out. */
#define GROW(array, value)                                                          \
    (((array).items = growing_room((array).items, (array).count, &(array).capacity, \
                                   sizeof(__typeof__(*(array).items)))),            \
     (array).count < (array).capacity && ((array).items[(array).count++] = (value), true))

static inline void *growing_room(void *items, size_t count, size_t *capacity, size_t size)
{
    void *larger = count < *capacity ? NULL : reallocarray(items, 2 * count + 16, size);
    if (!larger)
        return items;
    *capacity = 2 * count + 16;
    return larger;
}

#endif
