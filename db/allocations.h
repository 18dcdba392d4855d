/* Tells which managed allocation a fault or a migration belongs to. */
#ifndef UMPROF_DB_ALLOCATIONS_H
#define UMPROF_DB_ALLOCATIONS_H

#include "base/memory.h"
#include "model/model.h"

/* Those of one process. Zero-initialise it, and free its arena. */
struct allocations {
    struct arena arena;
    LIST(struct allocation) list;
};

/* Takes any event, in any order, and keeps the managed allocations. */
void allocations_note(struct allocations *all, const struct activity *what,
                      const struct event *event);
/* Names them in the order of their making, from "managed #N" on, where N is `earlier` + 1. Call it
 * once, after the last note. Returns how many there are. */
size_t allocations_name(struct allocations *all, size_t earlier);

/* The name for a managed allocation, its release or a Unified Memory event. NULL for other events,
 * and for addresses outside all allocations. */
const char *allocations_find(const struct allocations *all, const struct activity *what,
                             const struct event *event);

#endif
