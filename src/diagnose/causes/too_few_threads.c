/* The grid leaves most SMs or most warp slots empty. */
#include "diagnose/causes/shared/shape.h"

/* Too few for any GPU: used where the SM count is not known. */
#define FEW_BLOCKS 4.0
/* How closely a count of pieces must fit the in-order pattern. */
#define PATTERN_TOLERANCE 0.02
/* About this share of an SM's warps hides memory latency. */
#define ENOUGH_OCCUPANCY 0.5
#define TYPICAL_SM_COUNT 40.0

static const struct fix full_grid = {
    .cuda = {"Spread the work over thousands of threads. If each launch has too little, merge "
             "independent launches or put them on several streams.",
             IN_HOST_FUNCTION,
             "// In the kernel: i = blockIdx.x * blockDim.x + threadIdx.x, and any loop\n"
             "// steps by blockDim.x * gridDim.x.\n"
             "kernel<<<(n + 255) / 256, 256>>>(n, x, y);"},
    .python =
        {"Spread the work over thousands of threads.", IN_PYTHON,
         "kernel[(n + 255) // 256, 256](x, y)  # CuPy: kernel(((n + 255) // 256,), (256,), args)"},
    .library = {"A library chose this launch from the problem's size: give it more in each call."},
    .python_library = {"The arrays are too small to fill the GPU. Use a larger batch, or join "
                       "several small operations into one."},
};

/* Whether the data came in the order of its addresses, as it does for a single block. */
static bool migrated_in_order(const struct paging *paging)
{
    double expected = paging->bytes / MIGRATION_BLOCK_BYTES * IN_ORDER_PIECES;
    return expected >= 2 * IN_ORDER_PIECES &&
           fabs(paging->pieces - expected) <= expected * PATTERN_TOLERANCE;
}

/* These give the share of the GPU that the kernel used, or NAN if they find nothing wrong. */

static double fill_by_grid(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double sms = real_of(kernel->device.sm_count), blocks = kernel->blocks;
    double resident = kernel->occupancy.theoretical * kernel->occupancy.waves;
    bool few_blocks = sms > 0 ? blocks <= sms * FEW_BLOCKS_SHARE : blocks <= FEW_BLOCKS;
    bool few_warps = kernel->occupancy.waves <= FEW_BLOCKS_SHARE && resident <= LOW_OCCUPANCY &&
                     !hides_latency(kernel) && !follows_pointers(kernel);
    bool idle_sms =
        blocks <= sms * (1 - IDLE_SHARE) && kernel->counters.sm_active <= 1 - IDLE_SHARE;
    if (!few_blocks && !few_warps && !idle_sms)
        return NAN;
    found->confidence = few_blocks ? CONFIDENCE_HIGH
                        : kernel->counters.dram_share >= 0 || resident <= LOW_OCCUPANCY / 2
                            ? CONFIDENCE_MEDIUM
                            : CONFIDENCE_LOW;
    add_sentence(on->arena, &found->evidence, "It is launched with %s block%s of %s thread%s%s.",
                 COUNT(blocks), PLURAL(blocks), COUNT(kernel->threads), PLURAL(kernel->threads),
                 few_blocks ? ", and a block runs on one SM" : "");
    if (resident > 0)
        add_sentence(on->arena, &found->evidence,
                     "The GPU has %s SMs, and holds %s such blocks at once.", COUNT(sms),
                     COUNT(blocks / kernel->occupancy.waves));
    else if (sms > 0)
        add_sentence(on->arena, &found->evidence, "The GPU has %s SMs.", COUNT(sms));
    double lanes = 1 - or_zero(kernel->occupancy.idle_lanes);
    return fmin(blocks / or_else(sms, TYPICAL_SM_COUNT), resident / ENOUGH_OCCUPANCY) * lanes;
}

static double fill_by_counters(const struct subject *on, struct finding *found)
{
    double active = on->kernel->counters.sm_active;
    if (!(active <= BUSY_SHARE))
        return NAN;
    found->confidence = CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->evidence, "The SMs have work for only %s of the kernel's time.",
                 SHARE(active));
    return active;
}

/* A summary has no launch shapes, but the way that managed data arrives gives a lone block away. */
static double fill_by_migration(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    double rate = rate_of(paging->bytes, on->kernel->total_ns);
    if (run->kernel_calls != 1 || !migrated_in_order(paging) || !(rate <= CRAWL_BYTES_PER_SECOND) ||
        paging->wait_ns >= run->kernel_ns * MAJOR_SHARE)
        return NAN;
    found->confidence = CONFIDENCE_MEDIUM;
    add_sentence(
        on->arena, &found->evidence,
        "It took %s over %s, which is %s, and page faults explain only about %s of that. "
        "The data migrated strictly in order (%s pieces), as when a single thread or block "
        "walks through it. The log does not show the launch shape.",
        TIME(on->kernel->total_ns), BYTES(paging->bytes), RATE(rate),
        SHARE(paging->wait_ns / run->kernel_ns), COUNT(paging->pieces));
    return 1 / or_else(real_of(on->kernel->device.sm_count), TYPICAL_SM_COUNT);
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
    bool inferred = isnan(fill) && !has_shape;
    if (inferred)
        fill = fill_by_migration(on, found);
    if (!(fill > 0))
        return false;
    add_sentence(on->arena, &found->headline, "%s %s too few threads to keep the GPU busy.",
                 kernel->short_name,
                 found->confidence == CONFIDENCE_LOW ? "may have"
                 : has_shape                         ? "has"
                                                     : "seems to have");
    add_shape_figures(on, found);
    set_fix(on, found, &full_grid);
    weigh_problem(on, found, time_when_full(kernel, fill));
    if (inferred)
        found->gain_remark = "The migration then remains, so prefetch as well.";
    if (!has_shape)
        found->expect = "It shows the grid and the block of each launch.";
    return true;
}

const struct cause cause_too_few_threads = {
    .name = "too-few-threads",
    .clause = "it has too few threads to fill the GPU",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_latency_bound, &cause_partial_warps, &cause_low_occupancy, &cause_tail_wave),
    COUNTERS("sm__cycles_elapsed.avg", "sm__cycles_active.avg",
             "smsp__issue_active.avg.pct_of_peak_sustained_elapsed"),
    .check = CHECK_TRACE,
    .expect = "After the fix it shows a wave of blocks or more.",
    .experiment = "launch",
    .fixed_by = VARY_LAUNCH,
    .needs_blocks = true,
    FIXES(&full_grid),
};
