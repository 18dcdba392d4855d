/* --dry-run: the points that a command would measure. */
#ifndef UMPROF_STUDY_LISTING_H
#define UMPROF_STUDY_LISTING_H

#include "reports/doc/doc.h"
#include "study/study.h"

/* Appends their table, and sets "points" and "plan" in the document's JSON. */
void listing_add(struct doc *doc, const struct plan *plan, const struct study_options *options);

#endif
