/* Carries out umprof's orders on one launch, while the program stands still. */
#ifndef UMPROF_CUPTI_ALTER_RELAUNCH_H
#define UMPROF_CUPTI_ALTER_RELAUNCH_H

#include "cupti/alter/snapshot.h"

/* Zero-initialise it, and set `launch`. */
struct relaunch {
    const struct launch *launch;
    CUdevice device;
    struct snapshot snapshot;
    bool saved, timing, can_prefetch;
};

/* ORDER_RESUME also frees all that the others made. */
struct reply relaunch_obey(struct relaunch *relaunch, const struct order *order);

#endif
