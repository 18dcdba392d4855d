/* Grouping points by their axes. */
#ifndef UMPROF_COMPARE_POINT_GROUPS_H
#define UMPROF_COMPARE_POINT_GROUPS_H

#include "db/profile.h"
#include "model/axes.h"

struct member {
    const struct point *point;
    const struct profile *run;
};

struct members {
    LIST_OF(struct member);
};

struct groups {
    LIST_OF(struct members);
};

/* Appends the run's points: all, or only those that have times. */
void members_add_all(struct arena *arena, struct members *members, const struct profile *run);
void members_add_measured(struct arena *arena, struct members *members, const struct profile *run);
/* Those of `axes` on which the members are not all alike. */
unsigned members_varying(struct members members, unsigned axes);
/* Groups the members that are alike on all of `axes`, in linear time. Groups, and the members of
 * each, are in order of first appearance. */
struct groups members_group(struct arena *arena, struct members members, unsigned axes);

#endif
