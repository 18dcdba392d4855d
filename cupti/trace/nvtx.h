/* NVTX ranges and marks. They are taken straight from NVTX rather than through CUPTI, which would
 * miss those that begin before CUDA does. */
#ifndef UMPROF_CUPTI_TRACE_NVTX_H
#define UMPROF_CUPTI_TRACE_NVTX_H

#include <stdbool.h>

#include "cupti/entry.h"

/* Points one copy of NVTX at the library. */
bool nvtx_attach(nvtx_export_finder *find_exports);

/* Writes the ranges that are still open, as ending now. */
void nvtx_finish(void);

#endif
