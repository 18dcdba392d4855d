/* Copying runs from other databases. Runs are joined by UUID and a study's points by key, so the
 * result depends neither on the order of the sources nor on how often one is given. */
#ifndef UMPROF_DB_MERGE_H
#define UMPROF_DB_MERGE_H

#include "db/profile.h"

struct merge_counts {
    int64_t runs;     /* that were new */
    int64_t points;   /* that were new */
    int64_t replaced; /* points of which the source had a better copy */
    int64_t known;    /* runs and points that were there already */
};

struct merge {
    struct store *store; /* the destination, in a transaction of the caller's */
    struct arena *arena;
    struct merge_counts counts;
    LIST(int64_t) run_ids; /* in the destination, of every run that a source had */
};

/* Adds all of one database or, returning false, none of it. A failure of the destination stays in
 * its store. */
bool merge_database(struct merge *merge, const char *path, struct error *err);
/* Copies the points that `from` lists, with all that belongs to them, into another run. */
void merge_points(struct store *store, struct profile *from, int64_t run_id);
/* Marks the studies that have become whole. Call it before committing. */
void merge_finish(struct merge *merge);

#endif
