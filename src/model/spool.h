/* The spool: the file in which one process leaves its records for umprof. docs/spool.md has the
 * format. Nothing here ends the process or prints, so the injection library may use it. Neither
 * end locks: one thread at a time. */
#ifndef UMPROF_MODEL_SPOOL_H
#define UMPROF_MODEL_SPOOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/model.h"

#define SPOOL_MAGIC "UMPSPOOL"
#define SPOOL_SUFFIX ".umspool"
#define SPOOL_VERSION 2

struct spool_writer;

/* Creates FOLDER/STEM-PID.umspool, or STEM-PID-2 and so on if that exists. Returns NULL and sets
 * errno on failure. The file is closed on exec. */
struct spool_writer *spool_create(const char *folder, const char *stem);

/* Writes are buffered. After the first failure they do nothing, and spool_flush reports it. */

/* Appends a row of any type of the model. An activity put this way carries its own totals. */
void spool_put_row(struct spool_writer *writer, const struct row_type *type, const void *row);
/* Appends an occurrence of `what`, whose identity is written out only the first time. */
void spool_put_event(struct spool_writer *writer, const struct activity *what,
                     const struct event *event);
/* The same in two steps, for callers that keep the handle. -1 on failure, which spool_put ignores.
 */
int64_t spool_define(struct spool_writer *writer, const struct activity *what);
void spool_put(struct spool_writer *writer, int64_t handle, const struct event *event);
/* Says that nothing is missing so far. A spool whose last record is not this one was cut short. */
void spool_put_end(struct spool_writer *writer);

/* Hands the buffer to the kernel. Returns 0, or the errno of the first failure; that errno is also
 * written over a reserved place in the file's header, so that a full disk can still be reported. */
int spool_flush(struct spool_writer *writer);
/* Flushes and frees; the result is spool_flush's. It writes no end record. */
int spool_close(struct spool_writer *writer);

enum spool_record_kind {
    SPOOL_ROW,
    SPOOL_EVENT,
    SPOOL_END
};

/* Valid until the next spool_next, except `activity`, whose strings live as long as the reader. */
struct spool_record {
    enum spool_record_kind kind;
    const struct row_type *type; /* SPOOL_ROW */
    const void *row;
    const struct activity *activity; /* SPOOL_EVENT: its identity */
    int64_t handle;                  /* numbers the activities of this spool from 0 */
    struct event event;
};

enum spool_status {
    SPOOL_RECORD,
    SPOOL_DRAINED, /* no whole record is left; call again if the writer is still at work */
    SPOOL_DAMAGED, /* err says where; the records before it were good */
};

struct spool_reader;

/* NULL on failure. A file too short for a header opens, and reads as drained. */
struct spool_reader *spool_open(const char *path, struct error *err);
enum spool_status spool_next(struct spool_reader *reader, struct spool_record *record,
                             struct error *err);
/* Whether the last record read was the end record. */
bool spool_ended(const struct spool_reader *reader);
/* The errno that stopped the writer, or 0. */
int spool_write_errno(const struct spool_reader *reader);
void spool_reader_close(struct spool_reader *reader);

#endif
