/* Rules on launch shapes that leave the GPU idle. */
#include <string.h>

#include "diagnose/rules.h"

/* With so few blocks on an SM, a short last wave leaves whole SMs empty. With more, the last blocks
 * have an SM to themselves and run faster, which may make up for it. */
#define FEW_BLOCKS_PER_SM 2
/* About this share of an SM's warps hides memory latency. */
#define ENOUGH_OCCUPANCY 0.5
#define TYPICAL_SM_COUNT 40.0

/* Libraries trade occupancy for registers on purpose, and their callers cannot change the shape. */
static bool is_library_kernel(const struct kernel_facts *kernel)
{
    static const char *const marks[] = {"cutlass",  "cublas",   "cudnn", "nccl",     "xmma",
                                        "nvjet",    "flash",    "fmha",  "volta_",   "turing_",
                                        "ampere_",  "maxwell_", "cub::", "thrust::", "at::native",
                                        "cusparse", "cufft"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(kernel->name, marks[i]))
            return true;
    }
    return false;
}

static bool shape_matters(const struct kernel_facts *kernel)
{
    return !(kernel->mean_ns < SHORT_KERNEL_NS) && !is_saturated(kernel);
}

static void add_shape_figures(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    add_figure(on->arena, found, "blocks", kernel->blocks);
    add_figure(on->arena, found, "threads", kernel->threads);
    add_figure(on->arena, found, "waves", kernel->occupancy.waves);
    add_figure(on->arena, found, "theoretical_occupancy", kernel->occupancy.theoretical);
    add_figure(on->arena, found, "achieved_occupancy", kernel->counters.occupancy);
}

void add_utilization(const struct subject *on, struct finding *found)
{
    const struct counter_facts *counters = &on->kernel->counters;
    if (counters->dram_share >= 0 && counters->issue_share >= 0)
        add_sentence(on->arena, &found->evidence,
                     "Device memory runs at %s of its peak and instruction issue at %s.",
                     SHARE(counters->dram_share), SHARE(counters->issue_share));
}

/* These give the share of the GPU that the kernel used, or NAN if they find nothing wrong. */

static double fill_by_grid(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double sms = real_of(kernel->device.sm_count), blocks = kernel->blocks;
    double resident = kernel->occupancy.theoretical * kernel->occupancy.waves;
    bool few_blocks = sms > 0 ? blocks <= sms * FEW_BLOCKS_SHARE : blocks <= FEW_BLOCKS;
    bool few_warps = kernel->occupancy.waves <= FEW_BLOCKS_SHARE && resident <= LOW_OCCUPANCY &&
                     !(kernel->counters.issue_share >= LATENCY_HIDDEN_ISSUE);
    if (!few_blocks && !few_warps)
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

bool rule_too_few_threads(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!shape_matters(kernel) || on->run->depth >= CONCURRENT_DEPTH ||
        strstr(kernel->name, "nccl"))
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
    add_utilization(on, found);
    add_shape_figures(on, found);
    if (is_library_kernel(kernel))
        found->advice =
            "A library chose this launch from the problem's size: give it more in each call.";
    else
        set_fix(found, FIX_FULL_GRID, "Spread the work over thousands of threads.");
    set_kernel_gain(on, found, fmax(fill, or_zero(kernel->counters.dram_share)));
    if (inferred)
        found->outlook =
            arena_printf(on->arena,
                         "Most of the kernel's %s, which is most of the run. The migration then "
                         "remains: prefetch as well.",
                         TIME(kernel->total_ns));
    confirm_by_trace(on, found,
                     has_shape ? "After the fix it shows a wave of blocks or more."
                               : "It shows the grid and the block of each launch.");
    return true;
}

/* The share of a kernel's time that remains if it can use `used` of what it leaves idle. */
static double bounded_by_memory(const struct kernel_facts *kernel, double used)
{
    return fmax(used, or_zero(kernel->counters.dram_share) / REACHABLE_MEMORY_SHARE);
}

bool rule_partial_warps(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double idle = kernel->occupancy.idle_lanes, warps = ceil(kernel->threads / WARP_SIZE);
    /* Idle lanes waste issue slots, so only saturated memory makes them harmless. */
    if (!(idle >= IDLE_SHARE) || kernel->mean_ns < SHORT_KERNEL_NS ||
        kernel->counters.dram_share >= SATURATED_SHARE || is_library_kernel(kernel))
        return false;
    found->confidence =
        kernel->counters.dram_share >= 0 || idle >= 0.5 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "The block size of %s leaves %s of its warps' lanes idle.", kernel->short_name,
                 SHARE(idle));
    add_sentence(on->arena, &found->evidence,
                 "A block of %s thread%s takes %s whole warp%s of 32, so %s lanes have no thread.",
                 COUNT(kernel->threads), PLURAL(kernel->threads), COUNT(warps), PLURAL(warps),
                 COUNT(warps * WARP_SIZE - kernel->threads));
    add_utilization(on, found);
    add_shape_figures(on, found);
    add_figure(on->arena, found, "idle_lanes", idle);
    set_fix(found, FIX_WHOLE_WARPS, "Make the block a multiple of 32 threads.");
    set_kernel_gain(on, found, bounded_by_memory(kernel, 1 - idle));
    confirm_by_counters(on, found, "After the fix warp_execution_efficiency is near 100%.");
    return true;
}

static void explain_occupancy(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct activity *row = &kernel->row;
    double resident = real_of(kernel->occupancy.blocks_per_sm);
    const char *limit = "an SM holds no more blocks, however small";
    set_fix(found, FIX_WHOLE_WARPS, "Use larger blocks.");
    if (kernel->occupancy.limit == LIMIT_REGISTERS) {
        limit = arena_printf(on->arena, "each thread takes %s registers",
                             COUNT(real_of(row->registers)));
        set_fix(found, FIX_LAUNCH_BOUNDS, "Cap the registers, and check that they do not spill.");
    } else if (kernel->occupancy.limit == LIMIT_SHARED) {
        limit = arena_printf(on->arena, "each block takes %s of shared memory",
                             BYTES(real_of(add_known(row->static_shared, row->dynamic_shared))));
        set_fix(found, FIX_BLOCK_BY_OCCUPANCY,
                "Use less shared memory in a block, or share it among more threads.");
    }
    add_sentence(on->arena, &found->evidence,
                 "An SM holds %s block%s of %s threads, %s of the warps that it could, because %s.",
                 COUNT(resident), PLURAL(resident), COUNT(kernel->threads),
                 SHARE(kernel->occupancy.theoretical), limit);
}

bool rule_low_occupancy(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double theoretical = kernel->occupancy.theoretical;
    double occupancy = or_else(theoretical, counters->occupancy);
    if (!(occupancy > 0 && occupancy <= LOW_OCCUPANCY) || !shape_matters(kernel) ||
        is_library_kernel(kernel) || kernel->occupancy.waves <= FEW_BLOCKS_SHARE ||
        counters->issue_share >= LATENCY_HIDDEN_ISSUE)
        return false;
    bool idle_measured = counters->dram_share >= 0 && counters->issue_share >= 0;
    found->confidence = idle_measured && theoretical > 0                  ? CONFIDENCE_HIGH
                        : idle_measured || occupancy <= LOW_OCCUPANCY / 2 ? CONFIDENCE_MEDIUM
                                                                          : CONFIDENCE_LOW;
    add_sentence(on->arena, &found->headline,
                 "%s %s too few warps on each SM to hide the latency of memory.",
                 kernel->short_name, found->confidence == CONFIDENCE_LOW ? "may keep" : "keeps");
    if (theoretical > 0)
        explain_occupancy(on, found);
    else
        set_fix(found, FIX_BLOCK_BY_OCCUPANCY,
                "Launch more or larger blocks, or cut the registers and shared memory of each.");
    if (counters->occupancy >= 0)
        add_sentence(on->arena, &found->evidence, "Achieved occupancy is %s.",
                     SHARE(counters->occupancy));
    add_utilization(on, found);
    if (!idle_measured)
        add_sentence(on->arena, &found->evidence,
                     "A kernel with many independent loads in each thread does well even so.");
    add_shape_figures(on, found);
    set_kernel_gain(on, found,
                    fmax(bounded_by_memory(kernel, occupancy), or_zero(counters->issue_share)));
    confirm_by_counters(on, found,
                        "It shows achieved_occupancy, and how busy memory and the SMs are.");
    return true;
}

bool rule_tail_wave(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double waves = kernel->occupancy.waves, used = waves / ceil(waves);
    if (!(waves > 1 && used <= 1 - IDLE_SHARE) || !shape_matters(kernel) ||
        is_library_kernel(kernel) || on->run->depth >= CONCURRENT_DEPTH)
        return false;
    double measured =
        counters->sm_active * fmin(1, counters->occupancy / kernel->occupancy.theoretical);
    if (measured > 1 - IDLE_SHARE)
        return false;
    found->confidence = counters->sm_active <= 1 - IDLE_SHARE ? CONFIDENCE_HIGH
                        : measured > 0 || kernel->occupancy.blocks_per_sm <= FEW_BLOCKS_PER_SM
                            ? CONFIDENCE_MEDIUM
                            : CONFIDENCE_LOW;
    double wave = round(kernel->blocks / waves), rest = kernel->blocks - wave * floor(waves);
    add_sentence(
        on->arena, &found->headline,
        "The grid of %s ends in a short wave of blocks, during which most of the GPU is idle.",
        kernel->short_name);
    add_sentence(on->arena, &found->evidence,
                 "The GPU holds %s of its blocks at once, so %s blocks take %s waves, and the last "
                 "has only %s.",
                 COUNT(wave), COUNT(kernel->blocks), COUNT(ceil(waves)), COUNT(rest));
    if (counters->sm_active >= 0)
        add_sentence(on->arena, &found->evidence, "The SMs have work for %s of the kernel's time.",
                     SHARE(counters->sm_active));
    add_shape_figures(on, found);
    set_fix(found, FIX_WHOLE_WAVES,
            "Launch a whole number of waves, or so many that the last is a small part.");
    set_kernel_gain(on, found, bounded_by_memory(kernel, fmax(used, measured)));
    confirm_by_trace(on, found, "After the fix it shows a whole number of waves.");
    return true;
}
