/* Threads queue to update the same few addresses. */
#include "diagnose/causes/shared/shape.h"

/* Atomics are contended once one L2 slice has this many times the mean load. */
#define HOT_SLICE_RATIO 4.0

static const struct fix reduce_first = {
    .cuda = {"Combine values within each warp or block first.", IN_KERNEL,
             "float sum = i < n ? x[i] : 0.0f;\n"
             "for (int step = 16; step > 0; step /= 2)\n"
             "    sum += __shfl_down_sync(0xffffffff, sum, step);\n"
             "if (threadIdx.x % 32 == 0)\n"
             "    atomicAdd(y, sum);  // one for each warp"},
};

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double hottest = counters->atomic_busy_max,
           ratio = share_of(hottest, counters->atomic_busy_mean);
    double updates = sum_known(counters->atomic_sectors, counters->reduction_sectors);
    if (!(hottest >= BUSY_SHARE && ratio >= HOT_SLICE_RATIO) || is_too_short(kernel))
        return false;
    found->confidence = CONFIDENCE_HIGH;
    add_sentence(on->arena, &found->headline,
                 "Threads of %s queue to update the same few addresses, one at a time.",
                 kernel->short_name);
    if (updates > 0)
        add_sentence(on->arena, &found->evidence,
                     "A launch sends %s atomic updates to the L2 cache.", COUNT(updates));
    add_sentence(on->arena, &found->evidence,
                 "One slice of the cache is busy with atomics for %s of the time, and the average "
                 "slice for %s.",
                 SHARE(hottest), SHARE(counters->atomic_busy_mean));
    add_utilization(on, found);
    add_figure(on->arena, found, "atomic_updates", updates);
    add_figure(on->arena, found, "busiest_slice_share", hottest);
    set_fix(on, found, &reduce_first);
    set_kernel_gain(on, found, GAIN_ESTIMATE,
                    fmax(1.0 / WARP_SIZE, fmax(counters->dram_share, counters->issue_share)));
    return true;
}

const struct cause cause_atomic_contention = {
    .name = "atomic-contention",
    .clause = "its threads queue to update one address",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_too_few_threads, &cause_partial_warps, &cause_low_occupancy, &cause_tail_wave,
             &cause_uncoalesced),
    COUNTERS("shared_atom", "shared_atomic_transactions", "atomic_requests",
             "lts__t_sectors_op_atom.sum", "lts__t_sectors_op_red.sum",
             "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed",
             "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"),
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    .check = CHECK_COUNTERS,
    .expect = "After the fix it counts far fewer atomic updates.",
    FIXES(&reduce_first),
};
