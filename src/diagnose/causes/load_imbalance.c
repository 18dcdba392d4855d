/* A few blocks or warps work while the rest of the GPU waits. */
#include "diagnose/causes/shared/shape.h"

/* The work is uneven if SMs are active for no more than this share of what the grid allows... */
#define FEW_SMS_ACTIVE 0.70
/* ...or a little more, while the busiest scheduler has this many times the mean work. */
#define SOME_SMS_IDLE 0.80
#define BUSIEST_RATIO 1.5
/* Healthy kernels keep 70 % or more of the warps that fit. With no more than this share, most warps
 * of a block end early. */
#define FEW_WARPS_LEFT 0.45
/* Rows of unlike lengths leave no more than this share of a warp's lanes at work. */
#define FEW_LANES_LEFT 0.45
/* Warps that spend this share of their time at barriers wait for a few others. */
#define LONG_BARRIERS 0.65
/* With fewer instructions for a warp, none has much work: they end as fast as the SM gets more. */
#define SHORT_WARP_INSTRUCTIONS 32
#define ONE_SM 1.25 /* with the start and the end of the others */

static const struct fix split_evenly = {
    .cuda = {"Cut the work of {kernel} into pieces of one size, not into rows or segments: give a "
             "long row a warp or several blocks, or let blocks take pieces from a queue.",
             IN_KERNEL},
    .library = {"The library divides the work as the data is shaped. Balance the input: sort or "
                "group rows by length, or handle the few long ones in a call of their own."},
};

static const struct fix spread_work = {
    .cuda = {"Nearly all the work of {kernel} is in one block. Give each row or item a block or a "
             "warp, or several if it is long, and launch no more blocks than have work.",
             IN_KERNEL},
};

/* The share of the warps that the grid could keep on an active SM that it does keep. A short kernel
 * has no time to fill the SMs. */
static double warps_left(const struct kernel_facts *kernel)
{
    double expected = kernel->occupancy.theoretical * fmin(1, kernel->occupancy.waves);
    double warps = kernel->blocks * ceil(kernel->threads / WARP_SIZE);
    return waits_for_blocks(kernel) ||
                   kernel->counters.instructions < warps * SHORT_WARP_INSTRUCTIONS ||
                   is_library_kernel(kernel) || isnan(kernel->occupancy.waves) ||
                   kernel->mean_ns < SHORT_KERNEL_NS
               ? NAN
               : share_of(kernel->counters.occupancy, expected);
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    if (!shape_matters(kernel) ||
        !(kernel->blocks > real_of(kernel->device.sm_count) * FEW_BLOCKS_SHARE))
        return false;
    double sms = active_share(kernel) / even_fill(kernel), warps = warps_left(kernel);
    double busiest =
        share_of(counters->most_scheduler_instructions, counters->mean_scheduler_instructions);
    double barriers = is_library_kernel(kernel) ? NAN : counters->stalls[STALL_BARRIER];
    bool idle_sms = sms <= FEW_SMS_ACTIVE || (sms <= SOME_SMS_IDLE && busiest >= BUSIEST_RATIO);
    bool idle_warps = warps / even_fill(kernel) <= FEW_WARPS_LEFT;
    if (!idle_sms && !idle_warps && !(barriers >= LONG_BARRIERS))
        return false;
    found->confidence = sms <= FEW_BLOCKS_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "A few %s of %s have most of the work, and the rest of the GPU waits for them.",
                 idle_sms ? "blocks" : "warps", kernel->short_name);
    if (idle_sms)
        add_sentence(on->arena, &found->evidence,
                     "It has %s blocks, but the average SM has work for only %s of its time.",
                     COUNT(kernel->blocks), SHARE(counters->sm_active));
    if (busiest >= BUSIEST_RATIO)
        add_sentence(on->arena, &found->evidence,
                     "The busiest scheduler executes %s the instructions of the average one.",
                     RATIO(busiest));
    if (idle_warps)
        add_sentence(on->arena, &found->evidence,
                     "An active SM has only %s of the warps that fit, as the others end early.",
                     SHARE(warps));
    if (!idle_sms && !idle_warps)
        add_sentence(on->arena, &found->evidence, "Most warps of a block wait at its barriers.");
    /* The counters cannot tell one long row from a grid in which only one block has any work. */
    bool is_alone = counters->sm_active * real_of(kernel->device.sm_count) < ONE_SM;
    if (is_alone) {
        found->confidence = CONFIDENCE_MEDIUM;
        add_sentence(on->arena, &found->evidence, "The other blocks may have no work at all.");
    }
    found->experiment = NULL;
    add_shape_figures(on, found);
    add_figure(on->arena, found, "sm_active_share", counters->sm_active);
    set_fix(on, found, is_alone && !is_library_kernel(kernel) ? &spread_work : &split_evenly);
    double used = fmin(1, sms) * fmin(1, warps) * (1 - or_zero(barriers));
    weigh_problem(on, found, fmax(used, time_for_work(kernel, ALL_WORK)));
    return true;
}

static bool may_have(const struct kernel_facts *kernel, const struct activity *changed)
{
    (void)changed;
    return !(kernel->counters.lanes > FEW_LANES_LEFT * (1 - or_zero(kernel->occupancy.idle_lanes)));
}

const struct cause cause_load_imbalance = {
    .name = "load-imbalance",
    .clause = "a few of its blocks or warps have most of the work",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_too_few_threads, &cause_divergence, &cause_low_occupancy, &cause_tail_wave,
             &cause_latency_bound),
    COUNTERS("sm__cycles_elapsed.avg", "sm__cycles_active.avg", "smsp__inst_executed.max",
             "smsp__inst_executed.avg", "achieved_occupancy"),
    .experiment = "warp-stride",
    .may_have = may_have,
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    FIXES(&split_evenly, &spread_work),
};
