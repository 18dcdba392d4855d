/* Walking a run's events. */
#include "base/text.h"
#include "db/profile.h"
#include "db/store_private.h"

struct event_cursor events_open(const struct profile *profile, unsigned kinds,
                                enum event_order order)
{
    struct event_cursor cursor = {.profile = profile};
    unsigned present = 0;
    FOR_EACH (activity, profile->activities)
        present |= KIND(activity->kind);
    if (!(present & kinds) || profile->event_count == 0)
        return cursor;
    if (profile->log.events)
        return (struct event_cursor){profile, .kinds = kinds, .order = order};

    struct buffer sql = {0};
    buffer_add(&sql, "SELECT activity_id, " EVENT_COLUMNS " FROM event WHERE " EVENTS_OF_RUN);
    if (present & ~kinds) {
        buffer_add(
            &sql,
            " AND +activity_id IN (SELECT id FROM activity WHERE run_id = ?1 AND kind IN (''");
        for (int kind = 1; activity_kind_names[kind]; kind++)
            if (kinds & KIND(kind))
                buffer_printf(&sql, ", '%s'", activity_kind_names[kind]);
        buffer_add(&sql, "))");
    }
    buffer_add(&sql, order == EVENTS_BY_START ? " ORDER BY start_ns, id" : " ORDER BY id");
    cursor.statement = store_prepare(profile->store, sql.data);
    bind_integer(cursor.statement, 1, profile->run.id);
    buffer_free(&sql);
    return cursor;
}

static bool next_in_log(struct event_cursor *cursor)
{
    const struct event_log *log = &cursor->profile->log;
    while (cursor->position < log->count) {
        size_t at = cursor->position++;
        const struct logged_event *logged =
            &log->events[cursor->order == EVENTS_BY_START ? log->by_start[at] : at];
        cursor->activity = profile_activity(cursor->profile, logged->activity_id);
        if (cursor->activity && cursor->kinds & KIND(cursor->activity->kind)) {
            cursor->event = logged->event;
            return true;
        }
    }
    return false;
}

bool events_next(struct event_cursor *cursor)
{
    if (cursor->kinds)
        return next_in_log(cursor);
    sqlite3_stmt *row = cursor->statement;
    while (store_step(cursor->profile->store, row)) {
        /* An event that was added after the profile was loaded has no activity in it. */
        cursor->activity = profile_activity(cursor->profile, column_integer(row, 0));
        if (!cursor->activity)
            continue;
        cursor->event =
            (struct event){column_integer(row, 1), column_integer(row, 2), column_integer(row, 3),
                           column_integer(row, 4), column_integer(row, 5), column_integer(row, 6),
                           column_integer(row, 7), column_integer(row, 8)};
        return true;
    }
    events_close(cursor);
    return false;
}

void events_close(struct event_cursor *cursor)
{
    sqlite3_finalize(cursor->statement);
    cursor->statement = NULL;
    cursor->kinds = 0;
}
