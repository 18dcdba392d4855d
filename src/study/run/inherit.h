/* Resuming a study whose file has changed: the earlier run's points that still apply are copied. */
#ifndef UMPROF_STUDY_RUN_INHERIT_H
#define UMPROF_STUDY_RUN_INHERIT_H

#include "study/run/supervisor.h"
#include "study/study.h"

/* Part of the caller's transaction. Leaves the earlier run as it is, and fills in what the
 * result says of it. */
void inherit_points(struct supervisor *supervisor, const struct study_options *options,
                    struct study_result *result);

#endif
