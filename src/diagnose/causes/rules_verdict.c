/* What to say when no cause explains the time: that nothing is wrong, or what is missing. */
#include "diagnose/rules.h"

/* Whether the counters were enough to rule the causes out. */
static bool was_examined(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    return counters->dram_share >= 0 && counters->occupancy >= 0 &&
           (counters->load_efficiency > 0 || counters->load_sectors >= 0);
}

static void describe_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!(kernel->total_ns > 0) || kernel->timed_by_counters)
        return;
    add_sentence(
        on->arena, &found->evidence, "%s took %s%s, %s of the GPU's working time.",
        kernel->short_name, TIME(kernel->total_ns),
        kernel->calls > 1 ? arena_printf(on->arena, " in %s launches", COUNT(kernel->calls)) : "",
        SHARE(fmin(1, kernel->total_ns / on->run->busy_ns)));
    add_figure(on->arena, found, "kernel_ns", kernel->total_ns);
}

static void describe_ruled_out(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct kernel_facts *kernel = on->kernel;
    const char **evidence = &found->evidence;
    double waited = share_of(run->unified.paging.wait_ns, run->kernel_ns);
    if (waited > 0)
        add_sentence(on->arena, evidence, "Page faults explain only about %s of the kernel time.",
                     SHARE(waited));
    else if (run->unified.used && isnan(run->unified.paging.fault_ns) &&
             !run->unified.moved_at_launch)
        add_sentence(on->arena, evidence,
                     "The program uses managed memory, but the time of its GPU page faults was not "
                     "recorded, so they are not ruled out.");
    if (run->transfers.exposed_ns >= run->busy_ns * NOTABLE_SHARE)
        add_sentence(on->arena, evidence, "Transfers outside the kernels took %s.",
                     TIME(run->transfers.exposed_ns));
    double pace =
        rate_of(sum_known(run->transfers.htod_bytes, run->unified.paging.bytes), kernel->total_ns);
    if (run->kernel_calls == 1 && isnan(kernel->blocks) && pace > 0 &&
        pace <= CRAWL_BYTES_PER_SECOND)
        add_sentence(on->arena, evidence,
                     "It gets through its input at only %s, which means few threads or much work "
                     "for each byte.",
                     RATE(pace));
    if (kernel->occupancy.waves >= 1)
        add_sentence(on->arena, evidence, "Its grid fills the GPU (%s waves).",
                     NUMBER(kernel->occupancy.waves));
    if (sum_known(kernel->counters.load_conflicts, kernel->counters.store_conflicts) == 0 &&
        !was_examined(kernel))
        add_sentence(on->arena, evidence, "It has no bank conflicts.");
    if (kernel->counters.load_efficiency > POOR_EFFICIENCY && !was_examined(kernel))
        add_sentence(on->arena, evidence, "Its loads use %s of the bytes that they move.",
                     SHARE(kernel->counters.load_efficiency));
    if (kernel->counters.occupancy >= 0)
        add_sentence(on->arena, evidence, "Achieved occupancy is %s.",
                     SHARE(kernel->counters.occupancy));
    add_utilization(on, found);
}

static void find_nothing_wrong(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const char *name = kernel->short_name;
    found->cause = CAUSE_NONE;
    found->confidence = CONFIDENCE_MEDIUM;
    found->advice = "Nothing to mend in the launch or in how the data moves.";
    if (kernel->mean_ns < SHORT_KERNEL_NS)
        add_sentence(
            on->arena, &found->headline,
            "Nothing stands out: at under %s, %s is too short for its launch shape to matter.",
            TIME(SHORT_KERNEL_NS), name);
    else if (kernel->counters.issue_share >= SATURATED_SHARE)
        add_sentence(
            on->arena, &found->headline,
            "Nothing is wrong: %s keeps the SMs busy, so only fewer instructions make it faster.",
            name);
    else if (kernel->counters.l2_share >= SATURATED_SHARE)
        add_sentence(on->arena, &found->headline,
                     "Nothing is wrong: %s runs at the speed of the L2 cache.", name);
    else
        add_sentence(on->arena, &found->headline,
                     "None of the causes that umprof knows holds %s back.", name);
    if (is_saturated(kernel))
        found->confidence = CONFIDENCE_HIGH;
}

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
    confirm_by_trace(on, found, "It shows kernels, transfers and page faults together.");
}

static void ask_for_counters(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    bool has_shape = kernel->blocks > 0;
    const char *lacks = !(kernel->total_ns > 0) ? "its time and more counters"
                        : kernel->counters.any  ? "more counters"
                        : has_shape             ? "hardware counters"
                                                : "its launch shape and hardware counters";
    add_sentence(on->arena, &found->headline, "What limits %s cannot be told without %s.",
                 kernel->short_name, lacks);
    found->advice = "Get the evidence before changing any code.";
    confirm_by_counters(on, found, "It measures occupancy, memory traffic and access patterns.");
    if (!has_shape && on->run->unified.used && !kernel->counters.any && kernel->total_ns > 0)
        confirm_by_trace(on, found,
                         "It shows each kernel's launch shape and page faults. If that "
                         "does not settle it, add --metrics diagnose.");
}

bool rule_verdict(const struct subject *on, struct finding *found)
{
    struct subject top = {on->run, on->run->kernels.items, on->arena};
    found->cause = CAUSE_CANNOT_TELL;
    found->confidence = CONFIDENCE_LOW;
    if (!top.kernel) {
        ask_for_kernels(on, found);
        return true;
    }
    found->kernel = top.kernel->name;
    describe_kernel(&top, found);
    describe_ruled_out(&top, found);
    if (!found->evidence)
        found->evidence = "The counters that the run holds point to no cause.";
    if (was_examined(top.kernel) || top.kernel->mean_ns < SHORT_KERNEL_NS)
        find_nothing_wrong(&top, found);
    else
        ask_for_counters(&top, found);
    return true;
}
