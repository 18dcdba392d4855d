/* An observation: one trace, log or point, judged. Many may be held at once, so each keeps its
 * findings and a summary, and not all of its facts. */
#ifndef UMPROF_DIAGNOSE_OBSERVATION_H
#define UMPROF_DIAGNOSE_OBSERVATION_H

#include "base/index.h"
#include "compare/point_groups.h"
#include "diagnose/diagnose.h"

/* One kernel with one launch shape. */
struct launch_summary {
    const char *name;
    double blocks, threads, calls, mean_ns, total_ns;
    bool timed_by_counters;
};

/* How much data a run had, as far as it shows. */
struct data_summary {
    double device_bytes, managed_bytes, pinned_bytes;
    double input_bytes; /* that reached the GPU */
    double transfer_ns;
};

struct observation {
    const struct profile *profile;
    const char *name, *gpu;
    struct findings findings;            /* the most important first; at least one */
    LIST(struct launch_summary) kernels; /* by falling time */
    struct data_summary data;
    struct paging paging;
    double sm_count;
    double kernel_ns, busy_ns, span_ns, exposed_ns, communication_ns;
    double working_ns;             /* from the first GPU work to the last; NAN unless it is timed */
    bool repeats;                  /* span_ns is then the repeating phase */
    bool may_page;                 /* it uses managed memory, and its faults were not timed */
    const struct run_facts *facts; /* NULL until observed_facts() needs them */
};

struct observations {
    LIST_OF(struct observation *);
};

/* Judges a trace or a log, and adds its notes and scalings to the diagnosis. `keep_facts` saves
 * reading its events again, for the price of memory. */
struct observation *observe_run(const struct profile *profile, bool keep_facts,
                                struct diagnosis *diagnosis, struct arena *arena);
const struct run_facts *observed_facts(struct observation *run, struct arena *arena);
/* The longest launch shape of that kernel, or NULL. */
const struct launch_summary *observed_kernel(const struct observation *run, const char *name);
/* The same among all facts. */
const struct kernel_facts *kernel_in(const struct run_facts *run, const char *name);

/* What is known of a point beyond its own row. */
struct point_context {
    const struct profile *study;
    const struct index *counters; /* the study's, by the hash of their point's id */
    struct other_launches others; /* `own` is the point */
    bool with_transfers;          /* judge its whole trial, and not only its kernel */
    /* In a sweep of a user's kernel: the program's launch, and that launch in its trace, if any. */
    const struct point *program;
    const struct kernel_facts *traced;
    bool is_python;
};

bool is_prefetched(const struct point *point);
/* The facts of a point, as those of a run with one launch. */
struct run_facts point_facts(const struct point_context *context, struct arena *arena);
/* Where no counter shows how busy device memory is, the sizes of a swept kernel's arrays may. */
void infer_traffic(struct kernel_facts *kernel, const struct point_context *context);
/* What limits a point that has a time. */
const struct finding *observe_point(const struct point_context *context, struct arena *arena);

#endif
