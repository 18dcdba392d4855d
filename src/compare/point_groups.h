/* The axes along which points differ: grouping points by them, and naming points by them. */
#ifndef UMPROF_COMPARE_POINT_GROUPS_H
#define UMPROF_COMPARE_POINT_GROUPS_H

#include "db/profile.h"

/* Sets of axes are sums of these. */
enum {
    ON_SECTION = 1 << 0,
    ON_KERNEL = 1 << 1,
    ON_VARIANT = 1 << 2,
    ON_TYPE = 1 << 3,
    ON_MODE = 1 << 4,
    ON_SIZE = 1 << 5,
    ON_PER_THREAD = 1 << 6,
    ON_STRIDE = 1 << 7,
    ON_SHIFT = 1 << 8,
    ON_REPLICA = 1 << 9,
    ON_BLOCK = 1 << 10,
    ON_GRID = 1 << 11,   /* as asked for: "auto" is one value on every GPU */
    ON_BLOCKS = 1 << 12, /* the grid as launched */

    ON_LAUNCH = ON_BLOCK | ON_GRID,
    ON_PROBLEM = ON_KERNEL | ON_VARIANT | ON_TYPE | ON_SIZE | ON_PER_THREAD | ON_STRIDE | ON_SHIFT,
    /* What is measured, wherever and under whatever heading. */
    ON_REQUEST = ON_PROBLEM | ON_MODE | ON_LAUNCH,
};

/* The axis that the flag of `run` with this name sets, or 0 with `err` set. */
unsigned axis_named(const char *name, struct error *err);
const char *axis_name(unsigned axis);
/* A point's value on one axis, as a user would type it; NULL if it has none. */
const char *point_value(struct arena *arena, const struct point *point, unsigned axis);
/* Its values on a set of axes: "add pinned n=1M <<<auto,256>>>". "" if it has none. */
const char *point_label(struct arena *arena, const struct point *point, unsigned axes);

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
