/* L1, shared memory, L2 or the constant cache is saturated while device memory is not. */
#include "diagnose/causes/shared/limits.h"
#include "diagnose/causes/shared/tree_sum.h"
#include "diagnose/source_names.h"

/* Shared memory is the main user of L1 if it takes this share of the SMs' cycles. */
#define MAINLY_SHARED 0.4
#define SHUFFLES "__shfl_sync|__shfl_up_sync|__shfl_down_sync|__shfl_xor_sync"

static const struct fix reuse_in_registers = {
    .cuda = {"Load less for each result {where}: let each thread compute several outputs from "
             "values that it keeps in registers, with a grid that is smaller to match. Or load 16 "
             "bytes at a time, where addresses are aligned to that.",
             IN_KERNEL},
};

static const struct fix fewer_loads = {
    .cuda = {"Make fewer loads {where}: take 16 bytes at a time where addresses are aligned to "
             "that, and keep a small table that all threads read alike in __constant__ memory.",
             IN_KERNEL},
};

static const struct fix reuse_in_block = {
    .cuda = {"Go to L2 less often {where}: keep running sums in registers and store them once, and "
             "load what a block uses many times into shared memory.",
             IN_KERNEL},
};

static const struct fix uniform_constants = {
    .cuda = {"Constant memory serves one address to a warp at a time. Move the table that the "
             "threads of {kernel} index differently to shared or global memory.",
             IN_KERNEL},
};

static const struct fix fewer_shuffles = {
    .cuda = {"Make fewer shuffles {where}: pack two small values into one word. If they sum, "
             "add a thread's own values first.",
             IN_KERNEL},
};

static const struct fix find_reason = {
    .cuda = {"Find out why {kernel} keeps the cache so busy before you change it: scattered "
             "accesses (uncoalesced), bank conflicts, or many loads for each result. The command "
             "below tells them apart.",
             IN_KERNEL},
};

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    struct limit limit = limit_of(kernel);
    bool is_busy = limit.share >= NEAR_LIMIT_SHARE;
    if (!(is_busy || waits_for_rereads(kernel)) || limit.unit == UNIT_DRAM ||
        limit.unit >= UNIT_ISSUE || !is_judged(kernel))
        return false;
    double shared =
        counters->shared_wavefronts / (counters->cycles * real_of(kernel->device.sm_count));
    bool in_l1 = limit.unit == UNIT_L1 || limit.unit == UNIT_LOAD_STORE;
    /* Shuffles go through shared memory's unit. */
    struct sites hot = on->run->profile ? sites_in_kernel(on->run->profile, on->arena, kernel->name)
                                        : (struct sites){0};
    bool shuffles = in_l1 && hot.count && line_calls(hot.items->site, SHUFFLES);
    const char *cache = !in_l1                    ? unit_name(limit.unit)
                        : shuffles                ? "its warp shuffles"
                        : shared >= MAINLY_SHARED ? "shared memory"
                        : shared >= 0             ? "the L1 cache"
                                                  : "the L1 cache or shared memory";
    add_sentence(on->arena, &found->headline,
                 is_busy ? "%s is limited by %s, not by device memory."
                         : "%s waits for data that it loads again and again from %s.",
                 kernel->short_name, cache);
    found->clause =
        arena_printf(on->arena, "it %s %s, at %s of the peak",
                     is_busy ? "is limited by" : "waits for", cache, SHARE(limit.share));
    weigh_limit(on, found, limit, true);
    bool unexplained = isnan(counters->load_efficiency) && isnan(counters->load_sectors) &&
                       isnan(counters->global_sectors) && !is_library_kernel(kernel);
    if (unexplained) {
        found->confidence = CONFIDENCE_MEDIUM;
        add_sentence(on->arena, &found->evidence, "Its access patterns were not counted.");
    }
    /* With arithmetic and memory far from their peaks, loading less pays. */
    if (!is_library_kernel(kernel) &&
        fmax(counters->busy[UNIT_FP32], counters->dram_share) < LATENCY_HIDDEN_ISSUE)
        found->worth = WORTH_CHANGING;
    add_figure(on->arena, found, "share_of_peak", limit.share);
    set_fix(on, found,
            unexplained && limit.unit != UNIT_CONSTANT ? &find_reason
            : shuffles                                 ? &fewer_shuffles
            : in_l1                                    ? &reuse_in_registers
            : limit.unit == UNIT_L2                    ? &reuse_in_block
                                                       : &uniform_constants);
    found->experiment = found->fix == &reuse_in_registers ? "coarsen" : NULL;
    advise_on_tree_sum(on, found);
    return true;
}

const struct cause cause_cache_bound = {
    .name = "cache-bound",
    .clause = "it is limited by a cache or by shared memory",
    .kind = KIND_LIMIT,
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    COUNTERS(OF_PEAK("l1tex__throughput"), OF_PEAK("lts__throughput"),
             OF_PEAK("sm__inst_executed_pipe_lsu"), OF_PEAK("idc__request_cycles_active")),
    .experiment = "local-sum,coarsen",
    .otherwise = &fewer_loads,
    STALLS("lg_throttle", "mio_throttle", "short_scoreboard", "long_scoreboard"),
    FIXES(&reuse_in_registers, &fewer_loads, &fewer_shuffles, &reuse_in_block, &uniform_constants,
          &find_reason),
};
