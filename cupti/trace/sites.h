/* Where the program made its calls. A place goes into the spool once, as site rows: one with a file
 * and a line for Python, or one with a module and an offset for each frame of a native stack. The
 * command finds the lines of those. Any thread may call these. */
#ifndef UMPROF_CUPTI_TRACE_SITES_H
#define UMPROF_CUPTI_TRACE_SITES_H

#include "model/spool.h"

/* Until this is called with `wanted`, every site is UNKNOWN. It also records the language. */
void sites_start(bool wanted);

/* The site of the API call that this thread is in. Call it without the sink. */
int64_t sites_note_call(uint32_t correlation);
/* The same for a launch, which is too quick for much work: UNKNOWN where the site costs too much.
 */
int64_t sites_of_launch(void);
/* The site that was noted for that call, or UNKNOWN. */
int64_t sites_of_call(uint32_t correlation);
/* The site of one instruction. The caller holds the sink. */
int64_t sites_of_instruction(struct spool_writer *writer, uint64_t address);

#endif
