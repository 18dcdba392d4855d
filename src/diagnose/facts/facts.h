/* What a run shows, gathered once so that the causes can be pure functions.
 *
 * Quantities are doubles, and NAN where the run does not say. Every comparison with NAN is false,
 * so a test that is written as "the evidence exceeds a threshold" stays silent without evidence.
 * Times are nanoseconds, rates are bytes a second, and shares run from 0 to 1. */
#ifndef UMPROF_DIAGNOSE_FACTS_FACTS_H
#define UMPROF_DIAGNOSE_FACTS_FACTS_H

#include "diagnose/facts/kernels.h"

/* Unified Memory over the whole run. */
struct unified_facts {
    bool used;
    bool matched;         /* faults and migrations were matched to kernels by their timestamps */
    bool moved_at_launch; /* the GPU or the system cannot migrate on demand */
    struct paging paging;
    double gpu_faults, all_fault_ns; /* under a kernel or not */
    double htod_bytes, dtoh_bytes, evicted_bytes;
    double untouched_bytes; /* that a kernel must have touched first, where faults were not timed */
    double footprint_bytes; /* no less than the managed data */
    double thrashes, thrash_bytes, throttle_ns, remote_bytes;
};

/* Explicit copies and migrations over the host link or between GPUs, apart from those that a
 * kernel's faults caused. */
struct transfer_facts {
    double calls, total_ns, htod_ns, dtoh_ns, htod_bytes, dtoh_bytes;
    double exposed_ns; /* while no kernel ran; total_ns where that is not known */
    double migration_ns, prefetch_ns, pageable_ns, pinned_ns;
    bool may_overlap; /* asynchronous copies, and no timestamps to check them by */
};

struct api_facts {
    bool listed;
    double launches, launch_ns, launch_cost_ns, graph_launches;
    double synchronizations, prefetches, managed_allocations;
    bool maps_host, times_events, on_windows;
    const char *context_call; /* that created the context, or NULL */
    double context_ns, context_start_ns;
    const struct activity *failure; /* a launch that was refused or a kernel that died, or NULL */
};

/* One-off set-up that fell inside something that the program timed. */
struct startup_facts {
    const char *what;  /* NULL if there was none */
    const char *range; /* the NVTX range, or NULL for a pair of CUDA events */
    double ns, launches;
    const struct kernel_facts *kernel;
    double jit_ns;   /* over the whole run, timed or not */
    bool has_timers; /* the program times by CUDA events or NVTX ranges, which a trace shows */
};

struct run_facts {
    const struct profile *profile;
    const char *name, *program; /* the program is quoted for a shell, and never NULL */
    struct device device;
    LIST(struct kernel_facts) kernels; /* by falling time */
    double kernel_ns, kernel_calls;
    double depth;   /* how many kernels ran at once, on average */
    double busy_ns; /* in which a kernel or a transfer was under way */
    /* The elapsed time that findings are about: the working span or its repeating phase, where
     * timestamps show it, and else busy_ns. */
    double span_ns;
    double device_bytes, pinned_bytes, managed_bytes; /* allocated */
    bool lists_kernels; /* so that no kernel row means that none ran */
    bool replayed, is_python;
    struct unified_facts unified;
    struct transfer_facts transfers;
    struct api_facts api;
    struct startup_facts startup;
};

/* The facts of a trace or an import. Reads events only where they can change a finding, and then
 * in memory that does not grow with their number. */
struct run_facts facts_gather(const struct profile *profile, struct arena *arena);

/* The steps of facts_gather. */
void gather_kernels(struct run_facts *facts, struct arena *arena);
void gather_api(struct run_facts *facts, struct arena *arena);
void gather_movement(struct run_facts *facts);
void gather_timeline(struct run_facts *facts, struct arena *arena);
void gather_startup(struct run_facts *facts);

/* The kernel that an activity belongs to, or NULL. */
struct kernel_facts *facts_kernel_of(const struct run_facts *facts, const struct activity *row);
/* The program and its arguments, quoted for a shell; never NULL. */
const char *program_of(const struct profile *profile, struct arena *arena);
/* The rate that the host link can deliver. */
double link_rate(const struct device *device);
/* Whether the API call starts a kernel. */
bool is_launch_call(const char *name);

#endif
