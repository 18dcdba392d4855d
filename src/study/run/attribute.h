/* Finds the point, trial, phase and array of a CUPTI event from the worker's marks. Records arrive
 * late and in any order, so all marks are added first. */
#ifndef UMPROF_STUDY_RUN_ATTRIBUTE_H
#define UMPROF_STUDY_RUN_ATTRIBUTE_H

#include "base/memory.h"
#include "model/model.h"

/* GPU times are mapped onto the host's clock with some error, and a fault can be stamped before
 * the launch that caused it. An event this near to a phase, and inside none, belongs to it. */
#define ATTRIBUTION_SLACK_NS 100000

struct mark {
    struct activity what; /* ACTIVITY_PHASE or ACTIVITY_ARRAY, with its point_id */
    struct event event;
};

struct marks {
    LIST_OF(struct mark);
};

struct api_call {
    int64_t correlation, start_ns;
};

/* Zero-initialise it. */
struct attribution {
    struct marks phases, arrays;
    LIST(struct api_call) calls;
};

/* Keeps a phase, an array or an API call, and passes over other events. */
void attribution_add(struct attribution *attribution, const struct activity *what,
                     const struct event *event, struct arena *arena);
/* Call between the last attribution_add and the first lookup. */
void attribution_sort(struct attribution *attribution);
/* Sets point_id, phase, array and trial where they can be found; the rest stays unknown, which is
 * the unattributed bucket. GPU work goes by the time of the API call that queued it, which is on
 * the same clock as the marks, and all else by its own start. */
void attribute(const struct attribution *attribution, struct activity *what, struct event *event);

#endif
