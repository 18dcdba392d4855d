/* What the library in cupti/alter logs of a run, so that it can be checked and timed. */
#ifndef UMPROF_MODEL_RUN_LOG_H
#define UMPROF_MODEL_RUN_LOG_H

#include <stdbool.h>
#include <stdint.h>

#define MOST_LAPS 8

enum log_depth {
    LOG_SAMPLES = 1, /* a few words of each result, which takes next to no time */
    LOG_WHOLE,
};

/* From the call of one launch to that of a later one. Kernels and graphs count from 1. */
struct lap {
    int64_t from, to;
};

struct run_logging {
    enum log_depth depth; /* 0 for no log */
    bool by_hooks;        /* launches are seen without CUPTI; see cupti/alter/launch_hooks.h */
    bool hashes_uploads;  /* that `resident` may drop; only in a run without a fix */
    /* If not 0, device memory is logged as downloads, before the first free after this launch. */
    int64_t last_launch;
    uint32_t lap_count;
    struct lap laps[MOST_LAPS]; /* in order and apart */
};

/* Each process writes FOLDER/PID.copies: entries, each followed by its kept bytes. */
#define COPY_LOG_SUFFIX ".copies"

enum entry_kind {
    ENTRY_UPLOAD = 1, /* only with LOG_WHOLE; no data, and a hash only if `resident` may need it */
    ENTRY_DOWNLOAD,
    ENTRY_HOST_MEMORY,   /* the last contents of memory that both kernels and the CPU can reach */
    ENTRY_DEVICE_MEMORY, /* the same of other memory, in a run that is cut short */
    ENTRY_ARGUMENTS,     /* only with LOG_WHOLE and no fix; its kept bytes are struct logged_word */
    ENTRY_END,           /* its kept bytes are a struct run_totals */
};

struct logged_copy {
    enum entry_kind kind;
    uint64_t number;         /* in the order of the program's calls */
    uint64_t address, bytes; /* on the host */
    uint64_t extent;         /* from the first byte to the last, gaps between rows included */
    uint64_t hash;           /* of all the data; with LOG_SAMPLES, of the sample */
    uint64_t kept;           /* `bytes`; fewer for a sample; 0 if an earlier entry has the same */
    /* With LOG_WHOLE: the thread's longest pause between calls, since its entry before. */
    uint64_t pause_ns;
    uint64_t thread;  /* only tells them apart */
    bool has_printed; /* with hashes_uploads: to standard output, since that entry */
    bool pageable, asynchronous;
    bool is_plain;    /* as in struct copy of cupti/alter/calls.h */
    bool is_left_out; /* a fix dropped this download, so it has no data */
};

/* Four bytes of one kernel's arguments, over all its launches. */
struct logged_word {
    uint64_t kernel; /* as a struct target names it */
    uint32_t parameter, offset, value;
    uint32_t varies;
};

struct run_totals {
    int64_t launches;
    int64_t laps, laps_ns; /* that were finished */
    int64_t unhooked;      /* 0 if by_hooks would have seen every launch */
    int64_t undescribed;   /* 0 if it would also have known each one's name and arguments */
};

#endif
