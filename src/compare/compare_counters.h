/* Which hardware counters of a kernel or a point differ between two runs. */
#ifndef UMPROF_COMPARE_COMPARE_COUNTERS_H
#define UMPROF_COMPARE_COMPARE_COUNTERS_H

#include "base/memory.h"
#include "model/model.h"

/* One row for each metric, with its mean over all launch shapes. */
struct counter_sums {
    LIST_OF(struct counter);
};

void counter_sums_add(struct arena *arena, struct counter_sums *sums, const struct counter *row);

struct counter_change {
    const char *metric, *unit;
    double a, b; /* means of a launch */
};

struct counter_changes {
    LIST_OF(struct counter_change);
};

/* The metrics that both have and that differ clearly: shares of a peak first, then by how much. */
struct counter_changes counters_changed(struct arena *arena, struct counter_sums a,
                                        struct counter_sums b);

#endif
