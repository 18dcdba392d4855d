#include "db/invocations.h"

#include <stdlib.h>

#include "base/index.h"

bool profile_runs_programs(const struct profile *profile)
{
    return profile->points.count && point_is_invocation(&profile->points.items[0]);
}

static int64_t id_of(const struct profile *study, const struct point *point)
{
    return integer_of(profile_measure(study, point->id, INVOCATION_ID));
}

static int by_point(const void *left, const void *right)
{
    const struct invoked_run *a = left, *b = right;
    if (a->point != b->point)
        return a->point < b->point ? -1 : 1;
    return (a->run_id > b->run_id) - (a->run_id < b->run_id);
}

struct invoked_runs profile_invoked_runs(const struct profile *study, struct arena *arena)
{
    struct invoked_runs runs = {0};
    if (!profile_runs_programs(study))
        return runs;
    struct index ids = {0};
    FOR_EACH (point, study->points)
        if (known(id_of(study, point)) &&
            !index_add(&ids, hash_word(0, (uint64_t)id_of(study, point)),
                       (size_t)(point - study->points.items)))
            out_of_memory();
    sqlite3_stmt *query = store_prepare(
        study->store,
        "SELECT CAST(value AS INTEGER), run_id FROM property WHERE name = '" INVOCATION_ID "'");
    while (store_step(study->store, query)) {
        int64_t id = column_integer(query, 0);
        FOR_CANDIDATES (number, &ids, hash_word(0, (uint64_t)id))
            if (id_of(study, &study->points.items[number]) == id)
                *LIST_PUSH(arena, runs) =
                    (struct invoked_run){&study->points.items[number], column_integer(query, 1)};
    }
    sqlite3_finalize(query);
    index_free(&ids);
    if (runs.count)
        qsort(runs.items, runs.count, sizeof *runs.items, by_point);
    return runs;
}
