/* The buffers that CUPTI fills with records. */
#ifndef UMPROF_CUPTI_TRACE_BUFFERS_H
#define UMPROF_CUPTI_TRACE_BUFFERS_H

#include <cupti_result.h>
#include <stdint.h>

/* From now on, each buffer that CUPTI completes is written to the sink. */
CUptiResult buffers_register(void);

/* When the oldest buffer that CUPTI still holds was lent, by monotonic_ns(); UNKNOWN if none. */
int64_t buffers_oldest_loan(void);

/* Marks the trace as truncated if CUPTI has dropped records since the last call. */
void buffers_report_dropped(void);

#endif
