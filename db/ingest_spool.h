/* From one traced process's spool into a run. */
#ifndef UMPROF_DB_INGEST_SPOOL_H
#define UMPROF_DB_INGEST_SPOOL_H

#include "db/allocations.h"
#include "db/spool_sites.h"

/* `allocations` and `sites` have seen the whole spool. If it is not `complete`, the run gets a note
 * that says why. False only if the file is no spool that can be read. */
bool ingest_spool(struct ingest *ingest, const char *path, const struct allocations *allocations,
                  struct spool_sites *sites, bool *complete, struct error *err);

#endif
