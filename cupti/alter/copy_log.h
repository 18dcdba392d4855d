/* Logs the copies between host and device, with the data that comes back. */
#ifndef UMPROF_CUPTI_ALTER_COPY_LOG_H
#define UMPROF_CUPTI_ALTER_COPY_LOG_H

#include "cupti/alter/calls.h"

void copy_log_open(const char *folder);
void copy_log_call(CUpti_CallbackId id, const CUpti_CallbackData *call);
void copy_log_close(void);

#endif
