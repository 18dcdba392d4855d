/* One kernel, timed in the other ways that people use, to show how they differ. */
#ifndef UMPROF_WORKER_CLOCKS_H
#define UMPROF_WORKER_CLOCKS_H

#include "worker/outcome.h"

/* Adds the measures that model/protocol.h lists for `clocks`. Chunked modes get none. */
bool clocks_measure(struct rig *rig, struct outcome *outcome, struct error *err);

#endif
