/* The fixes that can be applied from outside: what each one changes in this program. */
#ifndef UMPROF_EXPERIMENT_REMEDIES_H
#define UMPROF_EXPERIMENT_REMEDIES_H

#include "experiment/copy_logs.h"
#include "experiment/lab.h"
#include "experiment/run_times.h"

struct plan_of_fix {
    struct alteration alteration;
    const char *kernel; /* or NULL */
    const char *change; /* a sentence */
    const char *remark; /* what the user must mind, in sentences; or NULL */
    double saving_ns;   /* that a run is likely to save; 0 if that is not known */
};

struct outside_fix {
    const char *name;
    unsigned flag;
    /* Returns NULL, or why there is nothing to change, in sentences. It is called twice: before any
     * run, with no logs, and then with those of a run without a fix. */
    const char *(*plan)(struct experiment *experiment, const struct copy_logs *logs,
                        struct plan_of_fix *plan);
    bool (*took_effect)(const struct run_times *before, const struct run_times *after);
};

#define REMEDIES 3
extern const struct outside_fix remedies[REMEDIES];

/* The time that the sweep's best shapes would save in the whole run. */
double remedy_launch_saving_ns(const struct experiment *experiment);

#endif
