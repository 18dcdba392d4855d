/* A copy in memory of the events of a run that was just stored. Reading them back and sorting them
 * in SQLite, several times for one summary, would take longer than storing them. */
#ifndef UMPROF_DB_EVENT_LOG_H
#define UMPROF_DB_EVENT_LOG_H

#include "model/model.h"

/* 72 MB. A longer run is read from the database. */
#define MOST_LOGGED_EVENTS 1000000

struct logged_event {
    int64_t activity_id;
    struct event event;
};

/* Zero-initialise it. */
struct event_log {
    struct logged_event *events; /* in the order stored; NULL if there were too many */
    size_t count;
    uint32_t *by_start; /* their numbers, after event_log_sort */
};

void event_log_add(struct event_log *log, int64_t activity_id, const struct event *event);
void event_log_sort(struct event_log *log);
void event_log_free(struct event_log *log);

#endif
