/* A sweep of a user's kernel: the knee for each block size, the cliffs, and the best launch against
 * the program's own. The causes get these as facts. Only shapes whose result was right have times.
 */
#include "base/text.h"
#include "compare/launches.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/judge.h"
#include "diagnose/source_names.h"
#include "diagnose/wording.h"
#include "model/experiment.h"
#include "model/kernel_name.h"

#define CLEAR_GAIN_RATIO 2
#define FAR_FEWER 4
#define MANY_STORES 16

/* One kernel of a sweep, as the program has its data. */
struct swept {
    struct point_context context; /* of the program's own launch */
    const struct point *own;
    struct launch_choice choice;
    struct members all, timed; /* of any mode */
    LIST(struct scaling) scalings;
    struct subject on; /* in the trace, or else as a point */
};

static bool is_own(const struct point *point)
{
    return text_equal(point->grid_rule, GRID_RULE_OWN);
}

bool is_sweep(const struct profile *study)
{
    return profile_has_role(study, ROLE_SWEEP);
}

static double measure_of(const struct swept *kernel, const char *name)
{
    return profile_measure(kernel->context.study, kernel->own->id, name);
}

/* The trace's launches of the kernel with the program's own shape, or else its longest. */
static struct kernel_facts *traced_launch(const struct run_facts *trace, const struct point *own)
{
    struct kernel_facts *found = NULL;
    FOR_EACH (kernel, trace->kernels) {
        bool same_shape = kernel->blocks == real_of(point_blocks(own)) &&
                          kernel->threads == real_of(point_threads(own));
        if (text_equal(kernel->name, own->workload) && (!found || same_shape))
            found = kernel;
    }
    return found;
}

static void compare_launches(struct swept *kernel)
{
    struct other_launches *others = &kernel->context.others;
    const struct point *own = kernel->own;
    FOR_EACH (member, kernel->timed)
        others->far_fewer_as_fast |=
            !is_prefetched(member->point) &&
            point_blocks(member->point) <= point_blocks(own) / FAR_FEWER &&
            real_of(member->point->kernel_ns) <= real_of(own->kernel_ns) * KNEE_RATIO;
    kernel->choice = launch_choose(kernel->context.study, own);
    others->any_tried = kernel->choice.tried;
    others->best = kernel->choice.best == own ? NULL : kernel->choice.best;
    others->busy_threads = or_zero(kernel->choice.busy_threads);
    others->busy_ns = or_zero(kernel->choice.busy_ns);
    others->far_fewer_as_fast &= !others->best;
    others->one_block_suffices = measure_of(kernel, MEASURE_REPEATS) == 1;
}

static void find_scalings(struct swept *kernel, struct arena *arena)
{
    struct groups sizes = members_group(arena, kernel->timed, ON_BLOCK | ON_MODE);
    FOR_EACH (size, sizes) {
        struct shapes shapes = {0};
        FOR_EACH (member, *size) {
            struct point_context context = kernel->context;
            context.others.own = member->point;
            context.others.busy_threads = 0;
            FOR_EACH (twin, kernel->timed) {
                if (is_prefetched(twin->point) &&
                    !points_differing(twin->point, member->point, ON_BLOCK | ON_BLOCKS))
                    context.others.prefetched = twin->point;
            }
            *LIST_PUSH(arena, shapes) =
                (struct shape){member->point, observe_point(&context, arena)};
        }
        struct scaling scaling = scaling_of(kernel->context.study, shapes, arena);
        FOR_EACH (cliff, scaling.cliffs)
            kernel->context.others.after_cliff |= cliff->after == kernel->own;
        if (scaling.first != scaling.last)
            *LIST_PUSH(arena, kernel->scalings) = scaling;
    }
}

/* Adds the sweep's facts to those of the trace, if there is one. Fails without the own launch. */
static bool gather(struct swept *kernel, const struct run_facts *trace, struct arena *arena)
{
    struct point_context *context = &kernel->context;
    FOR_EACH (member, kernel->all) {
        const struct point *point = member->point;
        if (point->status != POINT_OK || !(point->kernel_ns > 0))
            continue;
        *LIST_PUSH(arena, kernel->timed) = *member;
        if (is_own(point))
            *(is_prefetched(point) ? &context->others.prefetched : &kernel->own) = point;
    }
    if (!kernel->own)
        return false;
    struct kernel_facts *traced = trace ? traced_launch(trace, kernel->own) : NULL;
    context->others.own = context->program = kernel->own;
    context->traced = traced;
    context->is_python = trace && trace->is_python;
    compare_launches(kernel);
    find_scalings(kernel, arena);
    if (traced) {
        traced->others = context->others;
        infer_traffic(traced, context);
        kernel->on = (struct subject){trace, traced, arena};
    } else {
        struct run_facts *alone = arena_alloc(arena, 1, sizeof *alone);
        *alone = point_facts(context, arena);
        alone->profile = context->study;
        kernel->on = (struct subject){alone, alone->kernels.items, arena};
    }
    return true;
}

static struct time_taken scaled(struct time_taken time, double factor)
{
    return (struct time_taken){time.ns * factor, time.low * factor, time.high * factor};
}

/* The gain of one launch, for all the launches that the program makes with that shape. Only the
 * first of them fetches its pages. */
static void measure(const struct swept *kernel, const struct point *twin, const char *source,
                    struct finding *found)
{
    const struct kernel_facts *traced = is_prefetched(twin) ? NULL : kernel->context.traced;
    const struct run_facts *trace = kernel->on.run;
    double calls = traced ? or_else(traced->calls, 1) : 1;
    struct trial times = {scaled(timed_kernel(kernel->own), calls),
                          scaled(timed_kernel(twin), calls)};
    struct trial total = {timed_total(kernel->own), timed_total(twin)};
    if (traced) {
        double saved = traced->total_ns * (1 - times.after.ns / times.before.ns) * traced->in_span;
        found->stake_ns = integer_of(saved);
        total =
            (struct trial){timed_once(trace->span_ns),
                           timed_once(time_left(trace->span_ns, saved / or_else(trace->depth, 1)))};
    }
    set_measured_gain(found, times, total, source);
    found->extent_ns = UNKNOWN;
    found->gain_remark = traced ? "The time end to end is worked out from the kernel's." : NULL;
    if (found->cause->kind == KIND_PROBLEM && found->confidence < CONFIDENCE_HIGH)
        found->confidence =
            times.before.ns >= times.after.ns * 2 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
}

/* The finding that the best launch is the fix for, or NULL. */
static struct finding *launch_problem(const struct swept *kernel, struct findings *findings)
{
    struct arena *arena = kernel->on.arena;
    struct finding *found = launch_finding(findings, kernel->own->workload);
    for (const struct cause *const *cause = causes; *cause && !found; cause++) {
        if (!(*cause)->explains_gain || !(*cause)->explains_gain(kernel->on.kernel))
            continue;
        struct finding shown = finding_from_effect(*cause, &kernel->on);
        FOR_EACH (old, *findings) {
            if (same_problem(old, &shown))
                return old;
        }
        add_sentence(arena, &shown.evidence, "A launch with %s takes %s.",
                     word_launch(kernel->own, arena), format_time(kernel->own->kernel_ns).text);
        *(found = LIST_PUSH(arena, *findings)) = shown;
    }
    return found;
}

/* The first finding on the kernel, which is added if it takes too little time to have one. */
static struct finding *first_on(const struct swept *kernel, struct findings *findings)
{
    FOR_EACH (found, *findings) {
        if (text_equal(found->kernel, kernel->own->workload) &&
            (found->cause->kind == KIND_VERDICT ||
             (found->cause->scope == SCOPE_KERNEL && found->confidence > CONFIDENCE_LOW)))
            return found;
    }
    struct finding own = judge_kernel(&kernel->on);
    *LIST_PUSH(kernel->on.arena, *findings) = own;
    return &findings->items[findings->count - 1];
}

/* Why no other shape can be compared, as a clause that may be empty; NULL if one can. */
static const char *why_alone(const struct swept *kernel)
{
    const char *reason = NULL;
    if (kernel->choice.tried)
        return NULL;
    FOR_EACH (member, kernel->all) {
        if (!is_own(member->point) && member->point->status != POINT_SKIPPED)
            return "none is shown to give the same result for any input";
        reason = reason || is_own(member->point) ? reason : member->point->reason;
    }
    return reason ? reason : "";
}

static bool is_cut_short(const struct swept *kernel)
{
    return kernel->context.study->run.status != RUN_COMPLETE;
}

static void describe_checks(const struct swept *kernel, struct finding *found)
{
    struct arena *arena = kernel->on.arena;
    size_t counts[POINT_TIMEOUT + 1] = {0};
    FOR_EACH (member, kernel->all)
        counts[member->point->status] += !is_prefetched(member->point);
    double tolerance = measure_of(kernel, MEASURE_TOLERANCE);
    const char *line = arena_printf(
        arena, "%zu shape%s gave the program's own result, %s.", counts[POINT_OK],
        PLURAL(counts[POINT_OK]),
        tolerance > 0 ? arena_printf(arena, "within a relative tolerance of %.1g", tolerance)
        : measure_of(kernel, MEASURE_ANY_ORDER) > 0
            ? "in any order, as its order changes from run to run"
        : isnan(tolerance) ? "as far as it could be checked"
                           : "bit for bit");
    if (counts[POINT_WRONG])
        add_sentence(arena, &line, "%zu gave a wrong result.", counts[POINT_WRONG]);
    if (counts[POINT_SKIPPED])
        add_sentence(arena, &line, "%zu %s skipped.", counts[POINT_SKIPPED],
                     counts[POINT_SKIPPED] == 1 ? "was" : "were");
    if (counts[POINT_FAILED] + counts[POINT_TIMEOUT])
        add_sentence(arena, &line, "%zu failed or timed out.",
                     counts[POINT_FAILED] + counts[POINT_TIMEOUT]);
    if (is_cut_short(kernel))
        add_sentence(arena, &line, "The sweep was cut short, so a faster shape may exist.");
    *LIST_PUSH(arena, found->details) = line;
}

static void describe_best(const struct swept *kernel, const char *alone, struct finding *found)
{
    struct arena *arena = kernel->on.arena;
    const struct point *own = kernel->own, *best = kernel->context.others.best;
    if (alone)
        *LIST_PUSH(arena, found->details) = arena_printf(
            arena, "No other launch shape could be tried%s%s.", *alone ? ": " : "", alone);
    else if (!best)
        *LIST_PUSH(arena, found->details) =
            arena_printf(arena, "No launch shape is clearly faster than the program's own: %s, %s.",
                         word_launch(own, arena), format_time(own->kernel_ns).text);
    /* Blocks that repeat each other's work are no launch to copy. */
    else if (!kernel->context.others.one_block_suffices || point_blocks(best) == 1)
        *LIST_PUSH(arena, found->details) =
            arena_printf(arena, "Best launch: %s, %s against %s with the program's own %s.",
                         word_launch(best, arena), format_time(best->kernel_ns).text,
                         format_time(own->kernel_ns).text, word_launch(own, arena));
}

static void describe_sweep(const struct swept *kernel, struct finding *found)
{
    struct arena *arena = kernel->on.arena;
    const struct point *own = kernel->own, *faster = kernel->context.others.best,
                       *best = faster ? faster : own;
    const char *alone = why_alone(kernel);
    if (found->pattern || kernel->context.others.busy_threads > 0)
        return;
    found->swept = true;
    describe_best(kernel, alone, found);
    /* The other block sizes are in the scalings; one screen has room for these. */
    FOR_EACH (scaling, kernel->scalings) {
        if (!points_differing(scaling->first, own, ON_BLOCK) ||
            !points_differing(scaling->first, best, ON_BLOCK))
            *LIST_PUSH(arena, found->details) = arena_printf(
                arena, "Blocks of %s%s%s: %s.", point_value(arena, scaling->first, ON_BLOCK),
                scaling->first->mode ? ", " : "", scaling->first->mode ? scaling->first->mode : "",
                scaling->sentence);
        if (!points_differing(scaling->first, own, ON_BLOCK | ON_MODE))
            add_figure(arena, found, "knee_blocks", real_of(point_blocks(scaling->knee)));
    }
    if (!alone || is_cut_short(kernel))
        describe_checks(kernel, found);
    add_figure(arena, found, "best_blocks", real_of(point_blocks(best)));
    add_figure(arena, found, "best_threads", real_of(point_threads(best)));
}

static bool needs_edit(const struct swept *kernel, const struct findings *findings)
{
    FOR_EACH (found, *findings) {
        if (found->cause->needs_edit && found->confidence > CONFIDENCE_LOW &&
            text_equal(found->kernel, kernel->own->workload))
            return true;
    }
    return false;
}

static double best_ratio(const struct swept *kernel)
{
    return real_of(kernel->own->kernel_ns) / real_of(kernel->context.others.best->kernel_ns);
}

static bool is_clear_problem(const struct finding *found)
{
    return found->cause->kind == KIND_PROBLEM && found->confidence == CONFIDENCE_HIGH;
}

/* A clear problem keeps its fix if that promises far more than the launch gains. */
static bool keeps_own_fix(const struct swept *kernel, const struct finding *found)
{
    return is_clear_problem(found) && (1 - 1 / best_ratio(kernel)) * ESTIMATE_DISCOUNT <
                                          or_else(1 - 1 / found->kernel_gain.ratio, UNKNOWN_SAVING);
}

/* Where the launch leaves much of the cause, the cause's own fix follows it. */
static void advise_launch(const struct swept *kernel, struct finding *found, bool cures)
{
    struct arena *arena = kernel->on.arena;
    const struct point *best = kernel->context.others.best;
    const char *own_advice = found->advice;
    measure(kernel, best, arena_printf(arena, "with %s", word_launch(best, arena)), found);
    word_launch_fix(
        found, &kernel->on,
        launch_rule(kernel->context.study, &kernel->choice, kernel->on.kernel->short_name, arena));
    if (found->cause->needs_blocks && !best_adds_threads(&kernel->context.others) &&
        kernel->on.kernel->occupancy.waves < LOW_OCCUPANCY)
        found->sequel = "That still leaves most of the GPU idle. Let a warp or a block share the "
                        "work that one thread does now.";
    else if (point_threads(best) <= WARP_SIZE / 2)
        found->sequel = "That still leaves half of each warp or more idle. Change the kernel so "
                        "that blocks of 128 threads share the work.";
    else if (!cures && found->cause->kind != KIND_VERDICT && best_ratio(kernel) < CLEAR_GAIN_RATIO)
        found->sequel = own_advice;
}

/* The counters give the bytes that a launch stores, and the sweep those that it changes. */
static void advise_on_running_sum(const struct swept *kernel, struct finding *found)
{
    struct arena *arena = kernel->on.arena;
    const struct kernel_facts *facts = kernel->on.kernel;
    double times = share_of(stored_bytes(facts), measure_of(kernel, MEASURE_CHANGED));
    struct sites hot = sites_in_kernel(kernel->on.run->profile, arena, facts->name);
    const char *array = times >= MANY_STORES && hot.count && hot.items->share >= MAJOR_SHARE &&
                                !facts->others.one_block_suffices
                            ? array_added_to(hot.items->site, arena)
                            : NULL;
    if (!array || found->cause->kind == KIND_VERDICT)
        return;
    hot.count = 1;
    found->experiment = found->experiment ? found->experiment : "local-sum";
    found->sites = sites_inserted(found->sites, 0, hot, arena);
    found->advice =
        arena_printf(arena,
                     "Line %lld stores each result about %s times: sum in a local variable and "
                     "store it in %s once, unless other threads read it meanwhile. For more: %s",
                     (long long)hot.items->site->line, COUNT(times), array, found->advice);
}

/* A problem that promises far more than the launch, which then cures only a part; or NULL. */
static struct finding *larger_problem(const struct swept *kernel, struct findings *findings)
{
    FOR_EACH (found, *findings) {
        if (text_equal(found->kernel, kernel->own->workload) && is_clear_problem(found) &&
            found->cause->fixed_by != VARY_LAUNCH &&
            found->kernel_gain.ratio >= CLEAR_GAIN_RATIO * best_ratio(kernel) &&
            !keeps_own_fix(kernel, found))
            return found;
    }
    return NULL;
}

/* Gives each measured gain to the finding whose fix it is. */
static void add_gains(const struct swept *kernel, struct findings *findings,
                      struct diagnosis *diagnosis)
{
    struct arena *arena = kernel->on.arena;
    const struct other_launches *others = &kernel->context.others;
    FOR_EACH (found, *findings) {
        if (others->prefetched && text_equal(found->cause->fix_mode, others->prefetched->mode) &&
            text_equal(found->kernel, kernel->own->workload)) {
            measure(kernel, others->prefetched, "for one launch with its data prefetched", found);
            describe_sweep(kernel, found);
            return;
        }
    }
    /* A library chooses its own launches. */
    bool helps =
        others->best && !is_library_kernel(kernel->on.kernel) && !needs_edit(kernel, findings);
    struct finding *larger = helps ? larger_problem(kernel, findings) : NULL;
    struct finding *cured = helps && !larger ? launch_problem(kernel, findings) : NULL;
    struct finding *found = larger ? larger : cured ? cured : first_on(kernel, findings);
    advise_on_running_sum(kernel, found);
    if (helps && !found->pattern && (cured || !keeps_own_fix(kernel, found))) {
        advise_launch(kernel, found, cured != NULL);
    } else if (others->busy_ns > 0 && found->cause->fixed_by == VARY_LAUNCH &&
               found->cause->needs_edit) {
        measure(kernel, point_of_launch(NULL, NAN, NAN, others->busy_ns, arena),
                "with a grid that just covers its arrays", found);
    } else if (!others->best && found->cause->fixed_by == VARY_LAUNCH &&
               !found->cause->needs_edit && kernel->choice.tried && !is_cut_short(kernel)) {
        add_sentence(
            arena, &found->gain_remark,
            "The launch shapes that were tried gain nothing, so the kernel must change too.");
    }
    if (helps)
        note_tried(diagnosis, kernel->own->workload, "another launch", best_ratio(kernel), arena);
    else if (!others->best && !others->busy_ns && kernel->choice.tried)
        note_tried(diagnosis, kernel->own->workload, "other launches", 1, arena);
    describe_sweep(kernel, found);
}

const char *contrast_sweep(const struct profile *sweep, const struct run_facts *trace,
                           struct findings *findings, struct diagnosis *diagnosis,
                           struct arena *arena)
{
    struct members all = {0};
    LIST(struct swept) swept = {0};
    members_add_all(arena, &all, sweep);
    struct groups kernels = members_group(arena, all, ON_KERNEL | ON_SECTION);
    FOR_EACH (points, kernels) {
        struct swept kernel = {.context.study = sweep, .all = *points};
        const struct point *point = points->items[0].point;
        if (gather(&kernel, trace, arena))
            *LIST_PUSH(arena, swept) = kernel;
        else if (!trace || !profile_property(trace->profile, PROPERTY_MISSING ROLE_SWEEP))
            add_note(diagnosis, arena, "%s was not swept: %s.",
                     kernel_short_name(arena, point->workload),
                     point->reason ? point->reason : "its own launch was not measured");
    }
    if (trace && swept.count)
        *findings = judge_run(trace, arena);
    FOR_EACH (kernel, swept) {
        if (!kernel->context.traced)
            *LIST_PUSH(arena, *findings) = *observe_point(&kernel->context, arena);
        size_t count = findings->count;
        add_gains(kernel, findings, diagnosis);
        /* Only the first kernel is described even if the sweep has found nothing. */
        if (kernel != swept.items && findings->count > count &&
            findings->items[count].gain_kind != GAIN_MEASURED)
            findings->count = count;
        FOR_EACH (scaling, kernel->scalings)
            *LIST_PUSH(arena, diagnosis->scalings) = *scaling;
    }
    return swept.count ? swept.items[0].own->workload : NULL;
}
