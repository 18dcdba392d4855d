/* From the attributed events of a point's traced trials to the point's figures for one trial. */
#ifndef UMPROF_STUDY_RUN_TALLY_H
#define UMPROF_STUDY_RUN_TALLY_H

#include "model/model.h"

#define TALLY_MOST_TRIALS 8
#define TALLY_FIGURES 11
#define SIGNAL_LIMIT (SIGNAL_COUNTERS + 1)

/* Zero-initialise it. */
struct tally {
    int64_t sums[TALLY_FIGURES][TALLY_MOST_TRIALS];
};

/* Counts only what lies in the timed phases. */
void tally_add(struct tally *tally, const struct activity *what, const struct event *event);
/* Sets each figure to that of the median trial of point->traced_trials. A figure is 0 only where
 * its signal, in `states`, was collected. Returns the time of the kernels, or UNKNOWN. */
int64_t tally_apply(const struct tally *tally, const enum signal_state states[SIGNAL_LIMIT],
                    struct point *point);

#endif
