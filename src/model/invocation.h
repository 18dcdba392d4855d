/* A study of the user's programs. Each of its points is one invocation: `workload` is the program
 * with its fixed arguments, `variant` the varied arguments, and `type` the action. The traces and
 * sweeps themselves are runs of their own. */
#ifndef UMPROF_MODEL_INVOCATION_H
#define UMPROF_MODEL_INVOCATION_H

#include "base/text.h"
#include "model/model.h"

#define ACTION_SWEEP "sweep"
#define ACTION_TRACE "trace"

/* A random number that ties a point to its runs, also after a merge: a measure of the point, and a
 * property of each run. */
#define INVOCATION_ID "invocation_id"

/* Measures of a sweep, whose point has the kernel time of the program's own launch. */
#define MEASURE_OWN_BLOCKS "own_block_count"
#define MEASURE_OWN_THREADS "own_thread_count"
#define MEASURE_BEST_BLOCKS "best_block_count"
#define MEASURE_BEST_THREADS "best_thread_count"
#define MEASURE_BEST_KERNEL "best_kernel_ns"

static inline bool point_is_invocation(const struct point *point)
{
    return text_equal(point->type, ACTION_SWEEP) || text_equal(point->type, ACTION_TRACE);
}

#endif
