/* ptxas unrolls only short innermost loops whole, and too late to fold their counters. */
#ifndef UMPROF_EXPERIMENT_PTX_UNROLL_H
#define UMPROF_EXPERIMENT_PTX_UNROLL_H

#include "experiment/ptx/flow.h"

#define NO_UNROLLING ".pragma \"nounroll\";"

/* Puts copies of the loop that ends with `last` before it, with the edits so far, unless they would
 * have more than `most` instructions. Each keeps its tests, so any number is right: ptxas drops the
 * tests that it can decide, and the copies that cannot run. False if nothing was done. */
bool change_unroll(struct arena *arena, const struct ptx *ptx, const struct ptx_function *function,
                   const struct ptx_instruction *last, int64_t copies, int64_t most,
                   struct ptx_change *change);

#endif
