/* Runs the program as it is in turns with other sides: the same with fixes, or another program.
 *
 * Each side first has a run whose results are logged whole and compared. Rounds of timed runs
 * follow, with a plain run before and after each. Those log only samples, but their samples,
 * output, files and exit status are compared too, so the program that is timed is the one that is
 * checked. */
#ifndef UMPROF_EXPERIMENT_CONTEST_H
#define UMPROF_EXPERIMENT_CONTEST_H

#include "experiment/run_times.h"

/* Unless there is time for only one. */
#define FEWEST_ROUNDS 2

struct contest_run {
    struct execution execution;
    struct copy_logs logs;
    struct profile *trace; /* NULL if it was not traced whole */
    int number;            /* among the contest's runs, from 1; 0 if there is none */
};

struct contender {
    /* The caller sets these. */
    const char *name;            /* to start a sentence: "With the fix" */
    char **program;              /* NULL for the experiment's */
    const struct profile *model; /* a trace of `program`, if that is not NULL */
    struct fix_plan plan;

    const char *outcome, *check; /* an OUTCOME_ of model/experiment.h, or NULL; why, in sentences */
    struct agreement agreement;
    LIST(struct timed_round) rounds;
    int timed; /* its own runs among them */

    struct contest_run checked, last;
    struct clocking clocking;
    bool by_working_span; /* only one side repeats */
    int plain_number;     /* of the last plain run in its rounds */
    int64_t cost_ns;      /* of one run, with all that umprof does for it */
};

struct contest {
    struct experiment *experiment;
    struct contender plain;
    struct contest_run again; /* a second plain run that is logged whole, if one was needed */
    struct run_logging whole_log;
    LIST(struct contender *) sides;
    int runs;
    bool is_brief;     /* a large gain need not be known closely */
    struct error stop; /* why no more runs can be made; its kind is 0 while they can */
};

/* Makes the plain run that is logged whole. If all sides are `of_one_program`, and that copies
 * nothing back, its device memory is compared instead. Call contest_end even if it fails. */
bool contest_begin(struct contest *contest, struct experiment *experiment, bool of_one_program);
void contest_end(struct contest *contest);

/* Adds a side, which must outlive the contest, and makes its run that is logged whole. False if
 * that gave it an outcome already, or could not be made. Until it is checked, a side may enter
 * again with another plan. */
bool contest_enter(struct contest *contest, struct contender *side);
/* Compares that run with the plain one, and gives the side its outcome. */
void contest_check(struct contest *contest, struct contender *side);
void side_settle(struct contest *contest, struct contender *side, const char *outcome,
                 const char *format, ...) PRINTF_LIKE(4, 5);

/* Times the sides that are checked or unchecked, and other programs whatever their results. Each
 * gets `fewest` rounds, and up to `most` while its gain is in doubt, as far as time allows. */
void contest_time(struct contest *contest, int fewest, int most);
/* Whether the side has an outcome, and the rounds that go with it. */
bool side_is_finished(const struct contest *contest, const struct contender *side);
/* The execution that best shows a side's times. */
const struct execution *side_execution(const struct contender *side);
/* Adds its outcome and its rounds to a stored run. */
void side_ingest(const struct contender *side, struct ingest *ingest);

#endif
