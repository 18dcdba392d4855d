/* Lets one thread run several copies of a kernel side by side, as a warp runs its lanes. Copies
 * that take a branch apart from the others wait at its target, and the earliest instruction runs
 * first. They may not part inside a loop. What is the same for all copies is done once. */
#ifndef UMPROF_EXPERIMENT_PTX_LOCKSTEP_H
#define UMPROF_EXPERIMENT_PTX_LOCKSTEP_H

#include "experiment/ptx/flow.h"

/* A register with the size that the grid had. */
#define OLD_GRID "%umprof_blocks"

/* There is a copy for each of COARSE_BLOCKS blocks along the axis. `start` is code that declares
 * and sets OLD_GRID. The kernel's threads must have nothing to do with each other. */
void lockstep_edit(struct arena *arena, const struct ptx *ptx, const struct ptx_function *kernel,
                   enum axis axis, const char *start, struct ptx_change *change);

#endif
