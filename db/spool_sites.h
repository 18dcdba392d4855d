/* From the sites of spools, which are whole stacks of addresses, to the stored ones: the line in
 * the user's own code, and the line that called its function. */
#ifndef UMPROF_DB_SPOOL_SITES_H
#define UMPROF_DB_SPOOL_SITES_H

#include "db/ingest.h"

struct spool_sites;

struct spool_sites *spool_sites_new(struct ingest *ingest);
void spool_sites_free(struct spool_sites *sites);

/* Each spool numbers its sites from 0. */
void spool_sites_next_spool(struct spool_sites *sites);
/* Takes the spool's rows in order. A line of a kernel is stored at once. */
void spool_sites_add(struct spool_sites *sites, const struct site *row);
/* The stored site, with its id, for an id of the spool's. NULL if no code of the user's was there.
 */
const struct site *spool_sites_store(struct spool_sites *sites, int64_t id);

#endif
