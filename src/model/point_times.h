/* A point's times, from its trials. */
#ifndef UMPROF_MODEL_POINT_TIMES_H
#define UMPROF_MODEL_POINT_TIMES_H

#include "base/stats.h"
#include "model/model.h"

/* Sets the medians and intervals of the kernel and end to end. NAN becomes UNKNOWN. */
static inline void point_set_times(struct point *point, struct estimate kernel,
                                   struct estimate total)
{
    point->kernel_ns = integer_of(kernel.median);
    point->kernel_low_ns = integer_of(kernel.low);
    point->kernel_high_ns = integer_of(kernel.high);
    point->total_ns = integer_of(total.median);
    point->total_low_ns = integer_of(total.low);
    point->total_high_ns = integer_of(total.high);
}

#endif
