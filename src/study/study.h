/* Measuring a plan into a run. */
#ifndef UMPROF_STUDY_STUDY_H
#define UMPROF_STUDY_STUDY_H

#include "db/profile.h"
#include "study/plan/plan.h"
#include "study/run/gpus.h"

struct study_options {
    const char *command;
    const char *label, *batch, *replica; /* each may be NULL */
    int shard, shard_count;              /* from 1; 0 for the whole plan */
    int64_t managed_limit;               /* or UNKNOWN */
    bool resume;
    int64_t resumed_run; /* the run to resume; UNKNOWN to find it by the plan */
    bool tune;
};

struct study_result {
    int64_t run_id;       /* UNKNOWN if no run was begun */
    size_t found, stored; /* of this process's points: in the run before, and now */
    size_t wanted;        /* all of them */
    /* A resumed study whose file has changed: the run of its earlier version, or UNKNOWN. */
    int64_t earlier_run;
    bool earlier_interrupted;
    size_t earlier_points, inherited; /* all that it has; those that still apply */
};

/* Whether other processes may add to the same run. */
bool study_is_shared(const struct study_options *options);

/* Runs the timed, traced and counted passes over the GPUs, committing as it goes. Points that fail
 * are results. False means that the study stopped early, and can be resumed. */
bool study_measure(struct store *store, const struct plan *plan, struct gpus gpus,
                   const struct study_options *options, struct study_result *result,
                   struct error *err);

/* The latest study that was interrupted or killed, or UNKNOWN. */
int64_t study_last_unfinished(struct store *store);
/* Whether such a block can launch on no GPU. */
bool study_block_too_large(const struct point *point);
/* False if the run's points call for an exit status other than 0: ERROR_FAILED where one crashed,
 * hung or was wrong, and ERROR_INPUT where nothing ran because the request was impossible. */
bool study_verdict(const struct profile *profile, struct error *err);

#endif
