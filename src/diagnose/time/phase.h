/* Tells the phase of a run that repeats from its set-up. */
#ifndef UMPROF_DIAGNOSE_TIME_PHASE_H
#define UMPROF_DIAGNOSE_TIME_PHASE_H

#include "db/profile.h"

struct interval {
    int64_t start, end;
};

struct intervals {
    LIST_OF(struct interval);
};

/* The pieces of the repeating phase, in order and apart. Empty if nothing repeats. */
struct intervals repeating_phase(const struct profile *profile, struct arena *arena);

/* Whether the event has both ends, in order, on a clock that sums cannot overflow. */
static inline bool event_is_timed(const struct event *event)
{
    return event->start_ns >= 0 && event->end_ns >= event->start_ns &&
           event->end_ns < INT64_MAX / 2;
}

#endif
