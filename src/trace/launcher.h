/* Which task of a parallel launch this process is. */
#ifndef UMPROF_TRACE_LAUNCHER_H
#define UMPROF_TRACE_LAUNCHER_H

#include "base/memory.h"
#include "model/model.h"

/* Sets run->job and run->rank from what srun, mpirun or torchrun put in the environment. Outside
 * a job they stay unknown. */
void launcher_identify(struct arena *arena, struct run *run);

#endif
