#ifndef UMPROF_REPORTS_EXPORT_NVPROF_TRACE_H
#define UMPROF_REPORTS_EXPORT_NVPROF_TRACE_H

#include "reports/export/nvprof_layout.h"

/* Writes the table of --print-gpu-trace, of --print-api-trace or of both: a row for each event. */
void nvprof_write_trace(FILE *out, const struct profile *profile,
                        const struct nvprof_layout *layout);

#endif
