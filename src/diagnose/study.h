/* The diagnosis of a study. Its points were measured side by side, so what a fix gains is read from
 * a point that has the fix, and is not estimated. */
#ifndef UMPROF_DIAGNOSE_STUDY_H
#define UMPROF_DIAGNOSE_STUDY_H

#include "diagnose/diagnose.h"
#include "diagnose/judge.h"

static inline bool is_movement(const struct cause *cause)
{
    return cause->fixed_by & VARY_MODE;
}

struct judged_point {
    const struct point *point;
    struct finding limit; /* what holds its kernel up; without gains or a confirming command */
    const char *clause;   /* the same in a few words, in lower case */
};

struct judged_points {
    LIST_OF(struct judged_point);
};

/* The findings, the most important first; at least one. Adds scalings and notes to `diagnosis`. */
struct findings judge_study(const struct profile *profile, struct diagnosis *diagnosis,
                            struct arena *arena);

/* Judges each point that has a time. */
struct judged_points judge_points(const struct profile *study, struct arena *arena);

/* How one problem scales with blocks in one mode. */
struct sweep {
    struct scaling scaling;
    const struct judged_point *plateau; /* the point that shows the limit */
};

struct sweeps {
    LIST_OF(struct sweep);
};

struct sweeps find_sweeps(const struct profile *study, const struct judged_points *points,
                          struct arena *arena);

/* The sweep that a study's first finding is about. There must be one. */
const struct sweep *leading_sweep(const struct sweeps *sweeps);
/* Gives the finding a headline on the leading sweep, and a line for each mode of its problem. */
void tell_sweeps(const struct sweeps *sweeps, const struct sweep *leading, struct finding *found,
                 struct arena *arena);

/* Orders points by the axes that are not in `free`; 0 if they differ only in those. */
int point_order(const struct point *a, const struct point *b, unsigned free);

#endif
