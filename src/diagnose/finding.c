/* Building findings: their sentences, figures, gains and confirming commands. */
#include <stdio.h>

#include "base/text.h"
#include "diagnose/rules.h"

/* umprof reads counters from Turing on; nvprof reads them up to Volta. */
#define FIRST_COUNTED_CC 75
/* Smaller shares keep a decimal, so that an eighth reads 12.5%. */
#define FINE_SHARE 0.15
#define NVPROF_METRICS                                                          \
    "achieved_occupancy,sm_efficiency,issue_slot_utilization,dram_utilization," \
    "gld_efficiency,gst_efficiency,gld_transactions_per_request,"               \
    "shared_load_transactions_per_request"

const char *const cause_names[] = {
    "",
    [CAUSE_PAGE_FAULTS] = "page-faults",
    [CAUSE_THRASHING] = "thrashing",
    [CAUSE_HOST_MEMORY] = "host-memory",
    [CAUSE_COPY_DOMINATED] = "copy-dominated",
    [CAUSE_BANDWIDTH_BOUND] = "bandwidth-bound",
    [CAUSE_LAUNCH_OVERHEAD] = "launch-overhead",
    [CAUSE_STARTUP] = "startup",
    [CAUSE_TOO_FEW_THREADS] = "too-few-threads",
    [CAUSE_LOW_OCCUPANCY] = "low-occupancy",
    [CAUSE_PARTIAL_WARPS] = "partial-warps",
    [CAUSE_TAIL_WAVE] = "tail-wave",
    [CAUSE_REDUNDANT_WORK] = "redundant-work",
    [CAUSE_UNCOALESCED] = "uncoalesced",
    [CAUSE_BANK_CONFLICTS] = "bank-conflicts",
    [CAUSE_ATOMIC_CONTENTION] = "atomic-contention",
    [CAUSE_LAUNCH_FAILED] = "launch-failed",
    [CAUSE_NONE] = "none",
    [CAUSE_CANNOT_TELL] = "cannot-tell",
    NULL,
};

const char *const confidence_names[] = {"", "low", "medium", "high", NULL};

bool is_fault(enum cause cause)
{
    return cause != CAUSE_NONE && cause != CAUSE_CANNOT_TELL && cause != CAUSE_BANDWIDTH_BOUND;
}

bool is_movement(enum cause cause)
{
    return cause == CAUSE_PAGE_FAULTS || cause == CAUSE_THRASHING || cause == CAUSE_HOST_MEMORY ||
           cause == CAUSE_COPY_DOMINATED;
}

struct label format_share(double share)
{
    double percent = round(share * 100);
    if (!isfinite(percent) || share < FINE_SHARE || (percent == 100 && share < 1))
        return format_percent(share);
    struct label label;
    snprintf(label.text, sizeof label.text, "%.6g%%", percent);
    return label;
}

struct finding finding_blank(enum cause cause, const struct profile *run, struct arena *arena)
{
    struct finding found = {
        .cause = cause,
        .confidence = CONFIDENCE_LOW,
        .kernel_gain = {UNKNOWN, UNKNOWN},
        .total_gain = {UNKNOWN, UNKNOWN},
        .stake_ns = UNKNOWN,
    };
    *LIST_PUSH(arena, found.runs) = run;
    return found;
}

void add_sentence(struct arena *arena, const char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *sentence = arena_vprintf(arena, format, args);
    va_end(args);
    *text = *text ? arena_printf(arena, "%s %s", *text, sentence) : sentence;
}

void add_figure(struct arena *arena, struct finding *found, const char *name, double value)
{
    if (isfinite(value))
        *LIST_PUSH(arena, found->figures) = (struct figure){name, value};
}

double figure_of(const struct finding *found, const char *name)
{
    FOR_EACH (figure, found->figures) {
        if (text_equal(figure->name, name))
            return figure->value;
    }
    return NAN;
}

void set_fix(struct finding *found, enum fix fix, const char *advice)
{
    found->advice = advice;
    found->code = fixes[fix].code;
}

void set_kernel_gain(const struct subject *on, struct finding *found, double remaining)
{
    const struct kernel_facts *kernel = on->kernel;
    double now = kernel->total_ns, busy = on->run->busy_ns, own = now - kernel->paging.wait_ns;
    /* No launch gets shorter than its own latency. */
    double least = fmin(own, USUAL_LAUNCH_NS * or_else(kernel->calls, 1));
    double saved = own - fmax(own * remaining, least);
    if (!(now > 0)) {
        add_sentence(on->arena, &found->outlook,
                     "Up to %s for the kernel, if this is its only limit. The run has no times, so "
                     "the gain end to end is not known.",
                     RATIO(1 / remaining));
        return;
    }
    found->stake_ns = integer_of(saved);
    double end_to_end = share_of(busy, time_left(busy, saved / or_else(on->run->depth, 1)));
    if (kernel->timed_by_counters) {
        add_sentence(on->arena, &found->outlook,
                     "At best %s for the kernel and %s end to end, going by the counters' clock.",
                     RATIO(now / (now - saved)), RATIO(end_to_end));
        return;
    }
    found->kernel_gain = (struct gain){integer_of(now), integer_of(now - saved)};
    found->total_gain = (struct gain){integer_of(busy), integer_of(busy / end_to_end)};
    add_sentence(on->arena, &found->outlook,
                 "At best kernel time falls from %s to %s (%s), which is %s end to end.", TIME(now),
                 TIME(now - saved), RATIO(now / (now - saved)), RATIO(end_to_end));
}

void confirm_by_trace(const struct subject *on, struct finding *found, const char *expect)
{
    found->confirm = arena_printf(on->arena, "umprof trace %s", on->run->program);
    found->expect = expect;
}

void confirm_by_counters(const struct subject *on, struct finding *found, const char *expect)
{
    const struct device *device = &on->run->device;
    const char *program = on->run->program;
    found->expect = expect;
    if (real_of(device->cc_major) * 10 + real_of(device->cc_minor) < FIRST_COUNTED_CC)
        found->confirm = arena_printf(on->arena,
                                      "nvprof --log-file metrics.txt --metrics " NVPROF_METRICS
                                      " %s && umprof diagnose metrics.txt",
                                      program);
    else
        found->confirm = arena_printf(on->arena, "umprof trace --metrics diagnose %s", program);
}

double time_left(double now_ns, double saved_ns)
{
    return isnan(now_ns) ? NAN : fmax(now_ns - saved_ns, fmin(now_ns, USUAL_LAUNCH_NS));
}

double link_rate(const struct device *device)
{
    return or_else(device->link_bandwidth * REACHABLE_LINK_SHARE, USUAL_LINK_BYTES_PER_SECOND);
}

bool is_saturated(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    return counters->dram_share >= SATURATED_SHARE || counters->issue_share >= SATURATED_SHARE ||
           counters->l2_share >= SATURATED_SHARE;
}
