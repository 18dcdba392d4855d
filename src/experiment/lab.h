/* What the steps of an experiment share. */
#ifndef UMPROF_EXPERIMENT_LAB_H
#define UMPROF_EXPERIMENT_LAB_H

#include <time.h>

#include "base/system.h"
#include "db/ingest.h"
#include "experiment/experiment.h"
#include "experiment/process.h"
#include "experiment/work.h"
#include "model/alteration.h"
#include "model/experiment.h"

#define MILLISECONDS(count) ((count)*INT64_C(1000000))
#define SECONDS(count) MILLISECONDS((count)*INT64_C(1000))
/* After PROPERTY_MISSING: why the program was not run again, and what became of its first run. */
#define MISSING_RUNS "runs"
#define MISSING_END "end"

/* A kernel that a fix of the code made slower, and now leaves as it is. */
struct spared {
    unsigned fix; /* a FIX_BIT */
    const char *kernel;
};

struct experiment {
    struct arena arena;
    struct experiment_request request;
    struct store *store;
    struct label uuid;
    struct stage stage;
    const char *code_folder;
    struct program_code *code; /* see experiment/program_code.h */
    LIST(struct spared) spared;
    time_t start_time;
    int64_t start_ns, limit_ns, deadline_ns;
    int64_t run_ns;     /* the shortest run of the unchanged program so far */
    int64_t longest_ns; /* of the first trace of any program in it */
    int executions;
    int64_t skipped_launches, last_launch; /* for the capture of each later run */
    struct work work;                      /* of the first run */
    int exit_status;
    bool has_lasting_children;
    bool is_forced;    /* it has gone on against an objection, and said so */
    struct error halt; /* why the program is not run again; its kind is 0 while it is */
    struct profiles runs;
    const struct profile *trace, *sweep;
};

/* A file that a run wrote or removed, or one of its streams. */
struct product {
    const char *name;     /* an absolute path, "standard error" or "standard output" */
    const char *contents; /* the path of a copy; NULL if the run removed it */
};

struct products {
    LIST_OF(struct product); /* sorted by name */
    bool whole;              /* false if some could not be kept, or the run was stopped */
};

/* One run of the program, with a folder for what the library writes. */
struct execution {
    struct capture capture;
    struct process process;
    struct label started_at;
    char **program;
    int number;       /* from 1 */
    const char *made; /* the folder with its files, or NULL */
    bool unchanged, traced;
    bool stopped;             /* by umprof */
    const char *as_planned;   /* why, as a clause, if that was no mishap */
    struct products products; /* from execution_finish to execution_discard */
};

struct run_request {
    char **program; /* NULL for the experiment's */
    struct capture capture;
    /* With one it loads the library of cupti/alter, and otherwise that of `trace`. */
    const struct alteration *alteration;
    char **environment; /* NULL for umprof's own */
    bool shown;         /* its output goes where the first run's does */
    bool changed;       /* it may fail or do other work, which the caller then judges */
};

bool execution_start_with(struct experiment *experiment, struct execution *execution,
                          const struct run_request *request, struct error *err);
/* The same for the experiment's program and environment. */
bool execution_start(struct experiment *experiment, struct execution *execution,
                     struct capture capture, const struct alteration *alteration,
                     struct error *err);
/* Waits for its end, and takes away what it wrote. False, with the reason, if it had to be stopped,
 * or if it was unchanged but did not do what the first run did. */
bool execution_finish(struct experiment *experiment, struct execution *execution,
                      int64_t deadline_ns, struct error *err);
/* A clause: "at Ctrl-C". */
const char *execution_why_stopped(const struct execution *execution);
/* Stores it as a trace. `properties` are names and values in turn, and then NULL; or NULL. */
bool execution_store(struct experiment *experiment, const struct execution *execution,
                     const char *role, const char *const *properties, struct error *err);
/* Removes its folder, if it has one. */
void execution_discard(struct execution *execution);

/* Ends the experiment: no run is made after this. The reason is stored for the answer. */
void lab_halt(struct experiment *experiment, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs the unchanged program once more, and stores the trace. */
bool lab_trace(struct experiment *experiment, const char *role, struct capture capture,
               int64_t deadline_ns, struct error *err);
/* Counters are of single launches, so those of a run that ran out of time are as good. */
bool lab_stopped_with_counters(const struct experiment *experiment,
                               const struct execution *execution);
/* Marks a run that is being stored as part of the experiment. */
void lab_mark(const struct experiment *experiment, struct ingest *ingest, const char *role);
/* Adds a run that has been stored to the experiment's. */
const struct profile *lab_adopt(struct experiment *experiment, int64_t run_id, struct error *err);
/* Stores a note for the answer, under PROPERTY_MISSING and that name. */
void lab_remark(struct experiment *experiment, const char *step, const char *text);
/* Stores why a step gave nothing, in whole sentences. */
void lab_missing(struct experiment *experiment, const char *step, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets the time, from the start, within which to answer. */
void lab_limit_time(struct experiment *experiment, int64_t limit_ns);
/* When a run that starts now must have hung, or the experiment's time is up. */
int64_t lab_patience(const struct experiment *experiment);
/* That time, in runs of the unchanged program. */
double lab_runs_in(const struct experiment *experiment, double ns);
/* False, with the reason, after Ctrl-C or a halt, or if there is no time for that many runs. */
bool lab_has_time(const struct experiment *experiment, double runs, struct error *err);

/* experiment_sweep for the main kernels, up to `most` of them, and only until `deadline_ns`. */
bool lab_sweep(struct experiment *experiment, const struct sweep_request *request, size_t most,
               int64_t deadline_ns, struct error *err);

#endif
