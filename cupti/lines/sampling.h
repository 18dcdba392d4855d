/* Samples the program counters of warps, with the reason that each is stalled, and adds them to the
 * tally. The caller holds the lock of lines.c. */
#ifndef UMPROF_CUPTI_LINES_SAMPLING_H
#define UMPROF_CUPTI_LINES_SAMPLING_H

#include <cupti.h>

struct sampler;

/* Sets *started on success. */
CUptiResult sampling_start(CUcontext context, struct sampler **started);
/* Takes what is ready, without waiting for the GPU. */
void sampling_collect(struct sampler *sampler);
/* Takes the rest, and frees the sampler. */
void sampling_stop(struct sampler *sampler);

#endif
