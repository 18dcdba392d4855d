/* A sweep of a user's kernel: the knee for each block size, the cliffs, and the best launch against
 * the program's own. Only shapes whose result was right have times, so no other can be the best. */
#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/wording.h"
#include "gpu/data_sheets.h"
#include "model/experiment.h"
#include "model/kernel_name.h"

/* Blocks that are no larger may end faster than an SM can start new ones. */
#define SMALL_BLOCK_THREADS 64
#define FAR_FEWER 4

/* One kernel of a sweep, as the program has its data. */
struct swept {
    const struct point_reader *reader;
    struct point_context context;
    struct members all; /* of any status and mode */
    struct shapes shapes;
    const struct point *own, *best, *own_prefetched;
    LIST(struct scaling) scalings;
    struct arena *arena;
};

static bool is_own(const struct point *point)
{
    return text_equal(point->grid_rule, GRID_RULE_OWN);
}

static bool is_timed(const struct point *point)
{
    return point->status == POINT_OK && point->kernel_ns > 0;
}

static bool is_prefetched(const struct point *point)
{
    return text_equal(point->mode, cause_page_faults.fix_mode);
}

bool is_sweep(const struct profile *study)
{
    return text_equal(profile_property(study, PROPERTY_ROLE), ROLE_SWEEP);
}

static double measure_of(const struct swept *kernel, const char *name)
{
    return profile_measure(kernel->reader->study, kernel->own->id, name);
}

/* The trace's launches of the kernel with the program's own shape, or else its longest. */
static const struct kernel_facts *traced_launch(const struct run_facts *trace,
                                                const struct point *own)
{
    FOR_EACH (kernel, trace->kernels) {
        if (kernel->blocks == real_of(point_blocks(own)) &&
            kernel->threads == real_of(point_threads(own)) &&
            text_equal(kernel->name, own->workload))
            return kernel;
    }
    return kernel_in(trace, own->workload);
}

/* Tests the smallest grid against the largest, where the sweep saw one block give the whole result.
 */
static const struct finding *repeated_work(const struct swept *kernel)
{
    const struct point *ends[] = {kernel->own, kernel->own};
    FOR_EACH (member, kernel->all) {
        const struct point *point = member->point;
        if (!is_timed(point) || point_threads(point) != point_threads(kernel->own) ||
            (kernel->own_prefetched && !is_prefetched(point)))
            continue;
        ends[0] = point_blocks(point) <= point_blocks(ends[0]) ? point : ends[0];
        ends[1] = point_blocks(point) >= point_blocks(ends[1]) ? point : ends[1];
    }
    if (measure_of(kernel, MEASURE_REPEATS) != 1 ||
        is_faster(timed_kernel(ends[1]), timed_kernel(ends[0])))
        return NULL;
    struct arena *arena = kernel->arena;
    struct run_facts facts =
        point_facts(kernel->reader, kernel->own, &kernel->context, false, arena);
    struct subject on = {&facts, facts.kernels.items, arena};
    struct finding *found = arena_alloc(arena, 1, sizeof *found);
    *found = finding_from_effect(&cause_redundant_work, &on);
    found->runs.items[0] = kernel->reader->study;
    found->confidence = CONFIDENCE_HIGH;
    found->headline = arena_printf(
        arena,
        "Each block of %s does all of the work instead of its share, so more blocks cannot help.",
        on.kernel->short_name);
    add_sentence(arena, &found->evidence,
                 "One block gives the same result as the whole grid. A launch takes %s with %s, "
                 "and %s with %s.",
                 format_time(ends[0]->kernel_ns).text, word_launch(ends[0], arena),
                 format_time(ends[1]->kernel_ns).text, word_launch(ends[1], arena));
    return found;
}

static void judge_shapes(struct swept *kernel, const struct finding *repeated)
{
    struct arena *arena = kernel->arena;
    struct members timed = {0};
    FOR_EACH (member, kernel->all) {
        if (is_timed(member->point))
            *LIST_PUSH(arena, timed) = *member;
    }
    struct groups launches = members_group(arena, timed, ON_BLOCK | ON_BLOCKS);
    FOR_EACH (modes, launches) {
        struct point_context context = kernel->context;
        FOR_EACH (member, *modes)
            context.prefetched = is_prefetched(member->point) ? member->point : context.prefetched;
        FOR_EACH (member, *modes) {
            const struct point *point = member->point;
            struct finding *limit = arena_alloc(arena, 1, sizeof *limit);
            *limit = observe_point(kernel->reader, point, &context, false);
            /* Without counters, the bytes behind a limit are only those of the arguments. */
            if (limit->cause->kind == KIND_LIMIT &&
                !(context.traced && context.traced->counters.any)) {
                limit->confidence = CONFIDENCE_MEDIUM;
                add_sentence(
                    arena, &limit->evidence,
                    "That assumes that it reads its arrays once, and writes what it changes.");
            }
            bool waits = limit->cause->fixed_by & VARY_MODE;
            *LIST_PUSH(arena, kernel->shapes) =
                (struct shape){point, repeated && !waits ? repeated : limit};
            if (!is_prefetched(point) && point->kernel_ns < kernel->best->kernel_ns)
                kernel->best = point;
        }
    }
    struct groups sizes = members_group(arena, timed, ON_BLOCK | ON_MODE);
    FOR_EACH (size, sizes) {
        struct shapes shapes = {0};
        FOR_EACH (member, *size)
            *LIST_PUSH(arena, shapes) = *shape_at(kernel->shapes, member->point);
        struct scaling scaling = scaling_of(kernel->reader->study, shapes, arena);
        if (scaling.first != scaling.last)
            *LIST_PUSH(arena, kernel->scalings) = scaling;
    }
}

static const struct scaling *own_scaling(const struct swept *kernel)
{
    FOR_EACH (scaling, kernel->scalings) {
        if (!points_differing(scaling->first, kernel->own, ON_BLOCK | ON_MODE))
            return scaling;
    }
    return NULL;
}

/* The cause of a launch that another one beats, where the tests found none. */
static const struct cause *cause_of_gain(const struct swept *kernel)
{
    const struct point *own = kernel->own, *best = kernel->best;
    const struct scaling *scaling = own_scaling(kernel);
    double waves =
        real_of(point_blocks(own)) / real_of(own->blocks_per_sm) /
        real_of(device_with_limits(profile_point_device(kernel->reader->study, own)).sm_count);
    for (size_t i = 0; scaling && i < scaling->cliffs.count; i++) {
        if (point_blocks(scaling->cliffs.items[i].after) == point_blocks(own))
            return &cause_tail_wave;
    }
    if (point_threads(own) % WARP_SIZE != 0 && point_threads(best) % WARP_SIZE == 0)
        return &cause_partial_warps;
    if (waves < 1 && real_of(point_blocks(best)) * real_of(point_threads(best)) >
                         real_of(point_blocks(own)) * real_of(point_threads(own)))
        return &cause_too_few_threads;
    if (real_of(best->blocks_per_sm) * real_of(point_threads(best)) >
        real_of(own->blocks_per_sm) * real_of(point_threads(own)))
        return &cause_low_occupancy;
    if (own->block_y > 1 && own->block_x < SECTOR_WORDS && best->block_x > own->block_x)
        return &cause_uncoalesced;
    if (waves > 1 && waves / ceil(waves) <= 1 - IDLE_SHARE)
        return &cause_tail_wave;
    return point_threads(own) <= SMALL_BLOCK_THREADS && point_threads(best) > point_threads(own)
               ? &cause_low_occupancy
               : NULL;
}

/* The finding of that cause on the kernel; `own` is added if there is none. */
static struct finding *adopt(const struct swept *kernel, struct findings *findings,
                             const struct finding *own)
{
    FOR_EACH (found, *findings) {
        if (same_problem(found, own) && own->cause->kind != KIND_VERDICT)
            return found;
    }
    struct finding *found = LIST_PUSH(kernel->arena, *findings);
    *found = *own;
    found->kernel = kernel->own->workload;
    const struct kernel_facts *traced = kernel->context.traced;
    if (!traced)
        return found;
    /* Its gain was that of one launch. */
    double ratio = found->kernel_gain.ratio;
    found->runs.items[0] = kernel->context.trace->profile;
    if (ratio > 0)
        set_kernel_gain(&(struct subject){kernel->context.trace, traced, kernel->arena}, found,
                        found->gain_kind, 1 / ratio);
    if (found->cause->kind == KIND_LIMIT)
        found->extent_ns = integer_of(traced->total_ns * traced->in_span);
    if (!found->sites.count)
        found->sites =
            sites_in_kernel(kernel->context.trace->profile, kernel->arena, found->kernel);
    return found;
}

static struct time_taken scaled(struct time_taken time, double factor)
{
    return (struct time_taken){time.ns * factor, time.low * factor, time.high * factor};
}

/* The gain of one launch, for all the launches that the program makes with that shape. */
static void measure(const struct swept *kernel, const struct point *twin, const char *source,
                    struct finding *found)
{
    const struct kernel_facts *traced = kernel->context.traced;
    const struct run_facts *trace = kernel->context.trace;
    bool paged = twin->mode && !text_equal(twin->mode, kernel->own->mode);
    double calls = traced && !paged ? or_else(traced->calls, 1) : 1;
    struct trial times = {scaled(timed_kernel(kernel->own), calls),
                          scaled(timed_kernel(twin), calls)};
    struct trial total = {timed_total(kernel->own), timed_total(twin)};
    if (traced && !paged) {
        double saved = traced->total_ns * (1 - times.after.ns / times.before.ns) * traced->in_span;
        found->stake_ns = integer_of(saved);
        total =
            (struct trial){timed_once(trace->span_ns),
                           timed_once(time_left(trace->span_ns, saved / or_else(trace->depth, 1)))};
    }
    set_measured_gain(found, times, total, source);
    found->extent_ns = UNKNOWN;
    if (traced && !paged)
        found->gain_remark = "The time end to end is worked out from the kernel's.";
    if (found->cause->kind != KIND_PROBLEM)
        return;
    if (times.before.ns >= times.after.ns * 2)
        found->confidence = CONFIDENCE_HIGH;
    else if (found->confidence == CONFIDENCE_LOW)
        found->confidence = CONFIDENCE_MEDIUM;
}

static struct finding *first_on(const struct findings *findings, const char *kernel, bool verdicts)
{
    FOR_EACH (found, *findings) {
        if (text_equal(found->kernel, kernel) && found->cause->scope == SCOPE_KERNEL && !verdicts &&
            found->confidence > CONFIDENCE_LOW)
            return found;
        if (verdicts && text_equal(found->kernel, kernel) && found->cause->kind == KIND_VERDICT)
            return found;
    }
    return NULL;
}

/* The finding that the best launch is the fix for. */
static struct finding *launch_problem(const struct swept *kernel, struct findings *findings,
                                      const struct finding *limit)
{
    struct arena *arena = kernel->arena;
    struct finding *found = launch_finding(findings, kernel->own->workload);
    if (found || limit->cause->fixed_by == VARY_LAUNCH)
        return found ? found : adopt(kernel, findings, limit);
    const struct cause *cause = cause_of_gain(kernel);
    if (!cause)
        return NULL;
    struct run_facts facts =
        point_facts(kernel->reader, kernel->own, &kernel->context, false, arena);
    struct finding own =
        finding_from_effect(cause, &(struct subject){&facts, facts.kernels.items, arena});
    own.runs.items[0] = kernel->reader->study;
    add_sentence(arena, &own.evidence, "A launch with %s takes %s.",
                 word_launch(kernel->own, arena), format_time(kernel->own->kernel_ns).text);
    return adopt(kernel, findings, &own);
}

/* Why no other shape was launched, as a clause that may be empty; NULL if one was. */
static const char *why_alone(const struct swept *kernel)
{
    const char *reason = NULL;
    FOR_EACH (member, kernel->all) {
        if (is_own(member->point))
            continue;
        if (member->point->status != POINT_SKIPPED)
            return NULL;
        reason = reason ? reason : member->point->reason;
    }
    return reason ? reason : "";
}

static bool is_cut_short(const struct swept *kernel)
{
    return kernel->reader->study->run.status != RUN_COMPLETE;
}

static void describe_checks(const struct swept *kernel, struct finding *found)
{
    struct arena *arena = kernel->arena;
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

static void describe_sweep(const struct swept *kernel, bool faster, struct finding *found)
{
    struct arena *arena = kernel->arena;
    const struct scaling *own = own_scaling(kernel);
    const struct point *best = faster ? kernel->best : kernel->own;
    const char *alone = why_alone(kernel);
    *LIST_PUSH(arena, found->details) =
        alone
            ? arena_printf(arena, "No other launch shape was tried%s%s.", *alone ? ": " : "", alone)
        : faster ? arena_printf(arena, "Best launch: %s, %s against %s with the program's own %s.",
                                word_launch(best, arena), format_time(best->kernel_ns).text,
                                format_time(kernel->own->kernel_ns).text,
                                word_launch(kernel->own, arena))
                 : arena_printf(arena,
                                "No launch shape is clearly faster than the program's own: %s, %s.",
                                word_launch(best, arena), format_time(best->kernel_ns).text);
    /* The other block sizes are in the scalings; one screen has room for these. */
    FOR_EACH (scaling, kernel->scalings) {
        if (!points_differing(scaling->first, kernel->own, ON_BLOCK) ||
            !points_differing(scaling->first, best, ON_BLOCK))
            *LIST_PUSH(arena, found->details) = arena_printf(
                arena, "Blocks of %s%s%s: %s.", point_value(arena, scaling->first, ON_BLOCK),
                scaling->first->mode ? ", " : "", scaling->first->mode ? scaling->first->mode : "",
                scaling->sentence);
    }
    if (!alone || is_cut_short(kernel))
        describe_checks(kernel, found);
    add_figure(arena, found, "best_blocks", real_of(point_blocks(best)));
    add_figure(arena, found, "best_threads", real_of(point_threads(best)));
    if (own && isnan(figure_of(found, "knee_blocks")))
        add_figure(arena, found, "knee_blocks", real_of(point_blocks(own->knee)));
}

/* Without counters, only the rate of blocks speaks for `latency-bound`. A grid of far fewer blocks
 * that is no faster refutes that. */
static bool refutes_block_rate(const struct swept *kernel)
{
    bool counted = kernel->context.traced && kernel->context.traced->counters.any;
    FOR_EACH (member, kernel->all) {
        if (!counted && is_timed(member->point) && !is_prefetched(member->point) &&
            point_blocks(member->point) <= point_blocks(kernel->own) / FAR_FEWER &&
            real_of(member->point->kernel_ns) <= real_of(kernel->own->kernel_ns) * KNEE_RATIO)
            return true;
    }
    return false;
}

/* Those of one cause, or with NULL all that are about the kernel itself. */
static void drop_findings(struct findings *findings, const char *kernel, const struct cause *cause)
{
    size_t kept = 0;
    FOR_EACH (old, *findings) {
        if (old->cause->scope != SCOPE_KERNEL || !text_equal(old->kernel, kernel) ||
            (cause && old->cause != cause))
            findings->items[kept++] = *old;
    }
    findings->count = kept;
}

static void judge_swept(struct swept *kernel, struct findings *findings)
{
    struct arena *arena = kernel->arena;
    const char *name = kernel->own->workload;
    const struct finding *repeated = repeated_work(kernel);
    judge_shapes(kernel, repeated);
    const struct finding *limit = shape_at(kernel->shapes, kernel->own)->limit;
    bool faster =
        real_of(kernel->own->kernel_ns) >= real_of(kernel->best->kernel_ns) * KNEE_RATIO &&
        is_faster(timed_kernel(kernel->best), timed_kernel(kernel->own));
    bool waits = limit->cause->fix_mode && kernel->own_prefetched;
    if (limit == repeated) {
        /* All else that is found in it is about work that it should not be doing. */
        drop_findings(findings, name, NULL);
    } else if (!faster && refutes_block_rate(kernel)) {
        drop_findings(findings, name, &cause_latency_bound);
        if (limit->cause == &cause_latency_bound)
            limit = shape_at(kernel->shapes, kernel->best)->limit;
    }
    struct finding *found = limit == repeated || waits ? adopt(kernel, findings, limit)
                            : faster                   ? launch_problem(kernel, findings, limit)
                                                       : NULL;
    bool has_cause = found != NULL;
    found = found ? found : first_on(findings, name, false);
    if (!found && limit->cause->kind == KIND_VERDICT)
        found = first_on(findings, name, true);
    found = found ? found : adopt(kernel, findings, limit);
    if (limit == repeated && kernel->context.traced)
        set_kernel_gain(&(struct subject){kernel->context.trace, kernel->context.traced, arena},
                        found, GAIN_ESTIMATE, 1 / real_of(point_blocks(kernel->own)));
    if (waits) {
        measure(kernel, kernel->own_prefetched, "for one launch with its data prefetched", found);
    } else if (faster && (has_cause || found->cause->kind != KIND_PROBLEM ||
                          found->confidence < CONFIDENCE_HIGH)) {
        measure(kernel, kernel->best,
                arena_printf(arena, "with %s", word_launch(kernel->best, arena)), found);
        if (limit == repeated)
            add_sentence(arena, &found->gain_remark,
                         "That only repeats less work; sharing the work gains more.");
        else
            word_launch_fix(found, kernel->best,
                            kernel->context.traced ? kernel->context.traced->short_name
                                                   : kernel_short_name(arena, name),
                            arena);
    } else if (!faster && found->cause->fixed_by == VARY_LAUNCH && !why_alone(kernel) &&
               !is_cut_short(kernel)) {
        add_sentence(arena, &found->gain_remark,
                     "Another launch shape alone gains nothing: the kernel or its problem size "
                     "must change too.");
    }
    found->swept = true;
    describe_sweep(kernel, faster, found);
}

const char *contrast_sweep(const struct profile *sweep, const struct run_facts *trace,
                           struct findings *findings, struct diagnosis *diagnosis,
                           struct arena *arena)
{
    struct point_reader reader = point_reader_of(sweep, arena);
    struct members all = {0};
    const char *first = NULL;
    members_add_all(arena, &all, sweep);
    struct groups kernels = members_group(arena, all, ON_KERNEL | ON_SECTION);
    FOR_EACH (points, kernels) {
        struct swept kernel = {.reader = &reader, .all = *points, .arena = arena};
        FOR_EACH (member, *points) {
            if (is_own(member->point) && is_timed(member->point))
                *(is_prefetched(member->point) ? &kernel.own_prefetched : &kernel.own) =
                    member->point;
        }
        if (!kernel.own) {
            const struct point *point = points->items[0].point;
            if (!trace || !profile_property(trace->profile, PROPERTY_MISSING ROLE_SWEEP))
                add_note(diagnosis, arena, "%s was not swept: %s.",
                         kernel_short_name(arena, point->workload),
                         point->reason ? point->reason : "its own launch was not measured");
            continue;
        }
        kernel.best = kernel.own;
        kernel.context =
            (struct point_context){.own = kernel.own,
                                   .trace = trace,
                                   .traced = trace ? traced_launch(trace, kernel.own) : NULL};
        judge_swept(&kernel, findings);
        FOR_EACH (scaling, kernel.scalings)
            *LIST_PUSH(arena, diagnosis->scalings) = *scaling;
        first = first ? first : kernel.own->workload;
    }
    return first;
}
