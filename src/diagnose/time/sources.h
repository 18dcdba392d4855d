/* The two ways to fill in an account, whose GPUs and activities are already listed. */
#ifndef UMPROF_DIAGNOSE_TIME_SOURCES_H
#define UMPROF_DIAGNOSE_TIME_SOURCES_H

#include "diagnose/time/account.h"

/* GPUs beyond this many are counted with the first. */
#define MOST_GPUS 64

/* `parts` has part_of() for each activity. */
void account_from_events(struct time_account *account, const struct profile *profile,
                         const enum time_part *parts, struct arena *arena);
void account_from_totals(struct time_account *account, const struct profile *profile,
                         const enum time_part *parts);

/* The place in `gpus` of the GPU that did this work. */
size_t account_gpu_of(const struct time_account *account, const struct activity *work);

#endif
