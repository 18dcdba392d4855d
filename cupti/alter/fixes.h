/* The fixes of `umprof try`. Each acts at the start of one of the program's calls. */
#ifndef UMPROF_CUPTI_ALTER_FIXES_H
#define UMPROF_CUPTI_ALTER_FIXES_H

#include "cupti/alter/calls.h"

void fix_launch(const struct launch *launch);
void fix_prefetch(const struct launch *launch);

void fix_pin_start(void);
void fix_pin(const struct copy *copy);
/* Makes way where the program page-locks a buffer itself. */
void fix_pin_call(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Records the time that a fix took, from `start_ns` to `end_ns` on the clock of realtime_ns. */
void fix_record(const char *name, int64_t start_ns, int64_t end_ns, size_t bytes);

#endif
