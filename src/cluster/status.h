/* A batch's survey as `status` presents it. */
#ifndef UMPROF_CLUSTER_STATUS_H
#define UMPROF_CLUSTER_STATUS_H

#include "cluster/survey.h"
#include "reports/doc/doc.h"

/* Unless `all` is set, long lists are cut and missing points are only counted. JSON is whole. */
void status_add(struct doc *doc, struct batch *batch, const struct survey *survey, bool all);

#endif
