/* One pass over a list of points: a worker for each GPU, replaced when it fails or hangs. */
#ifndef UMPROF_STUDY_RUN_PASS_H
#define UMPROF_STUDY_RUN_PASS_H

#include "study/run/supervisor.h"

struct sweep;

/* `pass` is PASS_TIMED, PASS_TRACED or PASS_COUNTED. */
struct sweep *sweep_begin(struct supervisor *supervisor, enum pass pass);
/* Runs those of the tasks that still need the pass, each GPU's in the order given. A point that
 * fails is stored as such; false means that the study cannot go on, or was interrupted. The timed
 * pass keeps its workers for the next call. */
bool sweep_run(struct sweep *sweep, struct tasks tasks, struct error *err);
/* Ends the workers and frees the handle. */
void sweep_end(struct sweep *sweep);

/* The expected cost of that pass of the task; 0 if it does not need the pass, or no longer. */
double sweep_work(const struct task *task, enum pass pass);
/* Whether the task is ready for the pass, and needs it. */
bool sweep_needs(const struct task *task, enum pass pass);

#endif
