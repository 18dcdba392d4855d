/* A fix is one file in fixes/ with one descriptor, one in cupti/alter/fixes if it acts on the
 * program's calls, and one row in model/fixes.def. The engine knows a fix only by these. */
#ifndef UMPROF_EXPERIMENT_FIX_H
#define UMPROF_EXPERIMENT_FIX_H

#include "diagnose/observation.h"
#include "experiment/copy_logs.h"
#include "experiment/lab.h"
#include "model/fixes.h"

/* What is known of the unchanged program. */
struct evidence {
    struct experiment *experiment;
    struct arena *arena;
    const struct run_facts *facts; /* of the trace, with the counters and lines of later runs */
    struct findings findings;
    const struct copy_logs *logs; /* of a run without a fix; NULL until there has been one */
    bool is_timed_untraced;       /* known with the logs; see run_times.h */
};

struct texts {
    LIST_OF(const char *);
};

/* What one fix changes in this program. It starts as zeros but for alteration.fixes, and its text
 * lives in the arena. */
struct fix_plan {
    /* For the injected libraries. Each fix sets only targets, or fields of its own, so that fixes
     * combine. */
    struct alteration alteration;
    struct texts variables;   /* "NAME=value", for the program's environment */
    struct texts kernels;     /* those that it changes, the main one first; none stands for all */
    struct rounding rounding; /* what is known of it, apart from the descriptor's tolerance */
    bool adds_in_another_order;
    double saving_ns; /* that the whole run is likely to save; 0 if that is not known */

    const char *change; /* what umprof did, in a sentence */
    const char *remark; /* what the user must mind, in sentences; or NULL */
    /* What the user writes to get the same. Without advice, that of the cause stands. */
    const char *advice, *code, *language;
    struct sites sites; /* the lines to edit, if the fix knows them better than the cause */
};

struct outside_fix {
    /* Returns NULL, or in sentences why there is nothing to change, or what would allow the trial.
     * It is called twice: before any run, and again once there are logs. */
    const char *(*plan)(const struct evidence *evidence, struct fix_plan *plan);
    /* Returns NULL if the traces of a run without the fix and one with it show the change, and else
     * why not, in sentences. It may add what they show to the plan's words. Both have kernels,
     * copies, allocations, and the rows that the library put in the spool. */
    const char *(*took_effect)(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan);
    /* The time that the fix might save in the judged span, for a fix that is worth trying where no
     * finding names it. Negative if there is nothing to change, whatever a finding says. It must be
     * quick. May be NULL. */
    double (*promise_ns)(const struct evidence *evidence);
    /* With FIX_CHANGES_ROUNDING: the largest relative error that is still rounding. */
    double tolerance;
    /* Called for each fix of a set before the first run of that set, with the plan of the whole
     * set. Returns NULL, or why it cannot be tried. May be NULL. */
    const char *(*prepare)(const struct evidence *evidence, const struct fix_plan *sum);
    /* For a fix alone that took no effect: changes the plan to another way, or returns false. May
     * be NULL. */
    bool (*other_way)(const struct evidence *evidence, struct fix_plan *plan);
    unsigned rivals; /* other ways to the same end; in one kernel, only the better one combines */
    bool needs_promise; /* a finding that names it is not reason enough to try it */
};

#define FIX(id, name, descriptor, ...) extern const struct outside_fix descriptor;
#include "model/fixes.def"
#undef FIX

extern const struct outside_fix *const outside_fixes[FIX_COUNT];

/* For took_effect, where the traces show no more than that. */
#define FIX_IGNORED "The recorded run does not show the change: the driver ignored or refused it."

/* What the experiment's runs so far show. */
struct evidence evidence_gather(struct experiment *experiment);
/* The time that the fix might save in the judged span, by its own word or that of the findings. */
double fix_promise_ns(const struct evidence *evidence, enum fix_id id);
/* Adds a launch that gets another shape, if there is room. */
void fix_plan_target(struct fix_plan *plan, const struct target *target);
/* Adds one fix's changes to those of others. Its words are left out. */
void fix_plan_add(struct fix_plan *sum, const struct fix_plan *part, struct arena *arena);
/* The totals of what fix_record wrote under that name. `calls` is 0 if there is none. */
struct activity fix_recorded(const struct profile *run, const char *name);
/* The main lines of those records, by their number. */
struct sites fix_recorded_sites(const struct profile *run, const char *name, struct arena *arena);
/* Every line that has several records of these names, which have "|" between them. The gain that
 * was measured needs all of them changed. */
struct sites fix_repeated_sites(const struct profile *run, const char *names, struct arena *arena);

/* The fixes of one experiment. Other steps may be taken between these calls. */
struct fix_trial;

/* Each fix is to get at least so many rounds, if time allows. */
struct fix_trial *fix_trial_open(struct experiment *experiment, int rounds);
/* Checks the fixes in that order, and then the good ones together, and gives each its first rounds.
 * A fix is added only once. */
void fix_trial_add(struct fix_trial *trial, const struct evidence *evidence,
                   const enum fix_id *fixes, size_t count);
/* Makes the further rounds and stores the runs. What could not be tried is stored under
 * PROPERTY_MISSING. */
bool fix_trial_close(struct fix_trial *trial, struct error *err);

#endif
