/* Which source lines of the kernels hold the stalls (`trace --lines`) or the wasted traffic. The
 * result goes into the spool at exit, as site rows. Unless it was asked for, these do nothing. */
#ifndef UMPROF_CUPTI_LINES_LINES_H
#define UMPROF_CUPTI_LINES_LINES_H

#include <cupti_callbacks.h>

#include "model/capture.h"

void lines_start(const struct capture *capture, CUpti_SubscriberHandle subscriber);
/* Takes every resource callback. */
void lines_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);
/* Hardware counters and samples cannot be collected together, so these bracket a counted launch. */
bool lines_are_wanted(void);
void lines_suspend(void);
void lines_resume(void);
/* For the library's thread: from time to time, and before the spool's end record. */
void lines_collect(void);
void lines_finish(void);

#endif
