/* Runs of one program, judged together: a sweep, or a before-and-after pair. */
#ifndef UMPROF_DIAGNOSE_SERIES_H
#define UMPROF_DIAGNOSE_SERIES_H

#include "diagnose/judge.h"

struct judged_run {
    struct run_facts facts;
    struct findings findings;
};

struct series {
    LIST_OF(const struct judged_run *); /* in the order given */
};

/* Why the times of two runs cannot be compared, as a clause; NULL if they are runs of one program
 * on one kind of GPU with as much data, as far as they show. */
const char *why_unrelated(const struct run_facts *a, const struct run_facts *b);
/* The findings of two or more related runs, the most important first; at least one. */
struct findings judge_series(const struct series *series, struct arena *arena);
/* Whether more blocks in one run of the series repeated the work of fewer in another. The
 * finding's runs are that with fewer blocks, then that with more. */
bool contrast_grids(const struct series *series, struct arena *arena, struct finding *found);

/* The longest row of the kernel with that name, or NULL. Spaces in names make no difference, as
 * profilers disagree on them. */
const struct kernel_facts *kernel_named(const struct run_facts *run, const char *name);

#endif
