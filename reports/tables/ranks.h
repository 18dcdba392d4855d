/* The ranks of one MPI or Slurm job, as one view. */
#ifndef UMPROF_REPORTS_TABLES_RANKS_H
#define UMPROF_REPORTS_TABLES_RANKS_H

#include "db/profile.h"
#include "reports/doc/doc.h"

/* Whether these are two or more different ranks of the same job. */
bool ranks_of_one_job(struct profiles runs);
/* Appends a row for each rank, and the activities of all ranks together. */
void ranks_add(struct doc *doc, struct profiles runs, size_t row_limit);

#endif
