/* The range profiler around one launch. Each function says in the spool why it failed. One thread
 * at a time, with the launch's context current. */
#ifndef UMPROF_CUPTI_COUNTERS_SESSION_H
#define UMPROF_CUPTI_COUNTERS_SESSION_H

#include <cuda.h>

#include "gpu/metrics.h"
#include "model/model.h"

/* Whether the device has permanently refused counters. Any thread may ask. */
bool session_refused(CUdevice device);

/* Counts the next kernel launched in the context. `list` must be the same every time, and last.
 * If the result is true, session_stop and session_write must follow the launch. */
bool session_begin(CUcontext context, CUdevice device, const struct metric_list *list);
/* `launched`: the launch was accepted. */
void session_stop(bool launched);
/* Writes a copy of `launch` for each metric that got a value. */
void session_write(const struct counter *launch);

/* The same for capture.traffic, after which every device is refused. */
bool session_begin_traffic(CUcontext context, CUdevice device);
void session_end_traffic(void);

/* Gives the hardware back, so that other processes can count. Until then a further session in the
 * same context starts some ten times faster. Any thread may call it while no session is open. */
void session_release(void);

/* Says that one launch that should have been counted was not. */
void session_missed(const char *why);

/* Writes the properties that answer capture.query_metrics. */
void session_list_names(void);

#endif
