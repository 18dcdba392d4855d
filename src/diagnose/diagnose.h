/* Diagnosis: what limits the kernels of one run, of a sweep, or of runs before and after a change.
 * Findings are computed on reading and never stored, so better rules improve old runs. */
#ifndef UMPROF_DIAGNOSE_DIAGNOSE_H
#define UMPROF_DIAGNOSE_DIAGNOSE_H

#include "db/profile.h"

enum cause {
    CAUSE_PAGE_FAULTS = 1,
    CAUSE_THRASHING,
    CAUSE_HOST_MEMORY,
    CAUSE_COPY_DOMINATED,
    CAUSE_BANDWIDTH_BOUND,
    CAUSE_LAUNCH_OVERHEAD,
    CAUSE_STARTUP,
    CAUSE_TOO_FEW_THREADS,
    CAUSE_LOW_OCCUPANCY,
    CAUSE_PARTIAL_WARPS,
    CAUSE_TAIL_WAVE,
    CAUSE_REDUNDANT_WORK,
    CAUSE_UNCOALESCED,
    CAUSE_BANK_CONFLICTS,
    CAUSE_ATOMIC_CONTENTION,
    CAUSE_LAUNCH_FAILED,
    CAUSE_NONE,
    CAUSE_CANNOT_TELL,
};

enum confidence {
    CONFIDENCE_LOW = 1, /* the numbers fit this cause, and others too */
    CONFIDENCE_MEDIUM,  /* inferred from its effects; the cause itself was not measured */
    CONFIDENCE_HIGH,    /* the cause itself was measured */
};

/* For enum_name(): "page-faults", "high". */
extern const char *const cause_names[], *const confidence_names[];

/* A time as it is, and the best that the fix can make of it. Either may be UNKNOWN. */
struct gain {
    int64_t now_ns, best_ns;
};

/* A number behind a finding, for scripts. Names end in their unit: gpu_fault_ns. */
struct figure {
    const char *name;
    double value;
};

/* All text is plain, in whole sentences, and lives in the arena given to diagnose(). */
struct finding {
    enum cause cause;
    enum confidence confidence;
    bool mended;                       /* an earlier run had it, and the last is clear of it */
    LIST(const struct profile *) runs; /* that it is about: at least one */
    size_t group;                      /* from 0; shared by the findings on related runs */
    const char *kernel;                /* its full name, a study's workload, or NULL */
    const char *mode;                  /* a study's memory mode, or NULL */
    const char *headline;              /* the answer, in one sentence */
    const char *evidence;              /* a few sentences with the numbers */
    LIST(const char *) details;        /* lines to list below the evidence, such as one a mode */
    LIST(struct figure) figures;
    const char *advice;  /* what to do; never NULL */
    const char *code;    /* the fix, for CUDA 12 and 13, or NULL */
    const char *outlook; /* what the fix can gain, in words, or NULL */
    struct gain kernel_gain, total_gain;
    const char *confirm; /* a shell command that would confirm it or get the evidence, or NULL */
    const char *expect;  /* what that command should show, or NULL */
    int64_t stake_ns;    /* the time at stake, or UNKNOWN */
};

/* How a study's kernel time falls as blocks are added and all else stays the same. */
struct scaling {
    const struct profile *run;
    const struct point *first; /* with the fewest blocks */
    const struct point *knee;  /* with the fewest blocks that come close to the best time */
    const struct point *last;  /* with the most; the knee itself if time fell to the end */
    enum cause limit;          /* what holds the time up from the knee on */
    const char *sentence;      /* all this in words, without the mode's name */
};

struct diagnosis {
    /* The most important first; at least one for any run. Findings on unrelated runs are not
     * ranked against each other: they follow in the order of the runs. */
    LIST(struct finding) findings;
    size_t groups; /* of related runs */
    LIST(struct scaling) scalings;
    LIST(const char *) notes; /* what the reader must know, such as that the runs are unrelated */
};

/* Runs of one program are judged together, in the order given; a study by itself. The result points
 * into the runs and the arena. A failure to read events is kept by the run's store. */
struct diagnosis diagnose(const struct profiles *runs, struct arena *arena);

#endif
