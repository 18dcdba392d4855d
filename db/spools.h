/* The spools that the processes of one traced program leave. */
#ifndef UMPROF_DB_SPOOLS_H
#define UMPROF_DB_SPOOLS_H

#include "base/system.h"
#include "db/ingest.h"

struct survey {
    LIST(const char *) traced; /* the spools of processes that CUPTI agreed to trace */
    const char *refusal;       /* why it would not trace one, or NULL */
    bool unwritten;            /* a process could not even begin its spool */
};

/* Classifies the spools of a folder by their first records. */
struct survey spools_survey(struct arena *arena, const char *folder);

/* Adds the spools to a run, tying faults and migrations to their managed allocations and
 * addresses to source lines. `complete`
 * says whether none was cut short. False only for a file that is no spool. */
bool spools_ingest(struct ingest *ingest, struct paths spools, bool *complete, struct error *err);

#endif
