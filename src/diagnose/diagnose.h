/* Diagnosis: what limits the kernels of one run, of a sweep, or of runs before and after a change.
 * Findings are computed on reading and never stored, so better rules improve old runs. */
#ifndef UMPROF_DIAGNOSE_DIAGNOSE_H
#define UMPROF_DIAGNOSE_DIAGNOSE_H

#include "diagnose/cause.h"

/* How a study's kernel time falls as blocks are added and all else stays the same. */
struct scaling {
    const struct profile *run;
    const struct point *first; /* with the fewest blocks */
    const struct point *knee;  /* with the fewest blocks that come close to the best time */
    const struct point *last;  /* with the most; the knee itself if time fell to the end */
    const struct cause *limit; /* what holds the time up from the knee on */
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
