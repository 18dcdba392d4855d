/* The runs of one why, sweep or try, read together. */
#ifndef UMPROF_DIAGNOSE_CONTRAST_EXPERIMENT_H
#define UMPROF_DIAGNOSE_CONTRAST_EXPERIMENT_H

#include "diagnose/observation.h"

/* The runs as one observation of the program; NULL if they have no trace of it. */
struct observation *observe_experiment(struct profiles runs, struct diagnosis *diagnosis,
                                       struct arena *arena);

/* The finding that advises the best shape of a sweep for the kernel, or NULL. */
const struct finding *launch_advice(struct findings findings, const char *kernel);

#endif
