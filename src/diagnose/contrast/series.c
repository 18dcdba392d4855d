/* Runs of one program: what they share, and what a later one fixed. */
#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/judge.h"
#include "diagnose/wording.h"
#include "model/kernel_name.h"
#include "timeline/data_mode.h"

/* The same launches, repeated, agree this closely. */
#define STEADY_RATIO 1.05
/* Fewer grids are a before and an after. */
#define FEWEST_GRIDS 3

struct series {
    struct observations all;
    struct observations near; /* those that are contrasted one by one: the first and the latest */
    struct observation *last;
    struct findings found;
    struct arena *arena;
};

/* The longest shape of the kernel that a finding names. A fix may have renamed it: it is then the
 * run's longest kernel that a run with the name lacks. */
static const struct launch_summary *
kernel_of(const struct series *series, const struct observation *run, const struct finding *found)
{
    const struct launch_summary *named = observed_kernel(run, found->kernel);
    const struct observation *home = NULL;
    for (size_t i = 0; !named && !home && i < series->near.count; i++)
        home = observed_kernel(series->near.items[i], found->kernel) ? series->near.items[i] : NULL;
    for (size_t i = 0; home && !named && i < run->kernels.count && i < MOST_CONTRASTED; i++)
        named = observed_kernel(home, run->kernels.items[i].name) ? NULL : &run->kernels.items[i];
    return named;
}

/* The run's own finding of the same problem, or NULL. */
static const struct finding *same_in(const struct series *series, const struct observation *run,
                                     const struct finding *found)
{
    FOR_EACH (own, run->findings) {
        const struct launch_summary *renamed =
            own->cause == found->cause &&
                    (own->cause->kind == KIND_PROBLEM || own->fix == found->fix)
                ? kernel_of(series, run, found)
                : NULL;
        if (same_problem(own, found) || (renamed && is_about(own, renamed->name)))
            return own;
    }
    return NULL;
}

/* The time of the kernel that a finding names, in all its shapes; of all kernels if the run has no
 * such kernel, as when the fix moved the work. */
static double kernel_time(const struct series *series, const struct observation *run,
                          const struct finding *found)
{
    const struct launch_summary *named = kernel_of(series, run, found);
    if (!named || (found->cause->scope == SCOPE_RUN && found->cause->kind != KIND_VERDICT))
        return run->kernel_ns;
    double ns = NAN;
    FOR_EACH (kernel, run->kernels) {
        if (text_equal(kernel->name, named->name))
            ns = sum_known(ns, kernel->total_ns);
    }
    return ns;
}

static const char *run_line(const struct series *series, const struct observation *run,
                            const struct finding *found, struct arena *arena)
{
    const struct launch_summary *kernel = kernel_of(series, run, found);
    const char *line = arena_printf(arena, "%s:", run->name);
    if (kernel && kernel->blocks > 0)
        add_sentence(arena, &line, "%s block%s of %s,", COUNT(kernel->blocks),
                     PLURAL(kernel->blocks), COUNT(kernel->threads));
    add_sentence(arena, &line, "kernel time %s",
                 kernel && kernel->timed_by_counters ? "not measured"
                                                     : TIME(kernel_time(series, run, found)));
    if (run->paging.fault_ns > 0)
        line = arena_printf(arena, "%s, fault time %s", line, TIME(run->paging.fault_ns));
    if (run->paging.bytes > 0)
        return arena_printf(arena, "%s, %s migrated on demand", line, BYTES(run->paging.bytes));
    if (run->paging.copy_ns > 0)
        return arena_printf(arena, "%s, migration on demand %s", line, TIME(run->paging.copy_ns));
    if (run->exposed_ns >= run->busy_ns * NOTABLE_SHARE)
        return arena_printf(arena, "%s, transfers %s", line, TIME(run->exposed_ns));
    return line;
}

/* Says where more blocks stopped helping, if the grids differ. */
static void add_knee(const struct series *series, struct finding *found,
                     struct diagnosis *diagnosis)
{
    struct arena *arena = series->arena;
    struct shapes shapes = {0};
    double fewest_calls = NAN, most_calls = NAN;
    FOR_EACH (run, series->all) {
        const struct launch_summary *kernel = observed_kernel(*run, found->kernel);
        if (!kernel || !(kernel->blocks > 0 && kernel->mean_ns >= 1))
            continue;
        fewest_calls = fmin(fewest_calls, kernel->calls);
        most_calls = fmax(most_calls, kernel->calls);
        *LIST_PUSH(arena, shapes) = (struct shape){
            point_of_launch(kernel->name, kernel->blocks, kernel->threads, kernel->mean_ns, arena),
            (*run)->findings.items};
    }
    /* Smaller grids that are launched more often may each get a piece of the data. */
    if (!shapes.count || (shapes.count == 2 && most_calls > fewest_calls * SAME_DATA_RATIO))
        return;
    struct scaling scaling = scaling_of(series->last->profile, shapes, arena);
    double knee = real_of(point_blocks(scaling.knee)), most = real_of(point_blocks(scaling.last));
    if (scaling.first != scaling.last)
        *LIST_PUSH(arena, diagnosis->scalings) = scaling;
    size_t grids = 1;
    for (size_t i = 1; i < shapes.count; i++)
        grids += point_blocks(shapes.items[i].point) != point_blocks(shapes.items[i - 1].point);
    if (grids >= FEWEST_GRIDS) {
        found->evidence =
            arena_printf(arena, "Its time: %s. %s", scaling.sentence, found->evidence);
        found->headline =
            arena_printf(arena, "%s %s: %s.", kernel_short_name(arena, scaling.knee->workload),
                         word_outcome(&scaling, arena), scaling.clause);
    }
    if (!(knee < most))
        return;
    add_sentence(arena, &found->evidence,
                 "Beyond %s block%s the kernel gets no faster, even with %s.", COUNT(knee),
                 PLURAL(knee), COUNT(most));
    add_figure(arena, found, "knee_blocks", knee);
}

static void list_runs(const struct series *series, struct finding *found)
{
    /* Where the cause has described each run of a pair, only launch shapes would be news. */
    const struct launch_summary *kernel = observed_kernel(series->last, found->kernel);
    if (series->all.count == 2 && found->restated && kernel && isnan(kernel->blocks))
        return;
    if (!found->swept && found->gain_kind != GAIN_MEASURED)
        found->details.count = 0;
    FOR_EACH (run, series->near)
        *LIST_PUSH(series->arena, found->details) = run_line(series, *run, found, series->arena);
    if (series->near.count < series->all.count)
        *LIST_PUSH(series->arena, found->details) = arena_printf(
            series->arena, "%zu more runs are not listed.", series->all.count - series->near.count);
}

/* A finding of `run`, for all the runs that have it. */
static struct finding shared_finding(const struct series *series, const struct observation *run,
                                     const struct finding *own)
{
    struct arena *arena = series->arena;
    struct finding found = *own;
    struct observations sharers = {0};
    found.runs.count = 0;
    FOR_EACH (other, series->all) {
        if (same_in(series, *other, own)) {
            *LIST_PUSH(arena, sharers) = *other;
            *LIST_PUSH(arena, found.runs) = (*other)->profile;
        }
    }
    found.evidence = arena_printf(arena, "In %s%s: %s", run->name,
                                  sharers.count == 1   ? ""
                                  : sharers.count == 2 ? ", and likewise in the other"
                                                       : ", and likewise in the others",
                                  own->evidence);
    if (sharers.count < 2 || sharers.count > MOST_CONTRASTED || !found.cause->describe_runs)
        return found;
    const struct run_facts *facts[MOST_CONTRASTED];
    for (size_t i = 0; i < sharers.count; i++)
        facts[i] = observed_facts(sharers.items[i], arena);
    found.restated =
        found.cause->describe_runs(facts, sharers.count, series->all.count, &found, arena);
    return found;
}

/* A log of kernels alone is not a run without transfers. */
static bool wholes_compare(const struct observation *a, const struct observation *b)
{
    bool moves[] = {a->exposed_ns > 0, b->exposed_ns > 0};
    return moves[0] == moves[1] || !hides_transfers((moves[0] ? b : a)->profile);
}

/* One run's loop does not compare with all of another that has none. */
static double span_beside(const struct observation *run, const struct observation *other)
{
    return run->repeats && !other->repeats && run->working_ns > 0 && other->working_ns > 0
               ? run->working_ns
               : run->span_ns;
}

/* Whether `run` takes less time than `slow` where the finding would show. The sum of many launches
 * varies less than one. */
static bool has_gained(const struct series *series, const struct observation *run,
                       const struct observation *slow, const struct finding *found)
{
    const struct launch_summary *kernel = kernel_of(series, run, found);
    if (found->cause->scope == SCOPE_RUN && found->cause->kind != KIND_VERDICT &&
        (found->kernel_gain.ratio == 1 || found->is_setup))
        return wholes_compare(run, slow) &&
               is_faster(timed_once(found->is_setup ? run->busy_ns : span_beside(run, slow)),
                         timed_once(found->is_setup ? slow->busy_ns : span_beside(slow, run)));
    return kernel_time(series, run, found) *
               (kernel && kernel->calls >= LEAST_STEPS ? STEADY_RATIO : SAME_TIME_RATIO) <
           kernel_time(series, slow, found);
}

static bool lacks_counters(const struct observation *run, const struct observation *slow,
                           const struct finding *found)
{
    return found->check == CHECK_COUNTERS && found->cause->fixed_by != VARY_LAUNCH &&
           slow->profile->counters.count && !run->profile->counters.count;
}

/* Whether `run` is without the problem that `slow` has, and the better for it. */
static bool is_clear(const struct series *series, const struct observation *run,
                     const struct observation *slow, const struct finding *found)
{
    const struct finding *left = same_in(series, run, found);
    if (found->cause->kind == KIND_VERDICT ||
        (left && (left->confidence > CONFIDENCE_LOW || found->confidence == CONFIDENCE_LOW)))
        return false;
    /* Without its counters, a shorter time can vouch for one fix only. */
    if (lacks_counters(run, slow, found) && found != slow->findings.items)
        return false;
    /* A fix of a result or a measurement shows in a whole run that has the same evidence. */
    if (found->cause->saves_no_time)
        return run->kernels.count && run->profile->run.exit_status <= 0 &&
               (found->cause->kind == KIND_FAILURE || run->profile->event_count > 0);
    return has_gained(series, run, slow, found);
}

static bool has_real_times(const struct observation *run)
{
    return run->kernels.count && !run->kernels.items[0].timed_by_counters;
}

static void measure_change(const struct series *series, struct observation *before,
                           struct observation *after, struct finding *found)
{
    struct arena *arena = series->arena;
    double was = kernel_time(series, before, found), is = kernel_time(series, after, found);
    if (!(was > 0 && is > 0) || found->cause->saves_no_time)
        return;
    bool real = has_real_times(before) && has_real_times(after);
    /* A span with gaps and one without do not compare, so then neither has them. */
    bool spans = (before->profile->event_count > 0) == (after->profile->event_count > 0);
    struct trial total = {timed_once(spans ? span_beside(before, after) : before->busy_ns),
                          timed_once(spans ? span_beside(after, before) : after->busy_ns)};
    set_measured_gain(
        found, (struct trial){timed_once(was), timed_once(is)},
        real && wholes_compare(before, after) ? total
                                              : (struct trial){timed_once(NAN), timed_once(NAN)},
        arena_printf(arena, "in %s%s", after->name, real ? "" : ", by the counters' clock"));
    if (!real)
        found->kernel_gain.now_ns = found->kernel_gain.best_ns = UNKNOWN;
    else if (found->cause->describe_change)
        found->gain_remark = found->cause->describe_change(observed_facts(before, arena),
                                                           observed_facts(after, arena), arena);
}

static void mark_fixed(const struct series *series, struct observation *before,
                       const struct finding *own, struct finding *found)
{
    found->mended = true;
    word_fixed(found, own, before->name, series->last->name, series->arena);
    if (lacks_counters(series->last, before, own)) {
        found->confidence =
            found->confidence == CONFIDENCE_HIGH ? CONFIDENCE_MEDIUM : found->confidence;
        add_sentence(series->arena, &found->evidence,
                     "%s has no counters, so only its time shows that.", series->last->name);
    }
    *LIST_PUSH(series->arena, found->runs) = series->last->profile;
    measure_change(series, before, series->last, found);
}

static bool is_listed(const struct series *series, const struct finding *found)
{
    const struct finding *now = same_in(series, series->last, found);
    FOR_EACH (listed, series->found) {
        if (same_problem(listed, found) || (now && same_problem(listed, now)))
            return true;
    }
    return false;
}

/* A run with more blocks that is no faster shows that the kernel does not lack them. */
static bool is_refuted(const struct series *series, const struct observation *run,
                       const struct finding *found)
{
    const struct launch_summary *kernel =
        found->cause->needs_blocks ? observed_kernel(run, found->kernel) : NULL;
    for (size_t i = 0; kernel && i < series->near.count; i++) {
        const struct launch_summary *other = observed_kernel(series->near.items[i], found->kernel);
        if (other && other->blocks > kernel->blocks &&
            !same_in(series, series->near.items[i], found) && other->mean_ns > 0 &&
            !is_faster(timed_once(other->mean_ns), timed_once(kernel->mean_ns)))
            return true;
    }
    return false;
}

/* A change may gain and leave the main problem, or the limit, in place. */
static void measure_progress(const struct series *series, struct finding *found)
{
    struct observation *before = series->all.items[series->all.count - 2];
    const struct finding *was = same_in(series, before, found);
    if (!was || found->gain_kind == GAIN_MEASURED || !has_gained(series, series->last, before, was))
        return;
    struct finding moved = *found;
    moved.worth = worth_of(found);
    moved.is_progress = true;
    measure_change(series, before, series->last, &moved);
    if (moved.gain_kind != GAIN_MEASURED || moved.fix_lost)
        return;
    moved.gain_remark = "That is what the change has gained so far.";
    if (!moved.restated)
        moved.headline = arena_printf(
            series->arena, "%s is %s faster than %s; %s%s.", series->last->name,
            RATIO(moved.cause->scope == SCOPE_RUN
                      ? or_else(moved.total_gain.ratio, moved.kernel_gain.ratio)
                      : moved.kernel_gain.ratio),
            before->name, moved.cause->kind == KIND_VERDICT ? "" : "as before, ", moved.clause);
    *found = moved;
}

/* A gain stands under the fix that was measured, which may be another way to move the data. */
static void advise_mode_of(const struct observation *run, struct finding *found,
                           struct arena *arena)
{
    enum data_mode mode = data_mode_of(run->profile);
    if (found->gain_kind != GAIN_MEASURED || found->fix_lost ||
        !text_equal(found->cause->fix_mode, "prefetch") || is_managed_mode(mode) ||
        mode == DATA_UNMOVED)
        return;
    found->advice = arena_printf(arena, "Use %s, as %s does. Another fix was not measured: %s",
                                 data_mode_title(mode), run->name, found->advice);
    found->code = NULL;
}

/* What is still wrong in the last run, with the gain measured where an earlier run was without it.
 */
static void add_current(struct series *series)
{
    FOR_EACH (own, series->last->findings) {
        if (is_refuted(series, series->last, own))
            continue;
        struct finding found = shared_finding(series, series->last, own);
        for (size_t i = series->near.count - 1; i-- > 0 && found.gain_kind != GAIN_MEASURED;) {
            struct finding tried = found;
            /* An earlier run that stays below a limit has no fix for it. */
            if (own->cause->kind == KIND_LIMIT ||
                !is_clear(series, series->near.items[i], series->last, own))
                continue;
            measure_change(series, series->last, series->near.items[i], &tried);
            advise_mode_of(series->near.items[i], &tried, series->arena);
            found = tried.fix_lost ? found : tried;
        }
        if (!series->found.count)
            measure_progress(series, &found);
        *LIST_PUSH(series->arena, series->found) = found;
    }
}

/* Adds the problems of `run` that the last run does not have. */
static void add_past(struct series *series, struct observation *run)
{
    size_t first = series->found.count;
    FOR_EACH (own, run->findings) {
        if (is_listed(series, own) || !is_clear(series, series->last, run, own))
            continue;
        struct finding found = shared_finding(series, run, own);
        mark_fixed(series, run, own, &found);
        *LIST_PUSH(series->arena, series->found) = found;
    }
    /* A limit goes away with the problem that made the work. */
    for (size_t i = first; i < series->found.count; i++) {
        if (series->found.items[i].cause->kind != KIND_LIMIT)
            move_finding(&series->found.items[i], &series->found.items[first++]);
    }
}

/* Problems of earlier runs that the last run neither shows nor is the better for lacking: it may
 * only lack the evidence. */
static void add_unsettled(struct series *series)
{
    for (size_t i = series->all.count - 1; i-- > 0 && series->found.count < MOST_CONTRASTED;) {
        const struct observation *run = series->all.items[i];
        const struct finding *top = run->findings.items;
        if ((top->cause->kind == KIND_PROBLEM || top->cause->kind == KIND_FAILURE) &&
            !is_listed(series, top) && !is_refuted(series, run, top))
            *LIST_PUSH(series->arena, series->found) = shared_finding(series, run, top);
    }
}

/* A lack of evidence in one run does not outrank what another shows. */
static void demote_ignorance(struct findings *all)
{
    for (size_t i = 0; i + 1 < all->count; i++) {
        struct finding *here = &all->items[i];
        if (here->cause->kind == KIND_VERDICT && here->confidence == CONFIDENCE_LOW &&
            here[1].confidence > CONFIDENCE_LOW &&
            here[1].runs.items[0] != here->runs.items[here->runs.count - 1])
            move_finding(here + 1, here);
    }
}

static bool waits_for_host(const struct observation *run)
{
    FOR_EACH (found, run->findings) {
        if ((found->cause->fixed_by & VARY_MODE) && found->kernel_gain.ratio != 1)
            return true;
    }
    return run->may_page;
}

/* Tests the runs with the fewest and the most blocks of one kernel. Gives the latter, or NULL. */
static struct observation *test_grids(const struct series *series, const char *name,
                                      struct finding *found)
{
    struct observation *ends[2] = {NULL, NULL};
    const struct launch_summary *few = NULL, *many = NULL;
    FOR_EACH (run, series->all) {
        const struct launch_summary *kernel = observed_kernel(*run, name);
        if (kernel && kernel->blocks > 0 && (!few || kernel->blocks < few->blocks))
            few = kernel, ends[0] = *run;
        if (kernel && kernel->blocks > 0 && (!many || kernel->blocks > many->blocks))
            many = kernel, ends[1] = *run;
    }
    if (few == many || !few || !many || many->total_ns < ends[1]->kernel_ns * MAJOR_SHARE ||
        !shows_data(ends[0], ends[1]) || waits_for_host(ends[0]) || waits_for_host(ends[1]))
        return NULL;
    const struct run_facts *fewer = observed_facts(ends[0], series->arena);
    const struct run_facts *more = observed_facts(ends[1], series->arena);
    if (!judge_grids(&(struct subject){fewer, &fewer->kernels.items[few - ends[0]->kernels.items],
                                       series->arena},
                     &(struct subject){more, &more->kernels.items[many - ends[1]->kernels.items],
                                       series->arena},
                     found))
        return NULL;
    *LIST_PUSH(series->arena, found->runs) = ends[1]->profile;
    return ends[1];
}

/* What two grids show comes first: all else in such a kernel is about work that it should not be
 * doing. */
static bool add_grid_finding(struct series *series)
{
    struct observation *last = series->last, *many = NULL;
    struct finding own;
    for (size_t i = 0; !many && i < last->kernels.count && i < MOST_CONTRASTED; i++)
        many = test_grids(series, last->kernels.items[i].name, &own);
    if (!many)
        return false;
    struct finding found = own;
    if (last != many && last->profile != own.runs.items[0] &&
        kernel_time(series, last, &own) <= kernel_time(series, many, &own) * MAJOR_SHARE &&
        is_clear(series, last, many, &own))
        mark_fixed(series, many, &own, &found);
    *LIST_PUSH(series->arena, series->found) = found;
    FOR_EACH (other, last->findings) {
        if (found.mended ||
            (other->cause->scope == SCOPE_RUN && other->cause->kind != KIND_VERDICT))
            *LIST_PUSH(series->arena, series->found) = shared_finding(series, last, other);
    }
    return true;
}

struct findings contrast_series(struct observations all, struct diagnosis *diagnosis,
                                struct arena *arena)
{
    struct series series = {.all = all, .last = all.items[all.count - 1], .arena = arena};
    series.near.items = arena_alloc(arena, MOST_CONTRASTED, sizeof(struct observation *));
    for (size_t i = 0; i < all.count; i++) {
        if (i == 0 || i + MOST_CONTRASTED > all.count)
            series.near.items[series.near.count++] = all.items[i];
    }
    if (add_grid_finding(&series))
        return series.found;
    /* What the last change fixed comes first, unless it left the main problem as it was. */
    struct observation *previous = all.items[all.count - 2];
    if (!same_in(&series, series.last, previous->findings.items))
        add_past(&series, previous);
    add_current(&series);
    for (size_t i = series.near.count - 1; i-- > 0;)
        add_past(&series, series.near.items[i]);
    add_unsettled(&series);
    if (!series.found.count)
        *LIST_PUSH(arena, series.found) =
            judge_verdict(&(struct subject){observed_facts(series.last, arena), NULL, arena});
    demote_ignorance(&series.found);
    add_knee(&series, series.found.items, diagnosis);
    list_runs(&series, series.found.items);
    return series.found;
}
