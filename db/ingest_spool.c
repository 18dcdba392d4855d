/* From a traced process's spool into a run. */
#include <string.h>

#include "db/ingest.h"

struct handles {
    LIST_OF(int64_t); /* the ingest's handle for each of the spool's; -1 until it is needed */
};

static int64_t handle_for(struct ingest *ingest, struct arena *arena, struct handles *handles,
                          const struct spool_record *record)
{
    while (handles->count <= (size_t)record->handle)
        *LIST_PUSH(arena, *handles) = -1;
    int64_t *handle = &handles->items[record->handle];
    if (*handle < 0)
        *handle = ingest_define(ingest, record->activity);
    return *handle;
}

static int64_t handle_in_array(struct ingest *ingest, const struct activity *activity,
                               const char *array)
{
    struct activity placed = *activity;
    placed.array = array;
    return ingest_define(ingest, &placed);
}

bool ingest_spool(struct ingest *ingest, const char *path, struct spool_outcome *outcome,
                  struct error *err)
{
    return ingest_spool_with(ingest, path, NULL, NULL, outcome, err);
}

bool ingest_spool_with(struct ingest *ingest, const char *path, array_finder *array_of,
                       void *context, struct spool_outcome *outcome, struct error *err)
{
    *outcome = (struct spool_outcome){0};
    struct spool_reader *reader = spool_open(path, err);
    if (!reader)
        return false;

    struct arena arena = {0};
    struct handles handles = {0};
    struct spool_record record;
    struct error damage;
    enum spool_status status;
    while ((status = spool_next(reader, &record, &damage)) == SPOOL_RECORD) {
        if (record.kind == SPOOL_ROW) {
            ingest_row(ingest, record.type, record.row);
        } else if (record.kind == SPOOL_EVENT) {
            const char *array = array_of ? array_of(context, record.activity, &record.event) : NULL;
            int64_t handle = array ? handle_in_array(ingest, record.activity, array)
                                   : handle_for(ingest, &arena, &handles, &record);
            ingest_event(ingest, handle, &record.event);
            outcome->events++;
        }
    }

    outcome->write_errno = spool_write_errno(reader);
    if (status == SPOOL_DAMAGED)
        ingest_note(ingest, NOTE_WARNING, "%s. The records before that were kept.", damage.text);
    else if (outcome->write_errno)
        ingest_note(ingest, NOTE_WARNING,
                    "Recording stopped early: %s. Set TMPDIR to a folder with more room.",
                    strerror(outcome->write_errno));
    else if (!spool_ended(reader))
        ingest_note(ingest, NOTE_WARNING,
                    "A process ended without finishing its recording (a crash, a kill or _exit), "
                    "so about its last second is missing.");
    else
        outcome->complete = true;
    arena_free(&arena);
    spool_reader_close(reader);
    return true;
}
