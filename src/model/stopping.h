/* When a point has had enough trials. The rule sees only numbers. */
#ifndef UMPROF_MODEL_STOPPING_H
#define UMPROF_MODEL_STOPPING_H

#include <stddef.h>
#include <stdint.h>

/* The most trials that a pass may ask for. */
#define STOPPING_MOST_TRIALS 100000

struct stopping {
    int64_t min_trials;  /* run however long they take */
    int64_t max_trials;  /* wins over min_trials */
    double precision;    /* the target for half the 95 % interval, as a share of the median */
    int64_t max_time_ns; /* for all trials of the pass, with their preparation */
};

/* For the timed pass: 3 to 1000 trials, 1 %, 0.5 s. */
struct stopping stopping_default(void);
/* For the traced and counted passes, which need few trials: 1 to 3, 0.1 s. */
struct stopping stopping_brief(void);

enum stop {
    STOP_NOT_YET,
    STOP_PRECISE,
    STOP_MAX_TRIALS,
    STOP_MAX_TIME,
};

/* Decides after `count` trials that took `elapsed_ns`. It may sort `values`. */
enum stop stopping_check(const struct stopping *rule, double *values, size_t count,
                         int64_t elapsed_ns);

#endif
