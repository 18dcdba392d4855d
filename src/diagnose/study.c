/* The findings of a study: where scaling stops, then each cause at its worst point. */
#include "diagnose/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/modes.h"

struct study {
    const struct profile *profile;
    struct judged_points points;
    struct arena *arena;
    struct findings findings;
};

/* Two runs of a study agree about this closely, so among closer points the earlier is named. */
#define TIE_RATIO 1.02

static bool beats(int64_t ns, int64_t rival_ns)
{
    return ns > 0 && real_of(ns) * TIE_RATIO < real_of(rival_ns);
}

/* The comparable point with the shortest kernel, or the shortest time end to end; it may be
 * `point` itself. A mode that uploads nothing is no fair comparison. */
static const struct point *best_beside(const struct study *study, const struct point *point,
                                       unsigned axes, bool end_to_end)
{
    const struct point *best = point;
    FOR_EACH (judged, study->points) {
        const struct point *other = judged->point;
        bool better = end_to_end ? beats(other->total_ns, best->total_ns)
                                 : beats(other->kernel_ns, best->kernel_ns);
        if (better && !point_order(point, other, axes) &&
            (text_equal(other->mode, point->mode) || !mode_has(other->mode, MODE_NO_UPLOAD)))
            best = other;
    }
    return best;
}

/* The fastest launch of the same problem in another mode, or NULL. */
static const struct point *best_in_mode(const struct study *study, const struct point *point,
                                        const char *mode)
{
    FOR_EACH (other, study->points) {
        if (text_equal(other->point->mode, mode) &&
            !point_order(point, other->point, VARY_MODE | VARY_LAUNCH))
            return best_beside(study, other->point, VARY_LAUNCH, false);
    }
    return NULL;
}

/* The point that has the fix. For page faults that is prefetching, if the study tried it. */
static const struct point *mended_twin(const struct study *study, const struct judged_point *judged)
{
    const struct point *point = judged->point;
    const struct cause *cause = judged->limit.cause;
    const struct point *twin =
        cause == &cause_page_faults ? best_in_mode(study, point, "prefetch") : NULL;
    if (twin)
        return twin;
    twin = best_beside(study, point, cause->fixed_by, false);
    /* A variant may dictate its launch, and then only another variant can mend it. */
    if (!is_movement(cause) && real_of(point->kernel_ns) < real_of(twin->kernel_ns) * KNEE_RATIO)
        return best_beside(study, point, VARY_PATTERN | VARY_LAUNCH, false);
    if (!is_movement(cause) || twin == point)
        return twin;
    /* Several modes have the same resident kernel: take the one that is best end to end. */
    double slowest_resident_ns = real_of(twin->kernel_ns) * 2;
    FOR_EACH (other, study->points) {
        const struct point *rival = other->point;
        bool better =
            beats(rival->total_ns, twin->total_ns) ||
            (!beats(twin->total_ns, rival->total_ns) && beats(rival->kernel_ns, twin->kernel_ns));
        if (better && real_of(rival->kernel_ns) <= slowest_resident_ns &&
            !mode_has(rival->mode, MODE_NO_UPLOAD) && !point_order(point, rival, cause->fixed_by))
            twin = rival;
    }
    return twin;
}

static const char *block_text(const struct point *point, struct arena *arena)
{
    return point->block_y > 1 ? arena_printf(arena, "%lldx%lld", (long long)point->block_x,
                                             (long long)point->block_y)
                              : arena_printf(arena, "%lld", (long long)point->block_x);
}

/* Names a point by what sets it apart from `other`, or in full if that is NULL. */
static const char *point_phrase(const struct point *point, const struct point *other,
                                struct arena *arena)
{
    const char *text = NULL;
    if (point->variant && other && !text_equal(point->variant, other->variant))
        add_sentence(arena, &text, "variant %s,", point->variant);
    if (point->mode && (!other || !text_equal(point->mode, other->mode)))
        add_sentence(arena, &text, "mode %s,", point->mode);
    if (!other)
        add_sentence(arena, &text, "n = %s,", format_size(point->n).text);
    if (other ? point->stride != other->stride : point->stride > 1)
        add_sentence(arena, &text, "stride %s,", format_count(point->stride).text);
    if (other ? point->per_thread != other->per_thread && known(point->per_thread)
              : point->per_thread > 1)
        add_sentence(arena, &text, "%s a thread,", format_count(point->per_thread).text);
    if (!text || !other || point_blocks(point) != point_blocks(other) ||
        point->block_x != other->block_x)
        add_sentence(arena, &text, "%s block%s of %s,", format_count(point_blocks(point)).text,
                     PLURAL(point_blocks(point)), block_text(point, arena));
    return arena_strndup(arena, text, strlen(text) - 1);
}

/* Adds " --flag a" or " --flag a,b". Either value may be NULL. */
static void add_flag(struct buffer *command, const char *flag, const char *a, const char *b)
{
    if (!a)
        return;
    buffer_printf(command, " --%s ", flag);
    buffer_add_shell_word(command, a);
    if (b && !text_equal(a, b)) {
        buffer_add(command, ",");
        buffer_add_shell_word(command, b);
    }
}

static const char *axis_text(int64_t value, int64_t usual, struct arena *arena)
{
    return known(value) && value != usual ? arena_strdup(arena, format_size(value).text) : NULL;
}

/* The command that measures a point and its twin again, side by side. */
static const char *rerun_command(const struct point *a, const struct point *b, const char *more,
                                 struct arena *arena)
{
    struct buffer command = {0};
    buffer_add(&command, "umprof run");
    add_flag(&command, "kernel", a->workload, NULL);
    add_flag(&command, "variant", a->variant, b->variant);
    add_flag(&command, "type", text_equal(a->type, "float") ? NULL : a->type, NULL);
    add_flag(&command, "mode", a->mode, b->mode);
    add_flag(&command, "n",
             known(a->width)
                 ? arena_printf(arena, "%lldx%lld", (long long)a->height, (long long)a->width)
                 : axis_text(a->n, 0, arena),
             NULL);
    add_flag(&command, "per-thread",
             axis_text(a->per_thread, a->per_thread == b->per_thread ? 1 : 0, arena),
             axis_text(b->per_thread, 0, arena));
    add_flag(&command, "stride", axis_text(a->stride, a->stride == b->stride ? 1 : 0, arena),
             axis_text(b->stride, 0, arena));
    add_flag(&command, "shift", axis_text(a->shift, 0, arena), NULL);
    add_flag(&command, "block", block_text(a, arena), block_text(b, arena));
    add_flag(&command, "grid", a->grid_rule, b->grid_rule);
    buffer_add(&command, more);
    const char *text = arena_strdup(arena, buffer_text(&command));
    buffer_free(&command);
    return text;
}

static void set_measured_gain(struct finding *found, const struct point *point,
                              const struct point *twin, struct arena *arena)
{
    found->gain_kind = GAIN_MEASURED;
    found->gain_remark = NULL;
    found->gain_source = arena_printf(arena, "with %s", point_phrase(twin, point, arena));
    found->kernel_gain = gain_of(real_of(point->kernel_ns), real_of(twin->kernel_ns));
    found->total_gain = gain_of(real_of(point->total_ns), real_of(twin->total_ns));
    if (found->cause == &cause_page_faults)
        add_sentence(arena, &found->gain_remark,
                     "The transfer moves out of the kernel but is not removed.");
}

/* A point's limit as a finding, with what its twin gained. */
static struct finding finding_at(const struct study *study, const struct judged_point *judged)
{
    struct arena *arena = study->arena;
    struct finding found = judged->limit;
    const struct point *point = judged->point;
    const struct point *twin =
        found.cause->kind == KIND_PROBLEM ? mended_twin(study, judged) : point;
    found.evidence =
        arena_printf(arena, "With %s, the kernel takes %s. %s", point_phrase(point, NULL, arena),
                     format_time(point->kernel_ns).text, found.evidence);
    bool gains = real_of(point->kernel_ns) >= real_of(twin->kernel_ns) * KNEE_RATIO;
    struct point untried = *point;
    if (gains) {
        set_measured_gain(&found, point, twin, arena);
        found.stake_ns = point->kernel_ns - twin->kernel_ns;
        if (point->kernel_ns / 2 >= twin->kernel_ns)
            found.confidence = CONFIDENCE_HIGH; /* the twin bears it out */
        if (found.cause == &cause_host_memory && twin->total_ns >= point->total_ns)
            add_sentence(arena, &found.advice, "For a single pass, as here, it gains nothing.");
    } else {
        untried.mode = found.cause == &cause_host_memory ? "pinned" : "prefetch";
        twin = is_movement(found.cause) && found.cause != &cause_copy_dominated ? &untried : point;
    }
    bool wants_counters = !is_movement(found.cause) && found.cause != &cause_launch_overhead &&
                          found.confidence != CONFIDENCE_HIGH;
    found.confirm = rerun_command(point, twin, wants_counters ? " --metrics diagnose" : "", arena);
    found.expect = NULL;
    return found;
}

static bool has_cause(const struct study *study, const struct cause *cause)
{
    FOR_EACH (found, study->findings) {
        if (found->cause == cause)
            return true;
    }
    return false;
}

static double transfer_share(const struct point *point)
{
    return 1 - share_of(real_of(point->kernel_ns), real_of(point->total_ns));
}

static void add_sweep_finding(struct study *study, const struct sweeps *sweeps)
{
    const struct sweep *leading = leading_sweep(sweeps);
    struct finding found = finding_at(study, leading->plateau);
    tell_sweeps(sweeps, leading, &found, study->arena);
    *LIST_PUSH(study->arena, study->findings) = found;
}

static int by_falling_stake(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->stake_ns != b->stake_ns)
        return a->stake_ns < b->stake_ns ? 1 : -1;
    return strcmp(a->cause->name, b->cause->name);
}

static bool is_resident(const struct point *point)
{
    return !mode_has(point->mode, MODE_ON_DEMAND | MODE_HOST_RESIDENT | MODE_CHUNKED);
}

/* The slowest point that a cause limits, or NULL. */
static const struct judged_point *slowest_with(const struct study *study, const struct cause *cause)
{
    const struct judged_point *slowest = NULL;
    FOR_EACH (judged, study->points) {
        if (judged->limit.cause != cause)
            continue;
        /* A fault of the kernel shows most plainly where its data is already on the GPU. */
        int order = slowest && !is_movement(cause)
                        ? is_resident(judged->point) - is_resident(slowest->point)
                        : 0;
        if (!slowest || order > 0 ||
            (order == 0 && judged->point->kernel_ns > slowest->point->kernel_ns))
            slowest = judged;
    }
    return slowest;
}

/* The point with the longest time among those that are the fastest of their problem and mode. */
static const struct judged_point *main_point(const struct study *study)
{
    const struct judged_point *largest = study->points.items;
    FOR_EACH (judged, study->points) {
        const struct point *point = judged->point, *old = largest->point;
        bool same = !point_order(point, old, VARY_LAUNCH | VARY_PATTERN | VARY_MODE);
        if (same ? point->kernel_ns < old->kernel_ns : point->n > old->n)
            largest = judged;
    }
    return largest;
}

/* Where transfers cost most, among the launches that are the best of their mode. */
static void add_copy_finding(struct study *study)
{
    const struct point *worst = NULL;
    FOR_EACH (judged, study->points) {
        const struct point *point = judged->point;
        if (transfer_share(point) > 0.5 && !mode_has(point->mode, MODE_NO_UPLOAD) &&
            (!worst || point->total_ns - point->kernel_ns > worst->total_ns - worst->kernel_ns))
            worst = point;
    }
    if (!worst || has_cause(study, &cause_copy_dominated))
        return;
    struct arena *arena = study->arena;
    worst = best_beside(study, worst, VARY_LAUNCH, false);
    const struct point *fastest = best_beside(study, worst, VARY_MODE | VARY_LAUNCH, true);
    bool pageable = !mode_has(worst->mode, MODE_PINNED | MODE_MANAGED);
    const struct point *twin = pageable ? best_in_mode(study, worst, "pinned") : NULL;
    struct finding found = finding_blank(&cause_copy_dominated, study->profile, arena);
    found.confidence = CONFIDENCE_HIGH;
    found.kernel = worst->workload;
    found.mode = worst->mode;
    found.stake_ns = worst->total_ns - worst->kernel_ns;
    add_sentence(arena, &found.headline,
                 "In %s mode, moving the data takes %s of the time end to end, and "
                 "no launch shape changes that.",
                 worst->mode ? worst->mode : "this", SHARE(transfer_share(worst)));
    add_sentence(arena, &found.evidence, "With %s, the kernel takes %s of %s.",
                 point_phrase(worst, NULL, arena), format_time(worst->kernel_ns).text,
                 format_time(worst->total_ns).text);
    if (real_of(worst->cpu_ns) < real_of(fastest->total_ns) && worst->cpu_ns > 0)
        add_sentence(arena, &found.evidence, "The CPU alone takes %s, less than any mode.",
                     format_time(worst->cpu_ns).text);
    add_figure(arena, &found, "transfer_ns", real_of(found.stake_ns));
    set_fix(&(struct subject){&(struct run_facts){0}}, &found,
            found.cause->fixes[pageable ? 3 : 0]);
    if (twin)
        set_measured_gain(&found, worst, twin, arena);
    else
        add_sentence(arena, &found.gain_remark, "Nothing for the kernel, and up to %s end to end.",
                     format_time(found.stake_ns).text);
    if (!text_equal(fastest->mode, worst->mode) && !(twin && text_equal(fastest->mode, twin->mode)))
        add_sentence(arena, &found.gain_remark, "The fastest mode end to end is %s, at %s.",
                     fastest->mode, format_time(fastest->total_ns).text);
    found.confirm = rerun_command(worst, twin ? twin : fastest, "", arena);
    *LIST_PUSH(arena, study->findings) = found;
}

/* Adds each cause of one sort at its worst point, by falling stake. A fault of the kernel counts
 * only if it is certain, or if a point without it was faster. */
static void add_causes(struct study *study, bool movement)
{
    size_t first = study->findings.count;
    for (const struct cause *const *row = causes; *row; row++) {
        const struct cause *cause = *row;
        const struct judged_point *slowest = slowest_with(study, cause);
        if (!slowest || cause->kind != KIND_PROBLEM || is_movement(cause) != movement ||
            has_cause(study, cause) || cause == &cause_launch_overhead ||
            cause == &cause_copy_dominated)
            continue;
        struct finding found = finding_at(study, slowest);
        if (movement || study->points.count == 1 || found.confidence == CONFIDENCE_HIGH ||
            beats(mended_twin(study, slowest)->kernel_ns, slowest->point->kernel_ns))
            *LIST_PUSH(study->arena, study->findings) = found;
    }
    if (movement)
        add_copy_finding(study);
    if (study->findings.count > first)
        qsort(study->findings.items + first, study->findings.count - first, sizeof(struct finding),
              by_falling_stake);
}

static void add_failures(struct study *study, struct diagnosis *diagnosis)
{
    struct arena *arena = study->arena;
    const struct point *failed = NULL;
    double failures = 0, skipped = 0;
    FOR_EACH (point, study->profile->points) {
        skipped += point->status == POINT_SKIPPED;
        failures += point->status == POINT_FAILED;
        if (!failed && point->status == POINT_FAILED)
            failed = point;
    }
    if (skipped > 0)
        *LIST_PUSH(arena, diagnosis->notes) =
            arena_printf(arena, "%s point%s skipped, and nothing is said of %s.", COUNT(skipped),
                         skipped == 1 ? " was" : "s were", skipped == 1 ? "it" : "them");
    if (!failed)
        return;
    struct finding found = finding_blank(&cause_launch_failed, study->profile, arena);
    found.confidence = CONFIDENCE_HIGH;
    found.kernel = failed->workload;
    found.mode = failed->mode;
    add_sentence(arena, &found.headline, "%s point%s failed, and %s no time.", COUNT(failures),
                 PLURAL(failures), failures == 1 ? "has" : "have");
    add_sentence(arena, &found.evidence, "The first, with blocks of %s: %s",
                 block_text(failed, arena),
                 failed->reason ? failed->reason : "no reason was recorded");
    add_figure(arena, &found, "failed_points", failures);
    set_fix(&(struct subject){&(struct run_facts){0}}, &found, found.cause->fixes[0]);
    found.confirm = rerun_command(failed, failed, "", arena);
    *LIST_PUSH(arena, study->findings) = found;
}

static void add_no_points(struct study *study)
{
    struct finding found = finding_blank(&cause_cannot_tell, study->profile, study->arena);
    const struct point *first = study->profile->points.items;
    found.headline = "The study has no measured point, so there is nothing to diagnose.";
    found.evidence =
        first && first->reason
            ? arena_printf(study->arena, "The first was not measured: %s", first->reason)
            : "It ended before its first point.";
    found.advice = "Find out what keeps the points from running.";
    found.confirm = "umprof doctor";
    *LIST_PUSH(study->arena, study->findings) = found;
}

struct findings judge_study(const struct profile *profile, struct diagnosis *diagnosis,
                            struct arena *arena)
{
    struct study study = {profile, judge_points(profile, arena), arena};
    struct sweeps sweeps = find_sweeps(profile, &study.points, arena);
    FOR_EACH (sweep, sweeps)
        *LIST_PUSH(arena, diagnosis->scalings) = sweep->scaling;
    if (sweeps.count)
        add_sweep_finding(&study, &sweeps);
    /* A study varies the kernel to learn about the kernel, so its faults go before the transfers.
     */
    add_causes(&study, false);
    add_causes(&study, true);
    const struct judged_point *best = study.points.count ? main_point(&study) : NULL;
    if (best && !has_cause(&study, best->limit.cause) &&
        (!study.findings.count || best->limit.cause == &cause_bandwidth_bound))
        *LIST_PUSH(arena, study.findings) = finding_at(&study, best);
    add_failures(&study, diagnosis);
    if (!study.findings.count)
        add_no_points(&study);
    return study.findings;
}
