/* Hardware counters, read with CUPTI's range profiler. CUPTI runs a counted launch several times,
 * restoring memory in between, so such a launch has no time of its own.
 *
 * For each counted launch the spool gets an ACTIVITY_OVERHEAD event named COUNTERS_OVERHEAD, which
 * spans the whole delay and has the launch's correlation id, and after it one counter row for each
 * metric. Those rows belong to the latest such event before them. A process that was asked for
 * counters leaves a SIGNAL_COUNTERS row. With capture.query_metrics it leaves a property
 * "metric NAME", whose value is the description, for each modern name that its GPUs have, once it
 * has made any cuDeviceGet... call. */
#ifndef UMPROF_CUPTI_COUNTERS_COUNTERS_H
#define UMPROF_CUPTI_COUNTERS_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#include <cupti_callbacks.h>

#include "model/capture.h"
#include "model/model.h"

/* Call once, after sink_open and cuptiSubscribe. It keeps `capture`. If counters were asked for, it
 * enables the callbacks of the whole driver API; if not, it and the rest do nothing. */
void counters_start(const struct capture *capture, CUpti_SubscriberHandle subscriber);

/* Takes every callback of the subscriber, on any thread. Nothing is counted while the trace is
 * paused. */
void counters_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* These take a kernel that can call printf, and each launch that CUPTI reports. The names are
 * mangled. The second may be called with any lock held. */
void counters_saw_printing(const char *kernel);
void counters_saw_kernel(const struct activity *kernel, const struct event *event);

/* Whether the API call with this correlation id was held up for counting, and whether the kernel
 * that it launched was then replayed. The answers are final before CUPTI delivers their records.
 * Any thread may ask, with any lock held. */
bool counters_delayed(uint32_t correlation);
bool counters_replayed(uint32_t correlation);

/* Call at exit, before the spool's end record. Later launches are not counted. */
void counters_finish(void);

#endif
