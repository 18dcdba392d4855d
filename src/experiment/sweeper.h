/* The sweep of one kernel. */
#ifndef UMPROF_EXPERIMENT_SWEEPER_H
#define UMPROF_EXPERIMENT_SWEEPER_H

#include "experiment/session.h"
#include "experiment/shapes.h"
#include "experiment/targets.h"

/* A shape, and what came of it. */
struct attempt {
    struct wish wish;
    bool prefetch;
    bool shown;      /* to be stored */
    bool only_probe; /* of no interest to the user */
    enum point_status status;
    const char *reason;
    struct mismatch mismatch;
    int64_t changed_bytes;
    /* Of its fastest launch, right or wrong: other work on the GPU only adds time. 0 if none
     * finished. */
    int64_t time_ns;
    LIST(struct sample) samples;
};

/* How results are judged, which follows from how the program's own varies. */
struct standard {
    bool halves, any_order;
    struct mismatch noise;
    double allowance; /* the largest mismatch_excess to accept */
};

struct sweeper {
    struct arena *arena;
    struct session *session;
    int index; /* of its target */
    struct candidate candidate;
    int64_t timeout_ns; /* for one launch; 0 derives it */
    int64_t deadline_ns;

    struct launch_limits limits;
    struct standard standard;
    int64_t argument_bytes;
    bool managed, can_prefetch, repeats_work;
    LIST(struct attempt *) attempts; /* the first is the program's own launch */
    const char *note;                /* a sentence for the run, or NULL */
    bool changed_nothing;            /* so another of its launches may be a better one to sweep */
    bool cut_short, finished;
};

/* The program stands at the target. Afterwards it has been let go on, or killed. */
void sweeper_run(struct sweeper *sweeper, struct terms grids, struct terms blocks);
/* Makes the program's own launch a skipped shape, with this clause as the reason. */
void sweeper_refuse(struct sweeper *sweeper, const char *reason);

/* For probes.c. */

/* Launches the shape once and checks its result, unless that has been done. */
struct attempt *sweeper_check(struct sweeper *sweeper, struct shape shape);
/* Whether two shapes change memory, and do so alike. */
bool sweeper_agree(struct sweeper *sweeper, struct shape first, struct shape second);
/* Takes this difference for rounding, and judges the wrong shapes again. */
void sweeper_tolerate(struct sweeper *sweeper, struct mismatch rounding);
/* Whether a launch of the shape is likely to be short enough for one that the user did not ask
 * for. */
bool sweeper_affords(const struct sweeper *sweeper, const struct shape *shape);

/* Finds out with smaller launches what the kernel allows, and sets limits.axes. False if the
 * result hardly depends on the launch, and so shows nothing. */
bool probe_freedom(struct sweeper *sweeper);
/* Whether the attempts show that each block does all the work. */
bool probe_repeats_work(struct sweeper *sweeper);

/* Stores the sweepers as one study. */
bool sweep_store(struct experiment *experiment, const struct sweeper *sweepers, size_t count,
                 struct label started_at, int64_t wall_ns, struct error *err);

#endif
