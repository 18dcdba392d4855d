/* The runs of one why, sweep or try: the trace gives the times, and the other runs add counters,
 * source lines and measured gains. */
#include "diagnose/contrast/experiment.h"

#include <stdlib.h>

#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/judge.h"
#include "model/experiment.h"
#include "model/fixes.h"
#include "timeline/account.h"

static void merge_line(struct profile *merged, const struct site *line, bool is_traffic,
                       struct arena *arena)
{
    for (size_t i = 0; is_traffic && i < merged->sites.count; i++) {
        struct site *site = &merged->sites.items[i];
        if (site->line == line->line && text_equal(site->kernel, line->kernel) &&
            text_equal(site->file, line->file)) {
            site->wasted_sectors = add_known(site->wasted_sectors, line->wasted_sectors);
            site->bank_conflicts = add_known(site->bank_conflicts, line->bank_conflicts);
            return;
        }
    }
    struct site *copy = LIST_PUSH(arena, merged->sites);
    *copy = *line;
    copy->id = INT64_MAX; /* no activity refers to it, and the list stays in order */
}

/* The trace with the counters and the lines of the other runs, whose own times are distorted. */
static const struct profile *merge_evidence(const struct profile *trace, struct profiles runs,
                                            struct arena *arena)
{
    struct profile *merged = arena_alloc(arena, 1, sizeof *merged);
    /* The trace keeps its account of time, and the copy shares it. */
    time_account_of(trace, arena);
    *merged = *trace;
    /* The copy must not grow into the spare room of a list that lives in another arena. */
    merged->counters.room = merged->sites.room = NULL;
    FOR_EACH (run, runs) {
        bool is_traffic = profile_has_role(*run, ROLE_TRAFFIC);
        merged->sampled = profile_has_role(*run, ROLE_HOST) ? *run : merged->sampled;
        if (!profile_has_role(*run, ROLE_COUNTERS) && !profile_has_role(*run, ROLE_LINES) &&
            !is_traffic)
            continue;
        FOR_EACH (counter, (*run)->counters)
            *LIST_PUSH(arena, merged->counters) = *counter;
        FOR_EACH (site, (*run)->sites)
            if (site->kernel)
                merge_line(merged, site, is_traffic, arena);
    }
    return merged;
}

/* The finding with the largest gain of a tried fix comes first, if that gain is worth a change or
 * the user asked for it. Returns whether there is one. */
static bool put_measured_first(struct findings *findings, struct tried_fixes all, bool asked)
{
    struct finding *best = NULL, *first = findings->items;
    FOR_EACH (found, *findings)
        if (has_tried_gain(found, all) &&
            (!best || found->total_gain.ratio > best->total_gain.ratio))
            best = found;
    if (!best || first->cause->kind == KIND_FAILURE)
        return best;
    double promised = first->total_gain.ratio > 1 ? 1 - 1 / first->total_gain.ratio : 0;
    /* Where both are small parts of the run, one kernel's problem is weighed against another's. */
    bool beats_kernel = best->cause->scope == SCOPE_KERNEL && best->cause->kind == KIND_PROBLEM &&
                        first->cause->scope == SCOPE_KERNEL && first->gain_kind != GAIN_MEASURED &&
                        best->kernel_gain.ratio >= MUCH_MORE_RATIO &&
                        real_of(best->stake_ns) * ESTIMATE_DISCOUNT > real_of(first->stake_ns);
    if (asked || beats_kernel ||
        (best->total_gain.ratio >= WORTHWHILE_RATIO &&
         (1 - 1 / best->total_gain.ratio) * ESTIMATE_DISCOUNT > promised))
        move_finding(best, first);
    return true;
}

/* Counters show one kernel's limit. That must not hide what the trace alone shows of much more
 * time. */
static void keep_answer_of_trace(const struct profile *trace, struct findings *findings,
                                 struct arena *arena)
{
    const struct finding *first = findings->items;
    if ((first->cause->kind != KIND_LIMIT && first->cause->kind != KIND_VERDICT) ||
        first->gain_kind == GAIN_MEASURED)
        return;
    struct finding plain =
        observe_run(trace, false, &(struct diagnosis){0}, arena)->findings.items[0];
    if (plain.cause->kind == KIND_VERDICT || plain.confidence == CONFIDENCE_LOW ||
        plain.experiment || (plain.is_setup && first->worth == WORTH_CHANGING) ||
        !(time_explained(&plain) > MUCH_MORE_RATIO * time_explained(first)) ||
        (plain.kernel && text_equal(plain.kernel, first->kernel) && plain.cause == first->cause))
        return;
    struct finding *place = NULL;
    FOR_EACH (found, *findings)
        place = !place && same_problem(found, &plain) ? found : place;
    place = place ? place : LIST_PUSH(arena, *findings);
    *place = plain;
    move_finding(place, findings->items);
}

/* The user of `sweep` asked about that kernel, so its finding comes first. */
static void put_swept_first(struct findings *findings, const char *swept)
{
    FOR_EACH (found, *findings) {
        if (found->cause->kind == KIND_FAILURE)
            return;
        if (!found->fix_lost && found->swept && text_equal(found->kernel, swept)) {
            move_finding(found, findings->items);
            return;
        }
    }
}

static int by_id(const void *left, const void *right)
{
    int64_t a = (*(struct profile *const *)left)->run.id,
            b = (*(struct profile *const *)right)->run.id;
    return (a > b) - (a < b);
}

struct observation *observe_experiment(struct profiles runs, struct diagnosis *diagnosis,
                                       struct arena *arena)
{
    const struct profile *trace = NULL, *lines = NULL;
    qsort((void *)runs.items, runs.count, sizeof(struct profile *), by_id);
    bool is_why = false;
    FOR_EACH (run, runs) {
        trace = !trace && profile_has_role(*run, ROLE_TRACE) ? *run : trace;
        lines = profile_has_role(*run, ROLE_LINES) ? *run : lines;
        is_why |= lines || profile_has_role(*run, ROLE_COUNTERS);
    }
    if (!trace)
        return NULL;
    FOR_EACH (property, trace->properties) {
        if (property->name && property->value && text_starts(property->name, PROPERTY_MISSING))
            add_note(diagnosis, arena, "%s", property->value);
    }
    for (size_t i = 0; lines && i < lines->notes.count; i++)
        if (lines->notes.items[i].level == NOTE_WARNING)
            add_note(diagnosis, arena, "%s", lines->notes.items[i].text);
    is_why |= profile_property(trace, PROPERTY_MISSING ROLE_COUNTERS) ||
              text_equal(profile_property(trace, PROPERTY_QUESTION), QUESTION_WHY);

    struct observation *seen =
        observe_run(merge_evidence(trace, runs, arena), true, diagnosis, arena);
    struct findings unswept = {0};
    const struct profile *baseline = NULL;
    const char *swept = NULL;
    FOR_EACH (found, seen->findings)
        *LIST_PUSH(arena, unswept) = *found;
    FOR_EACH (run, runs) {
        baseline = profile_has_role(*run, ROLE_BASELINE) ? *run : baseline;
        if (is_sweep(*run))
            swept = contrast_sweep(*run, seen->facts, &seen->findings, diagnosis, arena);
    }
    struct tried_fixes tried = tried_fixes_of(runs, arena);
    contrast_tried(tried, baseline, seen, unswept, diagnosis, arena);
    judge_again(seen->facts, &seen->findings, arena);
    if (seen->profile->counters.count > trace->counters.count)
        keep_answer_of_trace(trace, &seen->findings, arena);
    if (!put_measured_first(&seen->findings, tried, !is_why) && !is_why && !tried.count)
        put_swept_first(&seen->findings, swept);
    const struct finding *first = seen->findings.items;
    FOR_EACH (fix, tried) {
        fix->is_aside = is_why && first->cause->kind != KIND_VERDICT &&
                        (first->gain_kind == GAIN_MEASURED ||
                         !(fixes_named(first->cause->experiment) & fix->fixes));
        *LIST_PUSH(arena, diagnosis->tried) = *fix;
    }
    return seen;
}
