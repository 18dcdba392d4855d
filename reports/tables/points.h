/* The points of a study: their tables, which axes vary, and which configuration is best. */
#ifndef UMPROF_REPORTS_TABLES_POINTS_H
#define UMPROF_REPORTS_TABLES_POINTS_H

#include "compare/point_groups.h"
#include "model/measures.h"
#include "reports/doc/doc.h"

/* Appends a table for each section, the best configurations, and what was skipped. CSV gets one
 * table, with every field of every point. */
void points_add(struct doc *doc, const struct profile *profile);
/* An array with an object for each contest: "by", and the keys of the "point" and its "ties". */
json_t *points_best_json(const struct profile *profile);

struct points {
    LIST_OF(const struct point *);
};

/* Whether the run's points are the shapes of a user's kernels, as `sweep` stores them. */
bool profile_is_sweep(const struct profile *profile);

/* Every point of the run, by replica, then by GPU model, and then by position. The
 * shapes of a sweep's kernel are in the order of their mode, block and grid. */
struct points points_of(const struct profile *profile, struct arena *arena);

/* Those of POINT_AXES on which any of the points differ. */
unsigned points_axes_varying(struct points points);

enum contest_measure {
    CONTEST_KERNEL,
    CONTEST_TOTAL
};

/* Points that do the same work, at the same size and type, ranked by one time. */
struct contest {
    enum contest_measure by;
    struct points entrants; /* at least two, the fastest first */
    struct points ties;     /* the others that take the same time as the first */
};

struct contests {
    LIST_OF(struct contest);
};

/* For each kind of work: a contest by kernel time unless only the mode varies, and one end to end
 * if the mode does. A mode that uploads nothing does not enter the latter. */
struct contests points_contests(struct points points, struct arena *arena);

#endif
