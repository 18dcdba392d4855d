/* The facts of one kernel. Units and unknown values are as in facts.h. */
#ifndef UMPROF_DIAGNOSE_FACTS_KERNELS_H
#define UMPROF_DIAGNOSE_FACTS_KERNELS_H

#include "db/profile.h"
#include "diagnose/facts/quantity.h"
#include "gpu/occupancy.h"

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
    bool is_median;         /* of a study's many trials, so exact even for a short kernel */
    double in_span;         /* the share of its time that is inside the run's span_ns */
    double blocks, threads;
    struct occupancy occupancy;
    struct counter_facts counters;
    struct paging paging;
    /* Launches that met no fault and no migration, where events show it. */
    double clean_calls, clean_ns;
};

struct counter_facts counter_facts_blank(void);
/* Takes in a counter, if the rules have a use for it. */
void counter_facts_add(struct counter_facts *facts, const struct counter *counter);
/* Works out what follows from the counters that were added. `mean_ns` may be NAN. */
void counter_facts_finish(struct counter_facts *facts, const struct device *device, double mean_ns);

/* Whether launch latency hides the effect of its shape and its accesses. */
bool is_too_short(const struct kernel_facts *kernel);
/* Whether it comes from a library, so that the user cannot change its code or its launch. */
bool is_library_kernel(const struct kernel_facts *kernel);

#endif
