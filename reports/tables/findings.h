/* A diagnosis as `diagnose`, `study`, `trace` and `report` present it. */
#ifndef UMPROF_REPORTS_TABLES_FINDINGS_H
#define UMPROF_REPORTS_TABLES_FINDINGS_H

#include "diagnose/diagnose.h"
#include "reports/doc/doc.h"

/* "page-faults (high confidence)". */
const char *finding_title(const struct finding *finding, struct arena *arena);
/* The names of the runs that it is about, with commas between. */
const char *finding_run_names(const struct finding *finding, struct arena *arena);
/* Appends the fix, the gain and the confirming command. */
void finding_add_remedy(struct doc *doc, const struct finding *finding);
/* Appends the findings and the notes: the first `in_full` of each group in full (0 for all), and
 * the others as a line each. */
void findings_add(struct doc *doc, const struct diagnosis *diagnosis, size_t in_full);
/* Diagnoses the runs and appends the top finding and the command that shows more, to which
 * `db_flag` (see invocation_db_flag) is added. Sets "findings" in the document's JSON. Adds no
 * table, so CSV is unchanged. */
void findings_add_top(struct doc *doc, const struct profiles *runs, const char *db_flag);
/* Appends a table with a row for each finding: what CSV shows of a diagnosis. */
void findings_add_table(struct doc *doc, const struct diagnosis *diagnosis);
/* Sets "findings", "scaling" and "notes" in the object. */
void findings_set_json(json_t *object, const struct diagnosis *diagnosis);

#endif
