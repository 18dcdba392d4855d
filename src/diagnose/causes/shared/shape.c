/* How much of the GPU a kernel uses. */
#include "diagnose/causes/shared/shape.h"

/* The whole GPU starts less than one block in a cycle: an H200 starts 0.84. A kernel that gets near
 * that waits for it. */
#define MANY_BLOCKS_PER_CYCLE 0.72
#define CYCLES_PER_NS_AND_KHZ 1e-6
/* On a chain, a warp makes many loads, each to nearly 32 sectors that are not in L1. It waits for
 * each before the next, so the queue of loads stays empty. */
#define CHAIN_LOADS 8.0
#define CHAIN_SECTORS 24.0
#define CHAIN_WAITING 0.85

static bool is_saturated(const struct kernel_facts *kernel)
{
    return busiest_unit(kernel).share >= SATURATED_SHARE;
}

bool shape_matters(const struct kernel_facts *kernel)
{
    return is_judged(kernel) && !is_saturated(kernel) &&
           !(is_library_kernel(kernel) && kernel->mean_ns < SHORT_KERNEL_NS);
}

bool hides_latency(const struct kernel_facts *kernel)
{
    return busiest_pipe(kernel).share >=
           (shows_all_units(kernel) ? NEAR_LIMIT_SHARE : LATENCY_HIDDEN_ISSUE);
}

bool is_short_of_registers(const struct kernel_facts *kernel)
{
    return kernel->occupancy.limit == LIMIT_REGISTERS && kernel->occupancy.waves > 1 &&
           kernel->occupancy.theoretical <= ENOUGH_OCCUPANCY;
}

bool waits_for_blocks(const struct kernel_facts *kernel)
{
    if (kernel->others.far_fewer_as_fast && !kernel->counters.any)
        return false;
    double cycles = kernel->mean_ns * real_of(kernel->device.clock_khz) * CYCLES_PER_NS_AND_KHZ;
    return share_of(kernel->blocks, or_else(kernel->counters.cycles, cycles)) >=
           MANY_BLOCKS_PER_CYCLE;
}

double without_floor(const struct kernel_facts *kernel, double share)
{
    double ns = or_else(kernel->counters.duration_ns, kernel->mean_ns);
    share *= or_else(share_of(ns, ns - KERNEL_FLOOR_NS), 1);
    return share > 1 ? 1 : share;
}

double active_share(const struct kernel_facts *kernel)
{
    return without_floor(kernel, kernel->counters.sm_active);
}

double even_fill(const struct kernel_facts *kernel)
{
    double waves = kernel->occupancy.waves;
    /* Less than a wave is still dealt out to the SMs in rounds. */
    double rounds = waves > 1 ? waves : kernel->blocks / real_of(kernel->device.sm_count);
    return share_of(rounds, ceil(rounds));
}

bool follows_pointers(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    double warps = kernel->blocks * ceil(kernel->threads / WARP_SIZE);
    return counters->load_requests >= warps * CHAIN_LOADS &&
           counters->load_requests >= counters->store_requests * CHAIN_LOADS &&
           counters->sectors_per_load >= CHAIN_SECTORS && counters->l1_hits < BUSY_SHARE &&
           counters->stalls[STALL_MEMORY] >= CHAIN_WAITING &&
           busiest_unit(kernel).share < NEAR_LIMIT_SHARE;
}

void add_shape_figures(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    add_figure(on->arena, found, "blocks", kernel->blocks);
    add_figure(on->arena, found, "threads", kernel->threads);
    add_figure(on->arena, found, "waves", kernel->occupancy.waves);
    add_figure(on->arena, found, "theoretical_occupancy", kernel->occupancy.theoretical);
    add_figure(on->arena, found, "achieved_occupancy", kernel->counters.occupancy);
}
