/* Records of runtime and driver calls. The caller holds the sink. */
#ifndef UMPROF_CUPTI_TRACE_API_H
#define UMPROF_CUPTI_TRACE_API_H

#include "cupti/records.h"
#include "model/spool.h"

/* Appends the call, unless it is the library's own. CUPTI records no driver call that is made
 * inside a runtime call, so no time is counted twice. */
void api_put(struct spool_writer *writer, const api_record *record);

/* The rest need no lock. */

/* Call each time that driver calls have been enabled. */
void api_skip_chatter(void);
/* Says that the calling thread is the library's. */
void api_ignore_this_thread(void);
/* The name of a cudaError_t or a CUresult, or NULL. */
const char *api_error_name(CUpti_CallbackDomain domain, uint32_t code);

#endif
