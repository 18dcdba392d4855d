/* The table of rules, and the ranking of what they find in one run. */
#include "diagnose/rules.h"

#include "base/text.h"

#define BIT(cause) (1u << CAUSE_##cause)
#define SHAPE (BIT(TOO_FEW_THREADS) | BIT(PARTIAL_WARPS) | BIT(LOW_OCCUPANCY) | BIT(TAIL_WAVE))

struct rule_row {
    rule *apply;
    enum cause cause;
    unsigned explains; /* later causes that are only symptoms of this one */
};

static const struct rule_row run_rules[] = {
    {rule_launch_failed, CAUSE_LAUNCH_FAILED, 0},
    {rule_thrashing, CAUSE_THRASHING, BIT(PAGE_FAULTS) | BIT(HOST_MEMORY)},
    {rule_host_memory, CAUSE_HOST_MEMORY, BIT(PAGE_FAULTS)},
    {rule_page_faults, CAUSE_PAGE_FAULTS, 0},
    {rule_copy_dominated, CAUSE_COPY_DOMINATED, 0},
    {rule_launch_overhead, CAUSE_LAUNCH_OVERHEAD, 0},
    {rule_startup, CAUSE_STARTUP, 0},
};

static const struct rule_row kernel_rules[] = {
    {rule_host_counters, CAUSE_HOST_MEMORY, SHAPE & ~BIT(TOO_FEW_THREADS)},
    {rule_atomic_contention, CAUSE_ATOMIC_CONTENTION, SHAPE | BIT(UNCOALESCED)},
    {rule_too_few_threads, CAUSE_TOO_FEW_THREADS, SHAPE},
    {rule_bank_conflicts, CAUSE_BANK_CONFLICTS, BIT(TAIL_WAVE)},
    {rule_uncoalesced, CAUSE_UNCOALESCED, BIT(BANDWIDTH_BOUND)},
    {rule_partial_warps, CAUSE_PARTIAL_WARPS, BIT(TAIL_WAVE)},
    {rule_low_occupancy, CAUSE_LOW_OCCUPANCY, 0},
    {rule_tail_wave, CAUSE_TAIL_WAVE, 0},
    {rule_repeated_writes, CAUSE_REDUNDANT_WORK, 0},
    {rule_bandwidth_bound, CAUSE_BANDWIDTH_BOUND, 0},
};

static struct findings apply_rules(const struct rule_row *rows, size_t count,
                                   const struct subject *on)
{
    struct findings all = {0};
    unsigned explained = 0;
    for (const struct rule_row *row = rows; row < rows + count; row++) {
        struct finding found = finding_blank(row->cause, on->run->profile, on->arena);
        found.kernel = on->kernel ? on->kernel->name : NULL;
        if ((explained & (1u << row->cause)) || !row->apply(on, &found))
            continue;
        if (found.confidence > CONFIDENCE_LOW)
            explained |= row->explains;
        *LIST_PUSH(on->arena, all) = found;
    }
    return all;
}

enum standing {
    STANDING_FAILURE, /* no time means anything until this is mended */
    STANDING_MAJOR,
    STANDING_VERDICT,
    STANDING_MINOR,
    STANDING_SUSPICION,
    STANDING_NEGLIGIBLE,
};

/* The share of the run that a finding is about; NAN if the run has no times. */
static double weight_of(const struct run_facts *run, const struct finding *found)
{
    double ns = real_of(found->stake_ns);
    /* Little can be gained at a limit, yet it is the answer for all the time spent there. */
    if (found->cause == CAUSE_BANDWIDTH_BOUND)
        ns = figure_of(found, "kernel_ns");
    /* A kernel's finding counts against the kernels, so that copies do not hide it. */
    return share_of(ns, found->cause == CAUSE_COPY_DOMINATED ? run->busy_ns : run->kernel_ns);
}

static enum standing standing_of(const struct run_facts *run, const struct finding *found)
{
    if (found->cause == CAUSE_LAUNCH_FAILED)
        return STANDING_FAILURE;
    if (found->cause == CAUSE_NONE || found->cause == CAUSE_CANNOT_TELL)
        return STANDING_VERDICT;
    double weight = weight_of(run, found);
    if (weight < NOTABLE_SHARE)
        return STANDING_NEGLIGIBLE;
    if (found->confidence == CONFIDENCE_LOW)
        return STANDING_SUSPICION;
    return weight < MAJOR_SHARE ? STANDING_MINOR : STANDING_MAJOR;
}

/* By standing, then by the time at stake; equals keep the order of the rules. */
static void rank(const struct run_facts *run, struct findings *all)
{
    for (size_t i = 1; i < all->count; i++) {
        struct finding moved = all->items[i];
        enum standing standing = standing_of(run, &moved);
        size_t at = i;
        for (; at > 0; at--) {
            enum standing before = standing_of(run, &all->items[at - 1]);
            if (before < standing ||
                (before == standing && all->items[at - 1].stake_ns >= moved.stake_ns))
                break;
            all->items[at] = all->items[at - 1];
        }
        all->items[at] = moved;
    }
}

struct findings judge_kernel(const struct subject *on)
{
    struct findings all = apply_rules(kernel_rules, COUNT_OF(kernel_rules), on);
    FOR_EACH (found, all)
        add_figure(on->arena, found, "kernel_ns", on->kernel->total_ns);
    rank(on->run, &all);
    return all;
}

/* A kernel's shapes come longest first, so the first finding speaks for the later ones. */
static void merge_finding(struct findings *all, const struct finding *found, struct arena *arena)
{
    FOR_EACH (same, *all) {
        if (same->cause == found->cause && text_equal(same->kernel, found->kernel)) {
            same->stake_ns = add_known(same->stake_ns, found->stake_ns);
            return;
        }
    }
    *LIST_PUSH(arena, *all) = *found;
}

static bool has_answer(const struct run_facts *run, const struct findings *all)
{
    FOR_EACH (found, *all) {
        enum standing standing = standing_of(run, found);
        if (standing <= STANDING_MAJOR)
            return true;
    }
    return false;
}

struct findings judge_run(const struct run_facts *run, struct arena *arena)
{
    struct subject on = {run, NULL, arena};
    struct findings all = apply_rules(run_rules, COUNT_OF(run_rules), &on);
    FOR_EACH (kernel, run->kernels) {
        struct findings own = judge_kernel(&(struct subject){run, kernel, arena});
        FOR_EACH (found, own)
            merge_finding(&all, found, arena);
    }
    rank(run, &all);
    while (all.count && standing_of(run, &all.items[all.count - 1]) == STANDING_NEGLIGIBLE)
        all.count--;
    if (has_answer(run, &all))
        return all;
    struct finding verdict = finding_blank(CAUSE_CANNOT_TELL, run->profile, arena);
    rule_verdict(&on, &verdict);
    /* "Nothing is wrong" cannot stand above something that is or may be. */
    if (verdict.cause == CAUSE_CANNOT_TELL || !all.count) {
        *LIST_PUSH(arena, all) = verdict;
        rank(run, &all);
    }
    return all;
}
