/* An observation: one trace, log or point, judged. Many may be held at once, so each keeps its
 * findings and a summary, and not all of its facts. */
#ifndef UMPROF_DIAGNOSE_OBSERVATION_H
#define UMPROF_DIAGNOSE_OBSERVATION_H

#include "compare/point_groups.h"
#include "diagnose/diagnose.h"

/* The floats in a sector of device memory. */
#define SECTOR_WORDS 8.0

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

/* What is known of a point beyond its own row. Zero-initialise it. */
struct point_context {
    const struct point *prefetched; /* the same launch with its data prefetched, or NULL */
    /* For a sweep of a user's kernel: */
    const struct point *own;           /* the program's own launch */
    const struct kernel_facts *traced; /* that launch in the program's trace, or NULL */
    const struct run_facts *trace;
};

struct point_counters {
    LIST_OF(const struct counter *); /* by point_id */
};

/* The points of one study, ready to be judged. */
struct point_reader {
    const struct profile *study;
    struct point_counters counters;
    struct arena *arena;
};

struct point_reader point_reader_of(const struct profile *study, struct arena *arena);
/* The facts of a point as those of a run with one launch, in `arena`. They hold its transfers only
 * if `with_transfers` is set. */
struct run_facts point_facts(const struct point_reader *reader, const struct point *point,
                             const struct point_context *context, bool with_transfers,
                             struct arena *arena);
/* What limits the kernel of a point that has a time; or, `with_transfers`, its whole trial. */
struct finding observe_point(const struct point_reader *reader, const struct point *point,
                             const struct point_context *context, bool with_transfers);

#endif
