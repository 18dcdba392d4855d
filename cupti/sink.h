/* The process's one spool, behind a lock. Any thread may call these. They call neither CUDA nor
 * CUPTI, and do nothing before sink_open or in a forked child. */
#ifndef UMPROF_CUPTI_SINK_H
#define UMPROF_CUPTI_SINK_H

#include "model/spool.h"

/* Does nothing if this process has opened it already. False if the spool cannot be made. */
bool sink_open(const char *folder);
/* Whether this is the process that opened the spool, rather than a fork of it. */
bool sink_is_ours(void);
/* The id of that process. */
int64_t sink_process(void);

void sink_row(const struct row_type *type, const void *row);
void sink_event(const struct activity *what, const struct event *event);
void sink_note(enum note_level level, const char *format, ...) PRINTF_LIKE(2, 3);
/* `detail` may be NULL. */
void sink_signal(enum signal_kind kind, enum signal_state state, const char *detail);

/* For many records at once. NULL if there is no spool; otherwise call sink_release after. */
struct spool_writer *sink_acquire(void);
void sink_release(void);

void sink_flush(void);
/* Marks the spool as complete and takes no more records. */
void sink_end(void);

#endif
