/* Describes the GPUs that the program uses. */
#ifndef UMPROF_CUPTI_TRACE_DEVICES_H
#define UMPROF_CUPTI_TRACE_DEVICES_H

#include <stdint.h>

/* Safe inside CUPTI's callbacks. */
void devices_mark_used(uint32_t ordinal);

/* Writes a row for each marked device that has none yet. It calls the driver, so it must not run
 * inside a callback, and only ever on one thread. */
void devices_describe_used(void);
/* The same, at exit. If none was used, the first one stands in. */
void devices_describe_last(void);

#endif
