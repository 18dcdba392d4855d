/* The correlation ids behind counters_delayed and counters_replayed. Any thread may call these. */
#ifndef UMPROF_CUPTI_COUNTERS_MARKS_H
#define UMPROF_CUPTI_COUNTERS_MARKS_H

#include <stdbool.h>
#include <stdint.h>

/* False if memory ran out. */
bool marks_add_delayed(uint32_t correlation);
bool marks_add_replayed(uint32_t correlation);

bool marks_any_replayed(void);

#endif
