/* --tune: the timed pass over only those points that a search for the fastest kernel asks for. */
#ifndef UMPROF_STUDY_RUN_TUNE_H
#define UMPROF_STUDY_RUN_TUNE_H

#include "study/run/pass.h"

/* Adds lists of blocks and grids that suit the kernel to flags that name no launch at all. */
void tune_add_default_launches(struct arguments *flags, struct arena *arena);
/* Searches among kernels, variants, elements a thread, blocks and grids, once for each value of the
 * other axes. Points that the run already has count as measured. */
bool tune(struct supervisor *supervisor, struct sweep *timed, struct error *err);

#endif
