/* Which kernels and counters an experiment counts, and how long that takes. */
#ifndef UMPROF_EXPERIMENT_COUNTING_H
#define UMPROF_EXPERIMENT_COUNTING_H

#include "experiment/lab.h"

struct counting {
    struct capture capture;
    double replay_ns;          /* that the long launches add to the run */
    const char *quick_metrics; /* without those that instrument the code; NULL if none does */
};

/* For the main kernels of a trace, within the experiment's time. False if it has none. */
bool counting_plan(struct experiment *experiment, const struct profile *trace,
                   struct counting *counting);
/* The same for the wasted traffic on each line of one launch. */
struct counting counting_traffic(struct experiment *experiment, const struct activity *launch);

#endif
