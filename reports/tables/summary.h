/* A run as `show`, `study` and `trace` present it. */
#ifndef UMPROF_REPORTS_TABLES_SUMMARY_H
#define UMPROF_REPORTS_TABLES_SUMMARY_H

#include "db/profile.h"
#include "reports/doc/doc.h"

/* The row limit that suits a terminal, and the one that leaves room for a diagnosis below. */
#define SUMMARY_ROWS 15
#define SUMMARY_BRIEF_ROWS 4

/* Appends the run's heading, its tables, and what it lacks. Tables of activities list the
 * `row_limit` longest and say how many more there are; 0 lists all. */
void summary_add(struct doc *doc, const struct profile *profile, size_t row_limit);
/* Appends only what could not be collected, and the run's notes. */
void summary_add_gaps(struct doc *doc, const struct profile *profile);
/* A signal in prose: "GPU faults". */
const char *signal_title(enum signal_kind kind);
/* The run as an element of "runs" in `show --format json`. */
json_t *summary_json(const struct profile *profile);

#endif
