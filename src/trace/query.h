/* --query-metrics */
#ifndef UMPROF_TRACE_QUERY_H
#define UMPROF_TRACE_QUERY_H

#include "reports/doc/doc.h"

/* Appends nvprof's names, and the modern names of this machine's GPUs if it has any. */
bool query_metrics(struct doc *doc, struct error *err);

#endif
