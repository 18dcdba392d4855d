/* Device memory runs near its peak. */
#include <string.h>

#include "diagnose/causes/shared/family.h"
#include "diagnose/causes/shared/limits.h"

static const struct fix fuse = {
    .cuda = {"Let {kernel} move fewer bytes: fuse it with kernels that pass over the same "
             "data, where no thread needs another's result, or use a narrower type.",
             IN_KERNEL},
    .library = {"Only moving fewer bytes helps much: use a narrower type, or replace several calls "
                "on the same data by one."},
    .python_library = {"Move fewer bytes: fuse the operations, or use a narrower type."},
};

/* The least that each launch of a lone kernel must have moved: what came to the GPU for it, and
 * what it sent back. Data that was copied once serves all launches. */
static double implied_bytes(const struct subject *on)
{
    const struct transfer_facts *moved = &on->run->transfers;
    double calls = on->kernel->calls;
    /* A system that migrates at launch moves all managed memory, used or not. */
    if (on->run->unified.moved_at_launch ||
        !(on->kernel->total_ns >= on->run->kernel_ns * (1 - NOTABLE_SHARE)))
        return NAN;
    return (moved->htod_bytes + or_zero(moved->dtoh_bytes)) /
           (moved->calls >= calls && !(moved->migration_ns > 0) ? calls : 1);
}

static bool is_at_limit(const struct kernel_facts *kernel)
{
    struct limit limit = limit_of(kernel);
    return kernel->counters.dram_share >= SATURATED_SHARE ||
           (limit.unit == UNIT_DRAM && limit.share >= NEAR_LIMIT_SHARE);
}

static bool test_run(const struct subject *on, struct finding *found)
{
    struct family family = family_of(on, passes_over_memory);
    if (!family.longest.kernel)
        return false;
    add_sentence(on->arena, &found->headline, "Passes over device memory %s: %s.",
                 family_share(&family), family_words(&family));
    set_fix(&family.longest, found, &fuse);
    found->experiment = NULL;
    weigh_family(&family, found, family.kinds & 1U << FAMILY_ELEMENTWISE);
    if (family.longest.kernel->counters.dram_share >= SATURATED_SHARE)
        found->confidence = CONFIDENCE_HIGH;
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double peak = kernel->device.peak_bandwidth, share = kernel->counters.dram_share;
    double bytes = implied_bytes(on);
    bool measured = !isnan(share);
    if (!measured)
        share = share_of(rate_of(bytes, kernel->mean_ns), peak);
    bool at_limit = measured ? is_at_limit(kernel) : share >= NEAR_LIMIT_SHARE && share <= 1;
    if (!at_limit || !is_judged(kernel) || is_in_major_family(on, passes_over_memory))
        return false;
    found->clause = arena_printf(on->arena, "it %s device memory, at %s of the peak",
                                 is_near_peak(share) ? "saturates" : "is held up by", SHARE(share));
    add_sentence(on->arena, &found->headline, "%s %s.", kernel->short_name,
                 found->clause + strlen("it "));
    if (!measured)
        add_sentence(
            on->arena, &found->evidence,
            "If it reads what was sent to the GPU and writes what came back, it moves %s in %s.",
            BYTES(bytes), TIME(kernel->mean_ns));
    if (!(peak > 0))
        add_sentence(on->arena, &found->evidence, "Device memory is at %s of its peak.",
                     SHARE(share));
    else
        add_sentence(on->arena, &found->evidence, "%s %s, %s of the memory's peak of %s.",
                     measured ? "It moves" : "That is", RATE(share * peak), SHARE(share),
                     RATE(peak));
    if (is_near_peak(share))
        add_sentence(
            on->arena, &found->evidence,
            "Only an algorithm that moves fewer bytes, as by fusing launches, can be faster.");
    found->stake_ns = integer_of(kernel->total_ns * kernel->in_span *
                                 fmax(0, 1 - share / REACHABLE_MEMORY_SHARE));
    add_figure(on->arena, found, "share_of_peak", share);
    set_fix(on, found, &fuse);
    found->experiment = NULL;
    weigh_limit(on, found, (struct limit){UNIT_DRAM, share}, measured);
    double span_ns = on->run->time->repeats ? on->run->span_ns : on->run->work_ns,
           saved_ns = kernel->total_ns * kernel->in_span * (1 - share / USUAL_SHARE);
    if (is_near_peak(share) || span_ns < (span_ns - saved_ns) * WORTHWHILE_RATIO)
        found->worth = WORTH_NOTHING;
    add_sentence(on->arena, &found->gain_remark,
                 "With the same bytes, the kernel can gain at most %s.", ROUGH(1 / share));
    return true;
}

const struct cause cause_bandwidth_bound = {
    .name = "bandwidth-bound",
    .clause = "it is limited by device memory",
    .scope = SCOPE_KERNEL,
    .test_run = test_run,
    .test_kernel = test_kernel,
    .kind = KIND_LIMIT,
    COUNTERS(OF_PEAK("dram__throughput"), "dram_read_throughput", "dram_write_throughput"),
    .experiment = "coarsen",
    FIXES(&fuse),
};
