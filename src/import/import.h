/* Reading other profilers' output, and umprof's own, into a store. docs/importing.md lists the
 * formats and the limits. */
#ifndef UMPROF_IMPORT_IMPORT_H
#define UMPROF_IMPORT_IMPORT_H

#include "db/store.h"

struct imported_run {
    int64_t id;
    bool already_stored; /* the store had the same content, so nothing was added */
};

struct imported {
    LIST(struct imported_run) runs; /* in the file's order, each once */
};

/* Adds the runs of a file, in one transaction of its own. The format is detected from the content.
 * `path` may be a pipe, "-" for standard input, or a folder of spools. On success there is at
 * least one run, and what its reader must know is in its notes. A file that holds no profile, is
 * damaged or is past a limit is ERROR_INPUT, as is a umprof database. A failure leaves the store
 * as it was, and its message names the file. */
bool import_file(struct store *store, const char *path, struct arena *arena,
                 struct imported *result, struct error *err);

/* A store that is opened only once there is something to put in it. */
struct import_target {
    struct store *(*open)(void *context, struct error *err); /* NULL on failure */
    void *context;
    const char *label; /* for each of the file's runs, or NULL */
};

/* As import_file, so that a refused file creates no database. */
bool import_file_lazily(struct import_target target, const char *path, struct arena *arena,
                        struct imported *result, struct error *err);

#endif
