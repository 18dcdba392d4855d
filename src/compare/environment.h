/* Where a run was measured, as a list of facts. */
#ifndef UMPROF_COMPARE_ENVIRONMENT_H
#define UMPROF_COMPARE_ENVIRONMENT_H

#include "compare/point_groups.h"

struct setting {
    const char *name;
    const char *value; /* several distinct ones have commas between; NULL if unknown */
};

struct environment {
    LIST_OF(struct setting);
};

enum {
    SETTING_GPU = 0 /* the index of the GPUs' names */
};

/* Every environment has the same names in the same order. If `points` has any, only their devices
 * count. */
struct environment environment_of(struct arena *arena, const struct profile *run,
                                  struct members points);

#endif
