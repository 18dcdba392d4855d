#include "db/event_log.h"

#include <stdlib.h>

#include "base/memory.h"

void event_log_add(struct event_log *log, int64_t activity_id, const struct event *event)
{
    if (log->count == 0) /* only the pages that are used take memory */
        log->events = xrealloc(NULL, MOST_LOGGED_EVENTS, sizeof *log->events);
    if (log->count == MOST_LOGGED_EVENTS) {
        free(log->events);
        log->events = NULL;
    }
    if (log->events)
        log->events[log->count] = (struct logged_event){activity_id, *event};
    log->count++;
}

static int by_start(const void *left, const void *right, void *context)
{
    const struct logged_event *events = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (events[a].event.start_ns != events[b].event.start_ns)
        return events[a].event.start_ns < events[b].event.start_ns ? -1 : 1;
    return (a > b) - (a < b);
}

void event_log_sort(struct event_log *log)
{
    if (!log->events)
        return;
    log->by_start = xrealloc(log->by_start, log->count, sizeof *log->by_start);
    for (uint32_t i = 0; i < log->count; i++)
        log->by_start[i] = i;
    qsort_r(log->by_start, log->count, sizeof *log->by_start, by_start, log->events);
}

void event_log_free(struct event_log *log)
{
    free(log->events);
    free(log->by_start);
    *log = (struct event_log){0};
}
