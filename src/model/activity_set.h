/* A set of activities, found by their identity. Running out of memory is an ordinary failure
 * here, as the injection library uses it. */
#ifndef UMPROF_MODEL_ACTIVITY_SET_H
#define UMPROF_MODEL_ACTIVITY_SET_H

#include "base/index.h"
#include "model/model.h"

/* Zero-initialise it. */
struct activity_set {
    struct activity *items; /* in the order added; they may move, but their strings do not */
    size_t count, capacity;
    struct index index;
};

/* The index of the item with the identity of `what`, which is added, with its own strings and
 * unknown totals, if it is new. -1 if memory ran out. */
int64_t activity_set_find(struct activity_set *set, const struct activity *what);
void activity_set_free(struct activity_set *set);

#endif
