/* Turns CUPTI's records into ours. */
#ifndef UMPROF_CUPTI_TRACE_TRANSLATE_H
#define UMPROF_CUPTI_TRACE_TRANSLATE_H

#include "cupti/records.h"
#include "model/spool.h"

/* Appends the record, if it is of a kind that is kept. The caller holds the sink. */
void translate_record(struct spool_writer *writer, const CUpti_Activity *record);

/* Whether any record so far has shown the use of managed memory. */
bool translate_saw_managed(void);
/* Whether any kernel so far has come without its end, other than for counters. */
bool translate_saw_untimed_kernel(void);

#endif
