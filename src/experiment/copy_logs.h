/* What the library logged of one run: its copies, the data that came back, and its launches. */
#ifndef UMPROF_EXPERIMENT_COPY_LOGS_H
#define UMPROF_EXPERIMENT_COPY_LOGS_H

#include "base/memory.h"
#include "model/difference.h"
#include "model/run_log.h"

/* A file in memory. `data` is NULL if it cannot be read. */
struct mapping {
    const char *data;
    size_t size;
};

struct mapping mapping_open(const char *path);
void mapping_close(struct mapping mapping);

struct copy_entry {
    struct logged_copy copy; /* `kept` is the size of `data` */
    size_t process;
    const char *data;
};

struct copy_logs {
    LIST_OF(struct copy_entry);
    struct run_totals totals;       /* of all processes */
    LIST(struct logged_word) words; /* likewise */
    size_t launching;               /* processes */
    bool whole;
    struct arena arena;
    LIST(struct mapping) files;
};

struct copy_logs copy_logs_read(const char *folder);
void copy_logs_free(struct copy_logs *logs);
bool copy_logs_have(const struct copy_logs *logs, enum entry_kind kind);

struct data_comparison {
    struct agreement agreement;
    bool same_sizes; /* if not, the agreement is only of the last result of each run */
    int64_t bytes;   /* that were compared */
};

/* Compares the results. The order of equal ones does not matter. `again` is the log of a second run
 * like the expected one, or NULL. */
struct data_comparison copy_logs_compare(const struct copy_logs *expected,
                                         const struct copy_logs *again,
                                         const struct copy_logs *found, struct rounding rounding);

#endif
