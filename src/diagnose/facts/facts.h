/* What a run shows, gathered once so that the rules can be pure functions.
 *
 * Quantities are doubles, and NAN where the run does not say. Every comparison with NAN is false,
 * so a rule that is written as "the evidence exceeds a threshold" stays silent without evidence.
 * Times are nanoseconds, rates are bytes a second, and shares run from 0 to 1. */
#ifndef UMPROF_DIAGNOSE_FACTS_FACTS_H
#define UMPROF_DIAGNOSE_FACTS_FACTS_H

#include <math.h>

#include "db/profile.h"
#include "gpu/occupancy.h"

#define NS_PER_SECOND 1e9

/* Hardware counters, for one launch. */
struct counter_facts {
    bool any;
    double duration_ns; /* under counter collection, so not the kernel's real time */
    double cycles, active_cycles;
    double occupancy, sm_active, issue_share, memory_stalls, instructions;
    double load_efficiency, load_requests, load_sectors, sectors_per_load;
    double store_efficiency, store_requests, store_sectors, sectors_per_store;
    double dram_share, dram_read_rate, dram_write_rate, l2_share;
    double host_read_bytes, host_write_bytes, host_read_rate, host_write_rate;
    double load_conflicts, store_conflicts, shared_wavefronts, shared_load_ways, shared_store_ways;
    double atomic_sectors, reduction_sectors, atomic_busy_mean, atomic_busy_max;
    double shared_atomics, shared_atomic_wavefronts;
};

/* On-demand migration while kernels ran. */
struct paging {
    double fault_ns, fault_groups;
    double bytes, pieces, copy_ns; /* to the GPU */
    double wait_ns;                /* the kernel time that all this cost; 0 without evidence */
};

/* The launches of one kernel with one shape. */
struct kernel_facts {
    const char *name, *short_name;
    struct activity row;
    struct device device;
    double calls, total_ns, mean_ns;
    bool timed_by_counters; /* every launch was replayed: the times are the counters' */
    double blocks, threads;
    struct occupancy occupancy;
    struct counter_facts counters;
    struct paging paging;
    /* Launches that met no fault and no migration, where events show it. */
    double clean_calls, clean_ns;
};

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
    double device_bytes, pinned_bytes, managed_bytes; /* allocated */
    bool lists_kernels; /* so that no kernel row means that none ran */
    bool replayed;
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

struct counter_facts counter_facts_blank(void);
/* Takes in a counter, if the rules have a use for it. */
void counter_facts_add(struct counter_facts *facts, const struct counter *counter);
/* Works out what follows from the counters that were added. `mean_ns` may be NAN. */
void counter_facts_finish(struct counter_facts *facts, const struct device *device, double mean_ns);

/* The kernel that an activity belongs to, or NULL. */
struct kernel_facts *facts_kernel_of(const struct run_facts *facts, const struct activity *row);
/* Whether the API call starts a kernel. */
bool is_launch_call(const char *name);

static inline double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static inline double or_else(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

/* The sum of those that are known; NAN if neither is. */
static inline double sum_known(double a, double b)
{
    return isnan(a) ? b : a + or_zero(b);
}

/* NAN unless `whole` is positive. */
static inline double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static inline double rate_of(double bytes, double ns)
{
    return share_of(bytes * NS_PER_SECOND, ns);
}

static inline double time_for(double bytes, double rate)
{
    return share_of(bytes * NS_PER_SECOND, rate);
}

#endif
