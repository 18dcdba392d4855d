/* Shows how the counting of kernels goes while the program runs. The injection library never
 * prints: it adds lines to PROGRESS_FILE in the capture's folder, and a thread here reads them. */
#ifndef UMPROF_TRACE_PROGRESS_H
#define UMPROF_TRACE_PROGRESS_H

#include "model/capture.h"

struct counting_progress;

/* Call after child_create, so that the thread takes no signal. It writes to standard error:
 * warnings at once, and progress once counting has taken a few seconds. NULL if the capture counts
 * nothing, or no thread could be started. */
struct counting_progress *counting_progress_start(const struct capture *capture,
                                                  struct arena *arena);
/* Call before the folder is removed. Takes NULL too. */
void counting_progress_stop(struct counting_progress *progress);

#endif
