/* Storing the outcome of the timed pass. Each call updates the task. A point that another process
 * has stored meanwhile is left as it is. */
#ifndef UMPROF_STUDY_RUN_RECORD_H
#define UMPROF_STUDY_RUN_RECORD_H

#include "study/run/supervisor.h"
#include "study/run/worker.h"

/* Commits what the worker has just finished. */
bool record_timed(struct supervisor *supervisor, struct task *task, struct worker *worker,
                  struct error *err);
/* Commits a point whose worker gave no answer. */
bool record_lost(struct supervisor *supervisor, struct task *task, enum point_status status,
                 const char *reason, struct error *err);

struct point_outcome {
    struct arena arena;
    struct point point;
    LIST(struct sample) samples;
    LIST(struct measure) measures;
    LIST(struct note) notes;
};

/* Adds nothing for an UNKNOWN value. */
void record_measure(struct point_outcome *outcome, const char *name, int64_t value);

/* These are part of the caller's transaction. */

/* Inserts the point of a task that has none. */
void record_insert(struct supervisor *supervisor, const struct task *task,
                   struct point_outcome *outcome);
/* Takes the times from a point that was right in the timed pass, but wrong in a later one. */
void record_wrong(struct supervisor *supervisor, struct task *task, const char *reason);
/* Fills the task in from its row, if it has one. */
void record_recall(struct supervisor *supervisor, struct task *task);

#endif
