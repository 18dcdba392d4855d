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

/* These two are part of the caller's transaction. */

/* Takes the times from a point that was right in the timed pass, but wrong in a later one. */
void record_wrong(struct supervisor *supervisor, struct task *task, const char *reason);
/* Fills the task in from its row, if it has one. */
void record_recall(struct supervisor *supervisor, struct task *task);

#endif
