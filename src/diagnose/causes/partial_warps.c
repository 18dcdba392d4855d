/* The block size leaves lanes without a thread. */
#include "diagnose/causes/shared/shape.h"

/* With so many lanes idle, the kernel is slow whatever else limits it. */
#define HALF_IDLE 0.5

static const struct fix whole_warps = {
    .cuda = {"Make the block of {kernel} a multiple of 32 threads, such as 128." KEEP_THE_WORK},
};

static const struct fix blocks_to_threads = {
    .cuda = {"Give the work of each block of {kernel} to a thread, in blocks of 128. In the "
             "kernel, write blockIdx.x * blockDim.x + threadIdx.x for blockIdx.x, and the old size "
             "of the grid for gridDim.x. Let threads past that size return at once. Make any "
             "__shared__ data local, and drop __syncthreads()."},
};

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double idle = kernel->occupancy.idle_lanes, warps = ceil(kernel->threads / WARP_SIZE);
    /* Idle lanes waste issue slots, so only saturated memory makes them harmless. */
    if (!(idle >= IDLE_SHARE) || !is_judged(kernel) ||
        kernel->counters.dram_share >= SATURATED_SHARE || is_library_kernel(kernel))
        return false;
    found->confidence =
        kernel->counters.dram_share >= 0 || idle >= HALF_IDLE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "The block size of %s leaves %s of its warps' lanes idle.", kernel->short_name,
                 SHARE(idle));
    add_sentence(on->arena, &found->evidence,
                 "A block of %s thread%s takes %s whole warp%s of 32, so %s lanes have no thread.",
                 COUNT(kernel->threads), PLURAL(kernel->threads), COUNT(warps), PLURAL(warps),
                 COUNT(warps * WARP_SIZE - kernel->threads));
    add_shape_figures(on, found);
    add_figure(on->arena, found, "idle_lanes", idle);
    set_fix(on, found,
            kernel->threads == 1 && !on->run->is_python ? &blocks_to_threads : &whole_warps);
    if (kernel->blocks * kernel->threads < real_of(kernel->device.sm_count) * ENOUGH_THREADS)
        add_sentence(on->arena, &found->advice,
                     "So few threads cannot fill the GPU, so most of the gain needs the work split "
                     "among more.");
    /* The fix also needs fewer blocks, which is the larger gain where starting them is the limit.
     */
    double used = waits_for_blocks(kernel) ? kernel->threads / ENOUGH_THREADS : 1 - idle;
    weigh_problem(on, found,
                  fmax(used, time_for_work(kernel, (struct work_left){1, 1, 1 - idle, 1 - idle})));
    return true;
}

static bool explains_gain(const struct kernel_facts *kernel)
{
    return kernel->occupancy.idle_lanes > 0 && point_threads(kernel->others.best) % WARP_SIZE == 0;
}

static bool may_have(const struct kernel_facts *kernel, const struct activity *changed)
{
    (void)changed;
    return kernel->occupancy.idle_lanes > 0;
}

const struct cause cause_partial_warps = {
    .name = "partial-warps",
    .clause = "its warps are partly empty",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .explains_gain = explains_gain,
    EXPLAINS(&cause_low_occupancy, &cause_tail_wave, &cause_cache_bound, &cause_compute_bound,
             &cause_latency_bound),
    COUNTERS("warp_execution_efficiency", "dram__throughput.avg.pct_of_peak_sustained_elapsed"),
    .experiment = "launch,pack,warp-stride",
    .may_have = may_have,
    .fixed_by = VARY_LAUNCH,
    FIXES(&whole_warps, &blocks_to_threads),
};
