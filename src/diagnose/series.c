/* Combines the findings of related runs: what they share, and what a later one mended. */
#include "diagnose/series.h"

#include "base/text.h"

static const struct judged_run *last_of(const struct series *series)
{
    return series->items[series->count - 1];
}

/* The run's own finding of the same fault, or NULL. */
static const struct finding *same_in(const struct judged_run *run, const struct finding *found)
{
    FOR_EACH (own, run->findings) {
        if (own->cause == found->cause &&
            (own->cause->scope == SCOPE_RUN || !own->kernel ||
             kernel_named(&run->facts, own->kernel) == kernel_named(&run->facts, found->kernel)))
            return own;
    }
    return NULL;
}

/* The time of the kernel that a finding names, in all its shapes; of all kernels if the run has no
 * such kernel, as when the fix renamed it or moved the work. */
static double kernel_time(const struct run_facts *run, const struct finding *found)
{
    const struct kernel_facts *named = kernel_named(run, found->kernel);
    if (!named || found->cause->scope == SCOPE_RUN)
        return run->kernel_ns;
    double ns = NAN;
    FOR_EACH (kernel, run->kernels) {
        if (text_equal(kernel->name, named->name))
            ns = sum_known(ns, kernel->total_ns);
    }
    return ns;
}

static const char *run_line(const struct judged_run *run, const struct finding *found,
                            struct arena *arena)
{
    const struct run_facts *facts = &run->facts;
    const struct kernel_facts *kernel = kernel_named(facts, found->kernel);
    const struct paging *paging = &facts->unified.paging;
    const char *line = arena_printf(arena, "%s:", facts->name);
    if (kernel && kernel->blocks > 0)
        add_sentence(arena, &line, "%s block%s of %s,", COUNT(kernel->blocks),
                     PLURAL(kernel->blocks), COUNT(kernel->threads));
    add_sentence(arena, &line, "kernel time %s",
                 kernel && kernel->timed_by_counters ? "not measured"
                                                     : TIME(kernel_time(facts, found)));
    if (paging->fault_ns > 0)
        line = arena_printf(arena, "%s, fault time %s", line, TIME(paging->fault_ns));
    if (paging->bytes > 0)
        line = arena_printf(arena, "%s, %s migrated on demand", line, BYTES(paging->bytes));
    else if (paging->copy_ns > 0)
        line = arena_printf(arena, "%s, migration on demand %s", line, TIME(paging->copy_ns));
    else if (facts->transfers.exposed_ns >= facts->busy_ns * NOTABLE_SHARE)
        line = arena_printf(arena, "%s, transfers %s", line, TIME(facts->transfers.exposed_ns));
    return line;
}

/* The runs of the series that share a finding. */
static struct series find_sharers(const struct series *series, const struct finding *found,
                                  struct arena *arena)
{
    struct series sharers = {0};
    for (size_t i = 0; i < series->count; i++) {
        if (same_in(series->items[i], found))
            *LIST_PUSH(arena, sharers) = series->items[i];
    }
    return sharers;
}

/* With three or more grids, says where more blocks stopped helping. */
static void add_knee(const struct series *series, struct finding *found, struct arena *arena)
{
    double best = NAN, knee = NAN, most = NAN;
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < series->count; i++) {
            const struct kernel_facts *kernel =
                kernel_named(&series->items[i]->facts, found->kernel);
            if (!kernel || !(kernel->blocks > 0 && kernel->mean_ns > 0))
                continue;
            best = fmin(best, kernel->mean_ns);
            most = fmax(most, kernel->blocks);
            if (pass == 1 && kernel->mean_ns <= best * KNEE_RATIO)
                knee = fmin(knee, kernel->blocks);
        }
    }
    if (!(knee < most))
        return;
    add_sentence(arena, &found->evidence,
                 "Beyond %s block%s the kernel gets no faster, even with %s.", COUNT(knee),
                 PLURAL(knee), COUNT(most));
    add_figure(arena, found, "knee_blocks", knee);
}

static void list_runs(const struct series *series, struct finding *found, struct arena *arena)
{
    /* The page faults of a pair are already told run by run; only launch shapes would be news. */
    const struct kernel_facts *kernel = kernel_named(&last_of(series)->facts, found->kernel);
    if (series->count == 2 && figure_of(found, "runs_waiting") == 2 && kernel &&
        isnan(kernel->blocks))
        return;
    found->details.count = 0;
    found->details.items = NULL;
    for (size_t i = 0; i < series->count; i++)
        *LIST_PUSH(arena, found->details) = run_line(series->items[i], found, arena);
}

/* A finding of the last run that has it, told for all that have it. */
static struct finding shared_finding(const struct series *series, const struct finding *own,
                                     struct arena *arena)
{
    struct finding found = *own;
    struct series sharers = find_sharers(series, own, arena);
    const char *name = last_of(sharers.count ? &sharers : series)->facts.name;
    found.runs.items = NULL;
    found.runs.count = 0;
    FOR_EACH (run, sharers)
        *LIST_PUSH(arena, found.runs) = (*run)->facts.profile;
    found.evidence = arena_printf(arena, "In %s%s: %s", name,
                                  sharers.count == 1   ? ""
                                  : sharers.count == 2 ? ", and likewise in the other"
                                                       : ", and likewise in the others",
                                  own->evidence);
    const struct run_facts **facts =
        arena_alloc(arena, sharers.count + 1, sizeof(struct run_facts *));
    for (size_t i = 0; i < sharers.count; i++)
        facts[i] = &sharers.items[i]->facts;
    if (sharers.count > 1 && found.cause->describe_runs &&
        found.cause->describe_runs(facts, sharers.count, series->count, &found, arena))
        add_figure(arena, &found, "runs_waiting", (double)sharers.count);
    return found;
}

/* Whether `run` is without the fault that `faulty` has, and the better for it. */
static bool is_clear(const struct judged_run *run, const struct judged_run *faulty,
                     const struct finding *found)
{
    const struct finding *left = same_in(run, found);
    if (found->cause->kind == KIND_VERDICT ||
        (left && !(real_of(left->stake_ns) <= real_of(found->stake_ns) * FIXED_SHARE)))
        return false;
    if (found->cause->is_fixed)
        return found->cause->is_fixed(&faulty->facts, &run->facts);
    return !left &&
           kernel_time(&run->facts, found) * SAME_TIME_RATIO < kernel_time(&faulty->facts, found);
}

static bool has_real_times(const struct run_facts *run)
{
    return run->kernels.count && !run->kernels.items[0].timed_by_counters;
}

/* Replaces the estimate of what the fix can gain by what it did gain. */
static void set_measured_gain(const struct run_facts *before, const struct run_facts *after,
                              struct finding *found, struct arena *arena)
{
    double was = kernel_time(before, found), is = kernel_time(after, found);
    if (!(was > 0 && is > 0) || found->cause->saves_no_time)
        return;
    found->gain_kind = GAIN_MEASURED;
    found->gain_source = arena_printf(arena, "in %s", after->name);
    found->kernel_gain = gain_of(was, is);
    found->total_gain = gain_of(before->span_ns, after->span_ns);
    found->gain_remark =
        found->cause->describe_change ? found->cause->describe_change(before, after, arena) : NULL;
    if (!has_real_times(before) || !has_real_times(after)) {
        found->kernel_gain.now_ns = found->kernel_gain.best_ns = UNKNOWN;
        found->total_gain = gain_of(NAN, NAN);
    }
}

static void mark_mended(const struct judged_run *before, const struct judged_run *after,
                        const struct finding *own, struct finding *found, struct arena *arena)
{
    found->mended = true;
    found->headline = arena_printf(arena, "%s had this, and %s is clear of it.", before->facts.name,
                                   after->facts.name);
    found->evidence = arena_printf(arena, "Before: %s %s", own->headline, own->evidence);
    found->advice = "Nothing more: keep the change.";
    found->code = found->gain_remark = found->confirm = found->expect = NULL;
    found->check = CHECK_NOTHING;
    *LIST_PUSH(arena, found->runs) = after->facts.profile;
    set_measured_gain(&before->facts, &after->facts, found, arena);
}

static bool is_listed(const struct findings *all, const struct judged_run *run,
                      const struct finding *found)
{
    FOR_EACH (listed, *all) {
        if (same_in(run, listed) == found)
            return true;
    }
    return false;
}

/* A run with more blocks that is no faster shows that the kernel does not lack threads. */
static bool is_refuted(const struct series *series, const struct judged_run *run,
                       const struct finding *found)
{
    const struct kernel_facts *kernel = kernel_named(&run->facts, found->kernel);
    for (size_t i = 0; found->cause->needs_blocks && kernel && i < series->count; i++) {
        const struct kernel_facts *other = kernel_named(&series->items[i]->facts, found->kernel);
        if (other && other->blocks > kernel->blocks && !same_in(series->items[i], found) &&
            other->mean_ns * SAME_TIME_RATIO >= kernel->mean_ns)
            return true;
    }
    return false;
}

/* What is still wrong in the last run, with the gain measured where an earlier run was without it.
 */
static void add_current(const struct series *series, struct findings *all, struct arena *arena)
{
    const struct judged_run *last = last_of(series);
    FOR_EACH (own, last->findings) {
        if (is_refuted(series, last, own))
            continue;
        struct finding found = shared_finding(series, own, arena);
        for (size_t i = 0; i + 1 < series->count; i++) {
            if (is_clear(series->items[i], last, own))
                set_measured_gain(&last->facts, &series->items[i]->facts, &found, arena);
        }
        *LIST_PUSH(arena, *all) = found;
    }
}

/* Adds the faults of run number `index` that the last run does not have. */
static void add_past(const struct series *series, size_t index, struct findings *all,
                     struct arena *arena)
{
    const struct judged_run *run = series->items[index], *last = last_of(series);
    FOR_EACH (own, run->findings) {
        if (is_listed(all, run, own) || !is_clear(last, run, own))
            continue;
        struct finding found = shared_finding(series, own, arena);
        mark_mended(run, last, own, &found, arena);
        *LIST_PUSH(arena, *all) = found;
    }
}

/* Faults of earlier runs that the last run neither shows nor is the better for lacking: it may
 * only lack the evidence. */
static void add_unsettled(const struct series *series, struct findings *all, struct arena *arena)
{
    for (size_t i = series->count - 1; i-- > 0;) {
        const struct judged_run *run = series->items[i];
        const struct finding *top = run->findings.items;
        if ((top->cause->kind == KIND_PROBLEM || top->cause->kind == KIND_FAILURE) &&
            !is_refuted(series, run, top) && !is_listed(all, run, top))
            *LIST_PUSH(arena, *all) = shared_finding(series, top, arena);
    }
}

/* A lack of evidence in one run does not outrank what another shows. */
static void demote_ignorance(struct findings *all)
{
    for (size_t i = 0; i + 1 < all->count; i++) {
        struct finding *here = &all->items[i];
        if (here->cause == &cause_cannot_tell && here[1].confidence > CONFIDENCE_LOW &&
            here[1].runs.items[0] != here->runs.items[here->runs.count - 1]) {
            struct finding moved = *here;
            here[0] = here[1];
            here[1] = moved;
        }
    }
}

/* All else that is found in such a kernel is about work that it should not be doing. */
static struct findings tell_repetition(const struct series *series, const struct finding *repeated,
                                       struct arena *arena)
{
    struct findings all = {0};
    struct finding found = *repeated;
    const struct judged_run *last = last_of(series);
    for (size_t i = 0; i + 1 < series->count && !found.mended; i++) {
        const struct judged_run *run = series->items[i];
        if (run->facts.profile == repeated->runs.items[1] &&
            last->facts.profile != repeated->runs.items[0] &&
            kernel_time(&last->facts, repeated) <=
                kernel_time(&run->facts, repeated) * FIXED_SHARE &&
            is_clear(last, run, repeated))
            mark_mended(run, last, repeated, &found, arena);
    }
    *LIST_PUSH(arena, all) = found;
    FOR_EACH (own, last->findings) {
        if (found.mended || own->cause->scope == SCOPE_RUN)
            *LIST_PUSH(arena, all) = shared_finding(series, own, arena);
    }
    return all;
}

struct findings judge_series(const struct series *series, struct arena *arena)
{
    struct findings all = {0};
    struct finding repeated;
    if (contrast_grids(series, arena, &repeated))
        return tell_repetition(series, &repeated, arena);
    /* What the last change mended comes first, unless it left the main fault as it was. */
    const struct judged_run *previous = series->items[series->count - 2];
    bool persists = same_in(last_of(series), previous->findings.items) != NULL;
    if (!persists)
        add_past(series, series->count - 2, &all, arena);
    add_current(series, &all, arena);
    for (size_t i = series->count - 1; i-- > 0;)
        add_past(series, i, &all, arena);
    add_unsettled(series, &all, arena);
    if (!all.count) {
        const struct run_facts *last = &last_of(series)->facts;
        struct finding *verdict = LIST_PUSH(arena, all);
        *verdict = judge_verdict(last, arena);
    }
    demote_ignorance(&all);
    add_knee(series, all.items, arena);
    list_runs(series, all.items, arena);
    return all;
}
