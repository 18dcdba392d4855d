/* What umprof asks of the library in cupti/alter. Both ends come from one build, so the structs
 * travel as they are. */
#ifndef UMPROF_MODEL_ALTERATION_H
#define UMPROF_MODEL_ALTERATION_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/difference.h"
#include "model/fixes.h"
#include "model/run_log.h"

/* Below the folder that holds bin/umprof. The second is preloaded. */
#define ALTER_PATH "lib/umprof/libumprof-experiment.so"
#define PRELOAD_PATH "lib/umprof/libumprof-preload.so"
/* For the preloaded library: the time that seeds are to be taken from, in seconds. */
#define SEED_TIME_VARIABLE "UMPROF_SEED_TIME"
/* A struct alteration, in the capture's folder. */
#define ALTERATION_FILE "alteration"

/* Of a graph that is updated. In a much longer one, each launch takes more time. */
#define LAUNCHES_IN_BATCH 32
#define MOST_TARGETS 16
#define MOST_ARRAYS 256
#define MOST_PIN_SIZES 256
/* Of a smaller download, no pause shows whether the CPU reads it. */
#define SMALLEST_RESIDENT_BYTES 65536
#define MOST_RESIDENT_BUFFERS 64
#define MOST_PLANNED_DOWNLOADS (1 << 18)

enum axis {
    AXIS_X,
    AXIS_Y,
    AXIS_Z,
    AXES
};

struct shape {
    uint32_t grid[AXES], block[AXES];
    uint32_t dynamic_shared;
};

struct target {
    uint64_t kernel; /* hash_text(0, its demangled name) */
    struct shape own;
    int64_t launch;      /* sweeps: which of its launches with that shape, from 0 */
    struct shape better; /* the fixes that change a launch */
};

/* A managed allocation that a kernel faults on. Addresses change between runs; sizes do not. */
struct faulted_array {
    uint64_t kernel;
    int64_t bytes;    /* 0 for any allocation that an argument points into */
    int64_t nth;      /* among the allocations of that size, from 0; negative for all of them */
    int64_t launches; /* only so many of the kernel's first launches fault */
};

enum alter_action {
    ALTER_NOTHING = 1,
    ALTER_SWEEP,
    ALTER_FIXES,
};

struct alteration {
    enum alter_action action;
    unsigned fixes; /* ALTER_FIXES: a set of model/fixes.h */
    bool preload;   /* the run needs the preloaded library */
    struct run_logging logging;
    char socket[64]; /* sweeps: umprof's abstract socket, without the leading NUL */
    uint32_t target_count, array_count, pin_size_count;
    struct target targets[MOST_TARGETS];
    struct faulted_array arrays[MOST_ARRAYS];
    uint64_t pin_sizes[MOST_PIN_SIZES]; /* of the host ranges to page-lock */
    bool kernels_reach_host;            /* so that any wait may protect their results */
    bool updates_graphs;                /* with each batch; see cupti/alter/graphs.h */
    /* A bit for each plain download of at least SMALLEST_RESIDENT_BYTES, in their order. */
    uint8_t needless_downloads[MOST_PLANNED_DOWNLOADS / CHAR_BIT];
};

/* Overheads that the fixes leave in the spool. */
#define OVERHEAD_PINNING "page-locking by umprof" /* once for a buffer that was then used again */
#define OVERHEAD_PREFETCH "prefetch by umprof"

#endif
