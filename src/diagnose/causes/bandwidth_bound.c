/* Device memory runs near its peak. */
#include "diagnose/causes/shared/shape.h"

/* Streaming one word at a time levels off at this share of the memory's peak, or a little more. */
#define NEAR_LIMIT_SHARE 0.60

static const struct fix fuse = {
    .cuda = {"Only moving fewer bytes helps much: fuse kernels that pass over the "
             "same data, or use a narrower type.",
             IN_KERNEL,
             "float sum = x[i] + y[i];    // what one kernel would write\n"
             "y[i] = fmaxf(sum, 0.0f);    // and the next would read back"},
};

/* The least that a lone kernel must have moved: what came to the GPU, and what it sent back. */
static double implied_bytes(const struct run_facts *run)
{
    const struct transfer_facts *moved = &run->transfers;
    /* A system that migrates at launch moves all managed memory, used or not. */
    return run->kernel_calls == 1 && !run->unified.moved_at_launch
               ? moved->htod_bytes + or_zero(moved->dtoh_bytes)
               : NAN;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double peak = kernel->device.peak_bandwidth, share = kernel->counters.dram_share;
    double bytes = implied_bytes(on->run);
    bool measured = !isnan(share);
    if (!measured)
        share = share_of(rate_of(bytes, kernel->mean_ns), peak);
    if (!(share >= NEAR_LIMIT_SHARE) || (!measured && share > 1) || is_too_short(kernel))
        return false;
    found->confidence = measured && share >= SATURATED_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline, "%s %s device memory, so more blocks cannot help.",
                 kernel->short_name,
                 share >= SATURATED_SHARE ? "already saturates" : "is near the limit of");
    if (!measured)
        add_sentence(
            on->arena, &found->evidence,
            "If it reads what was sent to the GPU and writes what came back, it moves %s in %s.",
            BYTES(bytes), TIME(kernel->mean_ns));
    if (peak > 0)
        add_sentence(on->arena, &found->evidence, "%s %s, %s of the memory's peak of %s.",
                     measured ? "It moves" : "That is", RATE(share * peak), SHARE(share),
                     RATE(peak));
    else
        add_sentence(on->arena, &found->evidence, "It uses %s of the memory's peak.", SHARE(share));
    add_figure(on->arena, found, "share_of_peak", share);
    set_fix(on, found, &fuse);
    double remaining = fmin(1, share / REACHABLE_MEMORY_SHARE);
    set_kernel_gain(on, found, GAIN_ESTIMATE, remaining);
    found->gain_remark =
        "That is for tuning alone. Beyond it, the time falls in step with the bytes.";
    found->clause =
        arena_printf(on->arena, "it %s device memory, at %s of the peak",
                     share >= SATURATED_SHARE ? "saturates" : "is near the limit of", SHARE(share));
    return true;
}

const struct cause cause_bandwidth_bound = {
    .name = "bandwidth-bound",
    .clause = "it is limited by device memory",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .kind = KIND_LIMIT,
    COUNTERS("dram__throughput.avg.pct_of_peak_sustained_elapsed", "dram_read_throughput",
             "dram_write_throughput"),
    .check = CHECK_COUNTERS,
    .expect = "It shows dram_read_throughput and dram_write_throughput.",
    FIXES(&fuse),
};
