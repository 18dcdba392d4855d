/* A point while it is measured. Its times reach the spool only if it turns out right. */
#ifndef UMPROF_WORKER_OUTCOME_H
#define UMPROF_WORKER_OUTCOME_H

#include "base/stats.h"
#include "worker/channel.h"
#include "worker/trial.h"

struct outcome {
    const struct request *request;
    struct channel *channel;
    struct arena arena;
    struct point point;
    LIST(struct sample) samples;
    LIST(struct measure) measures;
};

void outcome_measure(struct outcome *outcome, const char *name, double value);
/* Keeps the trial's times as the next sample of the pass. */
void outcome_sample(struct outcome *outcome, enum pass pass, const struct trial *trial);
/* Writes the trial's phases and arrays to the spool. */
void outcome_marks(struct outcome *outcome, const struct rig *rig, const struct trial *trial,
                   int64_t number);
/* Writes the point, and frees all. `err` is NULL if it went well. */
void outcome_finish(struct outcome *outcome, const struct error *err);

#endif
