/* The document that `report` writes: the answer, the charts that the data supports, the tables, and
 * what a reader needs in order to trust and repeat the runs. */
#ifndef UMPROF_REPORTS_PAGE_REPORT_H
#define UMPROF_REPORTS_PAGE_REPORT_H

#include "db/profile.h"
#include "reports/doc/doc.h"

/* There must be a run. `command_line` made the report. A failure to read is kept by the run's
 * store.
 */
void report_add(struct doc *doc, struct profiles all, const char *command_line);

#endif
