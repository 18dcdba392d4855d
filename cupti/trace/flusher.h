/* The library's thread. It moves finished records to the disk ten times a second, so that a crash
 * loses little, and ends the trace, so that a stuck CUPTI cannot keep the program from exiting. */
#ifndef UMPROF_CUPTI_TRACE_FLUSHER_H
#define UMPROF_CUPTI_TRACE_FLUSHER_H

#include <stdbool.h>

/* False if the thread cannot be started. */
bool flusher_start(void);
/* Brings the next round forward. Safe inside any callback. */
void flusher_wake(void);
/* A loaded kernel can call printf, so the exit will not wait for running kernels. */
void flusher_saw_printing(const char *kernel);

/* These two are for API callbacks. */

/* Takes all finished records from CUPTI. */
void flusher_collect(void);
/* The same, but only if records are overdue. Call it where the GPU has just been waited for: at any
 * other time a running kernel may hold back the whole of its buffer. */
void flusher_collect_overdue(void);

/* Writes out all that is left and completes the spool, or gives up after a while. */
void flusher_finish(void);

#endif
