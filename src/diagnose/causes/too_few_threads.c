/* The grid leaves most SMs or most warp slots empty. */
#include "diagnose/causes/shared/shape.h"

/* Too few for any GPU: used where the SM count is not known. */
#define FEW_BLOCKS 4.0
/* One warp for each scheduler of an SM. */
#define SMALLER_BLOCK 128.0

#define FOR_LIBRARIES                                                                           \
    .library =                                                                                  \
        {"A library chose this launch from the problem's size: give it more in each call."},    \
    .python_library = {"The arrays are too small to fill the GPU. Use a larger batch, or join " \
                       "several small operations into one."}

static const struct fix full_grid = {
    .cuda = {"Spread the work of {kernel} over many blocks, if no element needs another's result: "
             "index by blockIdx.x * blockDim.x + threadIdx.x in place of its outer loop, and "
             "compute the grid from the size of the data. Let threads past the end do "
             "nothing. " FOR_DEPENDENT_ROUNDS},
    FOR_LIBRARIES,
};

static const struct fix partial_results = {
    .cuda =
        {"The threads of {kernel} work together in shared memory, which reaches only one block. "
         "Give each of many blocks a part of the data. Wherever they need each other's results, "
         "end the kernel, and combine those in the next. Keep this version for small data. "
         "For a plain total or running sum, call cub::DeviceReduce or cub::DeviceScan instead."},
    FOR_LIBRARIES,
};

static const struct fix larger_blocks = {
    .cuda = {"Give each block of {kernel} 32 threads or a multiple of that." KEEP_THE_WORK},
    FOR_LIBRARIES,
};

static const struct fix finer_work = {
    .cuda =
        {"Give {kernel} more threads: where one thread loops over a row or a range, let a warp or "
         "a block share that loop. If there is no more work to share, merge independent launches."},
    FOR_LIBRARIES,
};

/* These give the share of the GPU that the kernel used, or 0 if that is not known. NAN if they find
 * nothing wrong. */

static double fill_by_grid(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double sms = real_of(kernel->device.sm_count), blocks = kernel->blocks;
    double resident = kernel->occupancy.theoretical * kernel->occupancy.waves;
    bool few_blocks = sms > 0 ? blocks <= sms * FEW_BLOCKS_SHARE : blocks <= FEW_BLOCKS;
    bool few_warps = kernel->occupancy.waves <= FEW_BLOCKS_SHARE && resident <= LOW_OCCUPANCY &&
                     !hides_latency(kernel) && !follows_pointers(kernel);
    bool idle_sms = blocks <= sms * (1 - IDLE_SHARE) && active_share(kernel) <= 1 - IDLE_SHARE;
    if (!few_blocks && !few_warps && !idle_sms)
        return NAN;
    found->confidence = few_blocks ? CONFIDENCE_HIGH
                        : kernel->counters.dram_share >= 0 || resident <= LOW_OCCUPANCY / 2
                            ? CONFIDENCE_MEDIUM
                            : CONFIDENCE_LOW;
    add_sentence(on->arena, &found->evidence, "It is launched with %s block%s of %s thread%s%s.",
                 COUNT(blocks), PLURAL(blocks), COUNT(kernel->threads), PLURAL(kernel->threads),
                 few_blocks ? ", and a block runs on one SM" : "");
    if (kernel->threads < WARP_SIZE)
        add_sentence(on->arena, &found->evidence, "A block does not even fill one warp of 32.");
    if (resident > 0 && sms > 0)
        add_sentence(on->arena, &found->evidence,
                     "The GPU has %s SMs, and holds %s such blocks at once.", COUNT(sms),
                     COUNT(blocks / kernel->occupancy.waves));
    else if (sms > 0)
        add_sentence(on->arena, &found->evidence, "The GPU has %s SMs.", COUNT(sms));
    double lanes = 1 - or_zero(kernel->occupancy.idle_lanes);
    return or_zero(fmin(blocks / sms, resident / ENOUGH_OCCUPANCY) * lanes);
}

static double fill_by_counters(const struct subject *on, struct finding *found)
{
    double active = active_share(on->kernel);
    if (!(active <= BUSY_SHARE))
        return NAN;
    found->confidence = CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->evidence, "The SMs have work for only %s of the kernel's time.",
                 SHARE(active));
    return active;
}

/* The share of the kernel's time that remains when the grid fills the GPU. */
static double time_when_full(const struct kernel_facts *kernel, double fill)
{
    double lanes = 1 - or_zero(kernel->occupancy.idle_lanes);
    double work = time_for_work(kernel, (struct work_left){1, lanes, lanes, lanes});
    /* With all units known, only the number of warps that fit limits the gain further. */
    bool whole = kernel->counters.dram_share >= 0 && busiest_pipe(kernel).share >= 0;
    return fmax(work, whole ? fill * ENOUGH_OCCUPANCY : fill);
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!shape_matters(kernel) || on->run->depth >= CONCURRENT_DEPTH)
        return false;
    bool has_shape = kernel->blocks > 0;
    double fill = has_shape ? fill_by_grid(on, found) : fill_by_counters(on, found);
    if (isnan(fill))
        return false;
    add_sentence(on->arena, &found->headline, "%s %s too few threads to keep the GPU busy.",
                 kernel->short_name,
                 found->confidence == CONFIDENCE_LOW ? "may have"
                 : has_shape                         ? "has"
                                                     : "seems to have");
    add_shape_figures(on, found);
    found->experiment = "launch";
    bool shares_memory = kernel->row.static_shared > 0 || kernel->row.dynamic_shared > 0;
    set_fix(on, found,
            !(kernel->blocks > 1)         ? (shares_memory ? &partial_results : &full_grid)
            : kernel->threads < WARP_SIZE ? &larger_blocks
                                          : &finer_work);
    if (!(kernel->blocks > 1) && !is_library_kernel(kernel) && kernel->calls >= MANY_CALLS)
        add_sentence(on->arena, &found->advice,
                     "Or, if its %s launches are independent, make each a block of one launch.",
                     COUNT(kernel->calls));
    if (kernel->blocks > 1 &&
        kernel->blocks <= real_of(kernel->device.sm_count) * FEW_BLOCKS_SHARE &&
        kernel->threads > SMALLER_BLOCK && !kernel->others.any_tried && !is_library_kernel(kernel))
        add_sentence(on->arena, &found->advice,
                     "If its code allows blocks of %s, the same threads reach %s SMs.",
                     COUNT(SMALLER_BLOCK),
                     COUNT(fmin(real_of(kernel->device.sm_count),
                                ceil(kernel->blocks * kernel->threads / SMALLER_BLOCK))));
    weigh_problem(on, found, fill > 0 ? time_when_full(kernel, fill) : NAN);
    if (kernel->blocks > 1 && !kernel->is_median) {
        found->gain_kind = GAIN_UNKNOWN;
        found->kernel_gain.best_ns = UNKNOWN;
        found->total_gain = gain_of(NAN, NAN);
        found->gain_remark = "No estimate: it depends on how finely the work can be split.";
    }
    return true;
}

static bool explains_gain(const struct kernel_facts *kernel)
{
    const struct point *best = kernel->others.best;
    return kernel->occupancy.waves < 1 && !kernel->others.after_cliff &&
           point_all_threads(best) > kernel->blocks * kernel->threads;
}

static bool may_have(const struct kernel_facts *kernel, const struct activity *changed)
{
    (void)changed;
    return kernel->occupancy.waves <= FEW_BLOCKS_SHARE && !(kernel->row.local_bytes > 0);
}

const struct cause cause_too_few_threads = {
    .name = "too-few-threads",
    .clause = "it has too few threads to fill the GPU",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .explains_gain = explains_gain,
    EXPLAINS(&cause_latency_bound, &cause_partial_warps, &cause_divergence, &cause_low_occupancy,
             &cause_tail_wave),
    COUNTERS("sm__cycles_elapsed.avg", "sm__cycles_active.avg",
             "smsp__issue_active.avg.pct_of_peak_sustained_elapsed"),
    .experiment = "launch,registers,grid-stride,warp-stride",
    .may_have = may_have,
    .fixed_by = VARY_LAUNCH,
    .needs_blocks = true,
    FIXES(&finer_work, &larger_blocks, &full_grid, &partial_results),
};
