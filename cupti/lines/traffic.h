/* Has CUPTI instrument one launch, to count the sectors and the passes of shared memory that each
 * instruction takes and needs, and adds them to the tally. CUPTI 13.0 reports only the first kernel
 * that it instruments in a process, and gives zeros while GPU work is traced. */
#ifndef UMPROF_CUPTI_LINES_TRAFFIC_H
#define UMPROF_CUPTI_LINES_TRAFFIC_H

#include <cupti.h>
#include <stdbool.h>

/* Call just before the launch, with CUPTI's profiler initialised, and only once. */
CUptiResult traffic_begin(CUcontext context, CUdevice device, const char *chip);
/* Call after it, if that succeeded. It waits for the GPU. */
CUptiResult traffic_end(CUcontext context);
bool traffic_has_counts(void);

#endif
