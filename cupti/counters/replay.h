/* What a replay will cost, and word of it for the command while the program runs. */
#ifndef UMPROF_CUPTI_COUNTERS_REPLAY_H
#define UMPROF_CUPTI_COUNTERS_REPLAY_H

#include <stdbool.h>

#include <cupti_callbacks.h>

#include "model/capture.h"

/* `insists`: the user chose the launches, so none is left out for its cost. */
void replay_start(const struct capture *capture, bool insists);
/* Takes each driver call that succeeded. Any thread may call it. */
void replay_follow(CUpti_CallbackId id, const void *params);

/* The rest are for the thread that has closed the gate, with the launch's context current. */

/* Warns if there is much memory to save, and says whether to go on. */
bool replay_is_bearable(void);
void replay_announce(const char *mangled_name);
void replay_announce_end(void);

#endif
