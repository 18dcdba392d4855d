/* Finds which managed allocation a fault or a migration belongs to. */
#ifndef UMPROF_DB_ALLOCATIONS_H
#define UMPROF_DB_ALLOCATIONS_H

#include "base/memory.h"
#include "model/model.h"

/* Those of one process. Zero-initialise it, and free its arena. */
struct allocations {
    struct arena arena;
    LIST(struct allocation) list;
};

struct managed_array {
    const char *name;
    const struct site *site; /* that allocated it, or NULL */
};

bool is_managed_allocation(const struct activity *what);
/* Takes each of those, in any order. It keeps `site`. */
void allocations_note(struct allocations *all, const struct event *event, const struct site *site);
/* Names them in the order that they were made, from "managed #N (FILE:LINE)" on, where N is
 * `earlier` + 1. Call it once, after the last note. Returns how many there are. */
size_t allocations_name(struct allocations *all, size_t earlier);

/* The array of a managed allocation, its release or a Unified Memory event. NULL for other events,
 * and for addresses outside all allocations. */
const struct managed_array *allocations_find(const struct allocations *all,
                                             const struct activity *what,
                                             const struct event *event);

#endif
