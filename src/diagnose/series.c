/* Combines the findings of related runs: what they share, and what a later one mended. */
#include "diagnose/series.h"

#include "base/text.h"

/* A cause counts as mended once no more than this share of its time is still at stake. */
#define MENDED_SHARE 0.25

static const struct judged_run *last_of(const struct series *series)
{
    return series->items[series->count - 1];
}

/* These causes belong to the run as a whole, whichever kernel they name. */
static bool is_run_wide(enum cause cause)
{
    return cause == CAUSE_PAGE_FAULTS || cause == CAUSE_THRASHING ||
           cause == CAUSE_COPY_DOMINATED || cause == CAUSE_LAUNCH_OVERHEAD ||
           cause == CAUSE_STARTUP || cause == CAUSE_LAUNCH_FAILED;
}

/* The run's own finding of the same fault, or NULL. */
static const struct finding *same_in(const struct judged_run *run, const struct finding *found)
{
    FOR_EACH (own, run->findings) {
        if (own->cause == found->cause &&
            (is_run_wide(own->cause) || !own->kernel ||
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
    if (!named || is_run_wide(found->cause))
        return run->kernel_ns;
    double ns = NAN;
    FOR_EACH (kernel, run->kernels) {
        if (text_equal(kernel->name, named->name))
            ns = sum_known(ns, kernel->total_ns);
    }
    return ns;
}

/* "A and B", "A, B and C". */
static void add_to_list(struct arena *arena, const char **list, const char *item, bool is_last)
{
    *list = *list ? arena_printf(arena, "%s%s%s", *list, is_last ? " and " : ", ", item) : item;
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

/* Says in which runs the kernel waited for pages, in place of the numbers of one of them. */
static void retell_page_faults(const struct series *runs, size_t of, struct finding *found,
                               struct arena *arena)
{
    const struct run_facts *last = &last_of(runs)->facts;
    const char *kernels = NULL, *faults = NULL, *copies = NULL;
    bool all_timed = true;
    for (size_t i = 0; i < runs->count; i++) {
        const struct run_facts *run = &runs->items[i]->facts;
        bool is_last = i + 1 == runs->count;
        all_timed &= run->unified.paging.fault_ns > 0;
        if (!(run->unified.paging.wait_ns >= run->kernel_ns * MAJOR_SHARE) ||
            !(run->unified.paging.bytes > 0))
            return;
        add_to_list(arena, &kernels, arena_strdup(arena, TIME(run->kernel_ns)), is_last);
        add_to_list(arena, &faults, arena_strdup(arena, TIME(run->unified.paging.fault_ns)),
                    is_last);
        add_to_list(arena, &copies, arena_strdup(arena, TIME(run->unified.paging.copy_ns)),
                    is_last);
    }
    const struct kernel_facts *kernel = most_paged_kernel(last);
    add_figure(arena, found, "runs_waiting", (double)runs->count);
    found->headline = arena_printf(
        arena,
        "In %s, %s spent its time waiting for %s to migrate to the GPU, which more blocks "
        "cannot shorten.",
        of == 2 ? "both runs" : arena_printf(arena, "%zu of the %zu runs", runs->count, of),
        kernel && last->kernels.count == 1 ? kernel->short_name : "the GPU",
        BYTES(last->unified.paging.bytes));
    found->evidence = arena_printf(
        arena,
        all_timed ? "Kernel time was %s; GPU page faults took %s."
                  : "Kernel time was %s. Copying the pages alone took %s, and handling a fault "
                    "takes several times as long as its copy.",
        kernels, all_timed ? faults : copies);
    add_sentence(arena, &found->evidence,
                 "Managed pages stay on the host until a thread touches them, and the driver "
                 "fetches them at its own pace, however many threads wait.");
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
    if (sharers.count > 1 && found.cause == CAUSE_PAGE_FAULTS)
        retell_page_faults(&sharers, series->count, &found, arena);
    return found;
}

/* Whether `run` is without the fault that `faulty` has, and the better for it. */
static bool is_clear(const struct judged_run *run, const struct judged_run *faulty,
                     const struct finding *found)
{
    const struct finding *left = same_in(run, found);
    if (found->cause == CAUSE_NONE || found->cause == CAUSE_CANNOT_TELL ||
        (left && !(real_of(left->stake_ns) <= real_of(found->stake_ns) * MENDED_SHARE)))
        return false;
    if (found->cause == CAUSE_LAUNCH_FAILED)
        return run->facts.kernel_calls > 0;
    if (found->cause == CAUSE_STARTUP)
        return run->facts.profile->event_count > 0 &&
               run->facts.startup.has_timers == faulty->facts.startup.has_timers;
    if (found->cause == CAUSE_LAUNCH_OVERHEAD)
        return run->facts.api.launches < faulty->facts.api.launches * MENDED_SHARE;
    if (found->cause == CAUSE_COPY_DOMINATED)
        return or_zero(run->facts.transfers.exposed_ns) * SAME_TIME_RATIO <
                   faulty->facts.transfers.exposed_ns &&
               run->facts.busy_ns * SAME_TIME_RATIO < faulty->facts.busy_ns;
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
    if (!(was > 0 && is > 0) || found->cause == CAUSE_LAUNCH_FAILED ||
        found->cause == CAUSE_STARTUP)
        return;
    if (!has_real_times(before) || !has_real_times(after)) {
        found->outlook =
            arena_printf(arena, "In %s the kernel is %s as fast, by the counters' clock.",
                         after->name, RATIO(was / is));
        return;
    }
    found->kernel_gain = (struct gain){integer_of(was), integer_of(is)};
    found->total_gain = (struct gain){integer_of(before->busy_ns), integer_of(after->busy_ns)};
    found->outlook = arena_printf(
        arena,
        "Measured in %s: kernel time goes from %s to %s (%s), and end to end from %s to %s (%s).",
        after->name, TIME(was), TIME(is), RATIO(was / is), TIME(before->busy_ns),
        TIME(after->busy_ns), RATIO(before->busy_ns / after->busy_ns));
    if (found->cause == CAUSE_LAUNCH_OVERHEAD)
        add_sentence(arena, &found->outlook,
                     "That leaves out the launch calls, which fell from %s to %s.",
                     COUNT(before->api.launches), COUNT(after->api.launches));
    if (found->cause == CAUSE_PAGE_FAULTS && after->transfers.htod_ns > 0)
        add_sentence(arena, &found->outlook,
                     "The transfer moved out of the kernel but was not removed: it takes %s.",
                     TIME(after->transfers.htod_ns));
}

static void mark_mended(const struct judged_run *before, const struct judged_run *after,
                        const struct finding *own, struct finding *found, struct arena *arena)
{
    found->mended = true;
    found->headline = arena_printf(arena, "%s had this, and %s is clear of it.", before->facts.name,
                                   after->facts.name);
    found->evidence = arena_printf(arena, "Before: %s %s", own->headline, own->evidence);
    found->advice = "Nothing more: keep the change.";
    found->code = found->outlook = found->confirm = found->expect = NULL;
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
    for (size_t i = 0; found->cause == CAUSE_TOO_FEW_THREADS && kernel && i < series->count; i++) {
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
            if (is_clear(series->items[i], last, own) && found.cause != CAUSE_COPY_DOMINATED)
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
        if (is_fault(top->cause) && !is_refuted(series, run, top) && !is_listed(all, run, top))
            *LIST_PUSH(arena, *all) = shared_finding(series, top, arena);
    }
}

/* A lack of evidence in one run does not outrank what another shows. */
static void demote_ignorance(struct findings *all)
{
    for (size_t i = 0; i + 1 < all->count; i++) {
        struct finding *here = &all->items[i];
        if (here->cause == CAUSE_CANNOT_TELL && here[1].confidence > CONFIDENCE_LOW &&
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
                kernel_time(&run->facts, repeated) * MENDED_SHARE &&
            is_clear(last, run, repeated))
            mark_mended(run, last, repeated, &found, arena);
    }
    *LIST_PUSH(arena, all) = found;
    FOR_EACH (own, last->findings) {
        if (found.mended || is_run_wide(own->cause))
            *LIST_PUSH(arena, all) = shared_finding(series, own, arena);
    }
    return all;
}

struct findings judge_series(const struct series *series, struct arena *arena)
{
    struct findings all = {0};
    struct finding repeated;
    if (rule_redundant_work(series, arena, &repeated))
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
        *verdict = finding_blank(CAUSE_CANNOT_TELL, last->profile, arena);
        rule_verdict(&(struct subject){last, NULL, arena}, verdict);
    }
    demote_ignorance(&all);
    add_knee(series, all.items, arena);
    list_runs(series, all.items, arena);
    return all;
}
