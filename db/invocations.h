/* The runs behind the points of a study of programs. See model/invocation.h. */
#ifndef UMPROF_DB_INVOCATIONS_H
#define UMPROF_DB_INVOCATIONS_H

#include "db/profile.h"
#include "model/invocation.h"

bool profile_runs_programs(const struct profile *profile);

struct invoked_run {
    const struct point *point;
    int64_t run_id;
};

struct invoked_runs {
    LIST_OF(struct invoked_run);
};

/* In the order of the points, and for each point in the order stored. Empty for any other run. */
struct invoked_runs profile_invoked_runs(const struct profile *study, struct arena *arena);

#endif
