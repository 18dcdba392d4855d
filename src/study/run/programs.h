/* Measuring a study of the user's programs: one invocation at a time on each GPU. */
#ifndef UMPROF_STUDY_RUN_PROGRAMS_H
#define UMPROF_STUDY_RUN_PROGRAMS_H

#include "study/run/supervisor.h"

/* Runs the tasks that have no point yet, and commits each point together with its runs. */
bool programs_run(struct supervisor *supervisor, struct error *err);

#endif
