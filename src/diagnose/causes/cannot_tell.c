/* The evidence is missing: says which, and how to get it. */
#include "diagnose/causes/shared/ruled_out.h"

static void ask_for_kernels(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    double moved = sum_known(run->unified.htod_bytes, run->unified.dtoh_bytes);
    found->headline = run->lists_kernels
                          ? "No kernel ran, so there is nothing to diagnose."
                          : "The run has no kernel times, so nothing can be weighed.";
    if (moved > 0)
        add_sentence(
            on->arena, &found->evidence,
            "%s of managed memory migrated, but whether a kernel waited for it is not shown.",
            BYTES(moved));
    else if (run->transfers.total_ns > 0)
        add_sentence(on->arena, &found->evidence, "Transfers took %s.",
                     TIME(run->transfers.total_ns));
    else
        add_sentence(on->arena, &found->evidence,
                     "It holds no timed kernel, transfer or page fault.");
    found->advice = "Record the whole program.";
    set_check(found, CHECK_TRACE, "It shows kernels, transfers and page faults together.");
}

static void ask_for_counters(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    bool has_shape = kernel->blocks > 0;
    const char *lacks = !(kernel->total_ns > 0) ? "its time and more counters"
                        : kernel->counters.any  ? "more counters"
                        : has_shape             ? "hardware counters"
                                                : "its launch shape and hardware counters";
    add_sentence(on->arena, &found->headline, "What limits %s is not known without %s.",
                 kernel->short_name, lacks);
    found->advice = "Get the evidence before changing any code.";
    set_check(found, CHECK_COUNTERS, "It measures occupancy, memory traffic and access patterns.");
    if (!has_shape && on->run->unified.used && !kernel->counters.any && kernel->total_ns > 0)
        set_check(found, CHECK_TRACE,
                  "It shows each kernel's launch shape and page faults. If that "
                  "does not settle it, add --metrics diagnose.");
}

static bool test_run(const struct subject *on, struct finding *found)
{
    struct subject top = {on->run, on->run->kernels.items, on->arena};
    if (!top.kernel) {
        ask_for_kernels(on, found);
        return true;
    }
    describe_examination(&top, found);
    ask_for_counters(&top, found);
    return true;
}

const struct cause cause_cannot_tell = {
    .name = "cannot-tell",
    .clause = "its limit is not known without hardware counters",
    .kind = KIND_VERDICT,
    .test_run = test_run,
};
