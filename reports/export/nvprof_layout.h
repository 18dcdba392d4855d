/* A run in nvprof's layouts, for the scripts that parse them and for `umprof import`. */
#ifndef UMPROF_REPORTS_EXPORT_NVPROF_LAYOUT_H
#define UMPROF_REPORTS_EXPORT_NVPROF_LAYOUT_H

#include <stdio.h>

#include "db/profile.h"

struct nvprof_layout {
    bool csv;
    bool gpu_trace, api_trace; /* with neither, the summary, which is only written as CSV */
    int64_t process;           /* for the ==PID== that begins each line of prose */
};

/* Writes the results, the counters if there are any, and the run's warnings. */
void nvprof_write(FILE *out, const struct profile *profile, const struct nvprof_layout *layout);

#endif
