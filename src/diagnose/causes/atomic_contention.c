/* Threads queue to update the same few addresses. */
#include "diagnose/causes/shared/limits.h"
#include "diagnose/line_costs.h"

/* Atomics are contended once one L2 slice has this many times the mean load. */
#define HOT_SLICE_RATIO 4.0
/* Atomics on one address keep its slice busy for a third of the time, and no more. */
#define ONE_ADDRESS_SHARE 0.30
/* Spread over all slices, they are the limit once the busiest spends this share of its time on
 * them. The same goes for shared memory. */
#define MAINLY_ATOMICS 0.50
/* Atomics on 32 random words of shared memory take 3.5 passes, which costs little. */
#define BUSY_SHARED_ATOMICS 0.30
/* A float atomic on shared memory is a loop that the threads leave one by one. */
#define LOOPING_LANES 0.60
#define LOOPING_ATOMICS 0.03  /* of all instructions */
#define LOOP_INSTRUCTIONS 4.0 /* for each one that remains without the loop */
#define FEW_LANES 0.25
/* With this much of a wave, a kernel whose units all idle does not lack threads. */
#define ENOUGH_WAVES 0.25
#define IDLE_UNITS 0.05
/* Nor does one whose warps wait longer for each instruction than any load takes: they queue. */
#define QUEUEING_CYCLES 2000

static const struct fix reduce_first = {
    .cuda = {"Make fewer atomic updates {where}: first combine the values for one address, in a "
             "warp (__shfl_down_sync) or in shared memory, and let one thread make the update.",
             IN_KERNEL},
    .library = {"Many elements update the same place. Sort or group the input by its target and "
                "reduce each group, or spread the targets."},
};

static const struct fix sum_in_block = {
    .cuda =
        {"Make fewer atomic updates {where}: let each block work through many elements, add them "
         "up in shared memory, and add its sums to global memory once.",
         IN_KERNEL},
};

static const struct fix keep_on_device = {
    .cuda = {"Keep the target of the atomics {where} in device memory, if it is the host's. Make "
             "fewer updates too: one for each warp or block.",
             IN_KERNEL},
};

static const struct fix spread_shared = {
    .cuda = {"Make fewer atomic updates {where}: sum in a register or by shuffles first, or give "
             "each warp its own copy of the target in shared memory.",
             IN_KERNEL},
    .library = {"Many elements update the same place. Sort or group the input by its target and "
                "reduce each group, or spread the targets."},
};

static bool find_in_l2(const struct subject *on, struct finding *found)
{
    const struct counter_facts *counters = &on->kernel->counters;
    double hottest = counters->atomic_busy_max;
    double updates = sum_known(counters->atomic_sectors, counters->reduction_sectors);
    bool hot = hottest >= BUSY_SHARE && hottest >= counters->atomic_busy_mean * HOT_SLICE_RATIO;
    if (!hot && !(hottest >= MAINLY_ATOMICS))
        return false;
    found->confidence = hot && hottest >= ONE_ADDRESS_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 hot ? "Threads of %s queue to update the same few addresses, one at a time."
                     : "Threads of %s queue for the atomic units of the L2 cache.",
                 on->kernel->short_name);
    if (updates > 0)
        add_sentence(on->arena, &found->evidence,
                     "A launch sends %s atomic updates to the L2 cache.", COUNT(updates));
    add_sentence(on->arena, &found->evidence,
                 "One slice of the cache is busy with atomics for %s of the time, and the average "
                 "slice for %s.",
                 SHARE(hottest), SHARE(counters->atomic_busy_mean));
    if (counters->lanes <= FEW_LANES)
        add_sentence(on->arena, &found->evidence,
                     "Only %s of a warp's threads are active: if one thread makes its block's "
                     "updates in a loop, first let all of them share that loop.",
                     SHARE(counters->lanes));
    add_figure(on->arena, found, "atomic_updates", updates);
    add_figure(on->arena, found, "busiest_slice_share", hottest);
    set_fix(on, found, &reduce_first);
    found->experiment = is_library_kernel(on->kernel) ? NULL : found->experiment;
    weigh_problem(on, found,
                  time_on_same_sms(on->kernel, (struct work_left){.dram = 1, .arithmetic = 1}));
    return true;
}

static bool find_in_shared_memory(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double busy = share_of(counters->shared_atomic_wavefronts,
                           counters->active_cycles * real_of(kernel->device.sm_count));
    bool loops = counters->lanes <= LOOPING_LANES && main_stall(kernel) == STALL_SHARED &&
                 counters->shared_atomics >= counters->instructions * LOOPING_ATOMICS;
    if (!(busy >= BUSY_SHARED_ATOMICS) && !loops)
        return false;
    found->confidence = busy >= MAINLY_ATOMICS ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "Threads of %s queue to update the same few words of shared memory.",
                 kernel->short_name);
    add_sentence(on->arena, &found->evidence,
                 "Atomics keep shared memory busy for %s of the SMs' cycles.%s",
                 SHARE(fmin(1, busy)),
                 loops ? " Threads that collide try again, as they do for floats." : "");
    add_figure(on->arena, found, "shared_atomic_share", busy);
    set_fix(on, found, &spread_shared);
    found->experiment = NULL;
    struct work_left left = {
        .dram = 1, .l2 = 1, .arithmetic = loops ? counters->lanes / LOOP_INSTRUCTIONS : 1};
    weigh_problem(on, found, or_else(time_on_same_sms(kernel, left), 1 - busy));
    return true;
}

static double cycles_for_instruction(const struct kernel_facts *kernel)
{
    const struct device *device = &kernel->device;
    double warps = kernel->counters.occupancy * real_of(device->max_threads_per_sm) / WARP_SIZE *
                   real_of(device->sm_count);
    return share_of(kernel->counters.active_cycles * warps, kernel->counters.instructions);
}

/* The counters of L2 do not show atomics on the host's memory, which each cross the link. */
static bool find_by_lines(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double share = on->run->profile
                       ? kernel_cost_share(on->run->profile, kernel->name, COST(COST_ATOMICS))
                       : NAN;
    if (!(share >= MAINLY_ATOMICS &&
          (kernel->occupancy.waves >= ENOUGH_WAVES ||
           cycles_for_instruction(kernel) >= QUEUEING_CYCLES) &&
          shows_all_units(kernel) && busiest_unit(kernel).share < IDLE_UNITS &&
          main_stall(kernel) == STALL_MEMORY))
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline, "Threads of %s wait for their atomic updates.",
                 kernel->short_name);
    add_sentence(on->arena, &found->evidence, "The lines with them have %s of its time.",
                 SHARE(share));
    set_fix(on, found, &keep_on_device);
    weigh_problem(on, found, NAN);
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    return is_judged(on->kernel) &&
           (find_in_l2(on, found) || find_in_shared_memory(on, found) || find_by_lines(on, found));
}

const struct cause cause_atomic_contention = {
    .name = "atomic-contention",
    .clause = "its threads queue to update one address",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_load_imbalance, &cause_bank_conflicts, &cause_divergence, &cause_cache_bound,
             &cause_compute_bound, &cause_latency_bound, &cause_too_few_threads,
             &cause_partial_warps, &cause_low_occupancy, &cause_tail_wave, &cause_uncoalesced),
    COUNTERS("shared_atom", "shared_atomic_transactions", "atomic_requests",
             "lts__t_sectors_op_atom.sum", "lts__t_sectors_op_red.sum",
             "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed",
             "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"),
    .experiment = "privatize,aggregate",
    .otherwise = &sum_in_block,
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    .costs = COST(COST_ATOMICS),
    STALLS("lg_throttle", "short_scoreboard", "drain"),
    FIXES(&reduce_first, &sum_in_block, &keep_on_device, &spread_shared),
};
