/* What a run copied between host and device, as the library logged it. */
#ifndef UMPROF_EXPERIMENT_COPY_LOGS_H
#define UMPROF_EXPERIMENT_COPY_LOGS_H

#include <sys/types.h>

#include "base/memory.h"
#include "model/alteration.h"

struct copy_entry {
    struct logged_copy copy;
    const char *path; /* of its process's log */
    off_t data_at;    /* in that file; negative if the data was not kept */
};

struct copy_logs {
    LIST_OF(struct copy_entry); /* process by process, in the order made */
    bool whole;
};

struct copy_logs copy_logs_read(const char *folder, struct arena *arena);

/* Host buffers that are pageable and are copied more than once in one direction. */
struct reuse {
    int64_t buffers, bytes, copies, asynchronous;
};

/* Puts their sizes in the alteration. */
struct reuse copy_logs_reuse(const struct copy_logs *logs, struct alteration *alteration);

struct data_comparison {
    int64_t copies, bytes; /* that came back in the first run */
    bool same_sizes;
    bool unknown; /* some data differs, and was too large to keep */
    struct mismatch mismatch;
    bool same_values; /* each copy has the same 32-bit words, perhaps in another order */
};

/* Compares the data that came back to the host. The order of equal copies does not matter. */
struct data_comparison copy_logs_compare(const struct copy_logs *expected,
                                         const struct copy_logs *found, bool halves);

#endif
