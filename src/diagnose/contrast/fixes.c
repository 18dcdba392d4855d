/* Sets tried fixes beside the findings: one that helps gives its finding a measured gain and its
 * advice, and one that fails withdraws them. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/places.h"
#include "diagnose/source_edits.h"
#include "diagnose/source_names.h"
#include "model/experiment.h"
#include "model/fixes.h"
#include "model/kernel_name.h"

struct reading {
    const struct run_facts *facts;
    struct findings *findings;
    struct findings unswept;
    const struct profile *baseline;
    struct diagnosis *diagnosis;
    struct arena *arena;
    LIST(size_t) claimed; /* the places of the findings whose gain a tried fix measured */
};

static bool is_claimed(const struct reading *reading, const struct finding *found)
{
    FOR_EACH (place, reading->claimed)
        if (found == &reading->findings->items[*place])
            return true;
    return false;
}

static bool advises_launch(const struct finding *found)
{
    return found->swept && found->gain_kind == GAIN_MEASURED && !found->cause->needs_edit;
}

const struct finding *launch_advice(struct findings findings, const char *kernel)
{
    FOR_EACH (found, findings)
        if (advises_launch(found) && text_equal(found->kernel, kernel))
            return found;
    return NULL;
}

static bool is_launch(const struct tried_fix *tried)
{
    return tried->fixes == FIX_BIT(FIX_LAUNCH);
}

/* Whether the finding's advice is the fix. The sweep advises its shape whatever the cause. */
static bool advises(const struct finding *found, const struct tried_fix *tried)
{
    return (fixes_named(found->experiment) & tried->fixes) ||
           (is_launch(tried) && advises_launch(found));
}

static struct subject subject_of(const struct reading *reading, const char *kernel)
{
    return (struct subject){reading->facts, kernel ? kernel_in(reading->facts, kernel) : NULL,
                            reading->arena};
}

static bool may_show(const struct reading *reading, const struct tried_fix *tried,
                     const char *kernel, const struct cause *cause)
{
    if (!cause->may_have)
        return true;
    const struct kernel_facts *facts = subject_of(reading, kernel).kernel;
    struct activity changed = profile_kernel_row(tried->run, kernel);
    return facts && cause->may_have(facts, &changed);
}

/* How well a finding fits a tried fix. Each is better than those above it. */
enum fit {
    FIT_NONE,
    FIT_CLAIMED,  /* another fix has given it a gain */
    FIT_DOUBTFUL, /* the fix serves its cause, but a gain of this kernel does not point there */
    FIT_DOUBTFUL_ADVISED,
    FIT_CAUSE,
    FIT_ADVISED, /* the finding itself named the fix */
};

static enum fit fit_of(const struct reading *reading, const struct finding *found,
                       const struct tried_fix *tried, const char *kernel)
{
    bool serves_cause = fixes_named(found->cause->experiment) & tried->fixes;
    bool is_of_other_kernel = fixes_have(tried->fixes, FIX_CHANGES_KERNELS) && found->kernel &&
                              !text_equal(found->kernel, kernel);
    if (is_of_other_kernel ||
        !(is_launch(tried) ? advises_launch(found) : serves_cause || advises(found, tried)))
        return FIT_NONE;
    if (is_claimed(reading, found))
        return FIT_CLAIMED;
    bool is_advised = !is_launch(tried) && serves_cause && advises(found, tried);
    if (may_show(reading, tried, kernel, found->cause))
        return is_advised ? FIT_ADVISED : FIT_CAUSE;
    return is_advised ? FIT_DOUBTFUL_ADVISED : FIT_DOUBTFUL;
}

/* The finding that the fix is for, or NULL. */
static struct finding *target_of(const struct reading *reading, const struct tried_fix *tried,
                                 const char *kernel)
{
    struct finding *best = NULL;
    enum fit best_fit = FIT_NONE;
    FOR_EACH (found, *reading->findings) {
        enum fit fit = fit_of(reading, found, tried, kernel);
        best = fit > best_fit ? found : best;
        best_fit = fit > best_fit ? fit : best_fit;
    }
    return best;
}

/* What the tests found first of the kernel, or NULL. */
static struct finding *first_about(const struct reading *reading, const char *kernel)
{
    FOR_EACH (found, *reading->findings)
        if (found->cause->scope == SCOPE_KERNEL && found->cause->kind != KIND_VERDICT &&
            found->confidence > CONFIDENCE_LOW && text_equal(found->kernel, kernel))
            return found;
    return NULL;
}

/* The cause that a gain from the fix would show, or NULL. */
static const struct cause *cause_shown(const struct reading *reading, const struct tried_fix *tried,
                                       const char *kernel)
{
    for (const struct cause *const *cause = causes; *cause; cause++)
        if ((fixes_named((*cause)->experiment) & tried->fixes) &&
            may_show(reading, tried, kernel, *cause))
            return *cause;
    return NULL;
}

/* A fix that helps shows its cause, although no test did. */
static struct finding *add_target(struct reading *reading, const struct cause *cause,
                                  const char *kernel)
{
    struct subject on = subject_of(reading, kernel);
    struct finding *found = LIST_PUSH(reading->arena, *reading->findings);
    *found = finding_from_effect(cause, &on);
    found->evidence = "Only the gain of its fix points to this cause.";
    found->experiment = NULL;
    return found;
}

/* A measured gain stands only under the fix that was measured. The cause may word that better. */
static void advise(const struct reading *reading, struct finding *found,
                   const struct tried_fix *tried)
{
    struct arena *arena = reading->arena;
    const char *advice = profile_property(tried->run, PROPERTY_FIX_ADVICE);
    const char *remark = profile_property(tried->run, PROPERTY_FIX_REMARK);
    struct sites sites = tried_sites(tried, arena);
    if (advice && (sites.count || fixes_have(tried->fixes, FIX_CHANGES_KERNELS) ||
                   !text_equal(found->experiment, tried->name))) {
        set_advice(found, advice);
        found->code = with_own_loops(profile_property(tried->run, PROPERTY_FIX_CODE), sites, arena);
        found->language = profile_property(tried->run, PROPERTY_FIX_LANGUAGE);
    }
    if (remark)
        add_sentence(arena, &found->advice, "%s", remark);
    struct subject on = subject_of(reading, found->kernel);
    if (sites.count && on.kernel && fixes_have(tried->fixes, FIX_SHARES_WORK))
        sites = sites_inserted(sites, 1, launch_lines(&on), arena);
    struct sites definitions = {0};
    FOR_EACH (line, found->sites)
        if (line->name && advises(found, tried))
            *LIST_PUSH(arena, definitions) = *line;
    found->sites = sites.count ? sites_inserted(sites, 0, definitions, arena) : found->sites;
    found->experiment = tried->name;
}

static void claim_gain(struct reading *reading, struct finding *found,
                       const struct tried_fix *tried)
{
    struct arena *arena = reading->arena;
    struct gain total = tried->total;
    *LIST_PUSH(arena, reading->claimed) = (size_t)(found - reading->findings->items);
    *LIST_PUSH(arena, found->details) = tried->summary;
    advise(reading, found, tried);
    found->gain_kind = GAIN_MEASURED;
    found->gain_source = arena_printf(arena, "with the fix %s", tried->name);
    found->kernel_gain = tried->kernels;
    found->total_gain = total;
    found->gain_remark = NULL;
    found->fix_lost = false;
    /* A small gain leaves room for a larger cause. */
    if (found->cause->kind == KIND_PROBLEM && found->confidence < CONFIDENCE_HIGH)
        found->confidence = 1 - 1 / fmax(total.ratio, tried->kernels.ratio) >= MAJOR_SHARE
                                ? CONFIDENCE_HIGH
                                : CONFIDENCE_MEDIUM;
    if (total.low > 1)
        found->stake_ns = integer_of(reading->facts->span_ns * (1 - 1 / total.ratio));
    /* First, as a short answer has only that. */
    if (tried->error > 0)
        add_sentence(arena, &found->gain_remark, "Results move by up to %.1g on this input%s.",
                     tried->error,
                     fixes_have(tried->fixes, FIX_CHANGES_ROUNDING) ? ": the choice is yours"
                                                                    : ", from rounding");
    else
        add_sentence(arena, &found->gain_remark, "The results agree.");
    if (tried->total_is_derived)
        add_sentence(arena, &found->gain_remark,
                     "The time end to end is worked out from the kernel's.");
    else if (!(total.low > 1))
        add_sentence(arena, &found->gain_remark, "The gain end to end is within the noise.");
    else if (tried->steps > 1)
        add_sentence(arena, &found->gain_remark, "A step takes %s instead of %s.",
                     format_time(total.best_ns / tried->steps).text,
                     format_time(total.now_ns / tried->steps).text);
    add_figure(arena, found, "wall_now_ns", real_of(tried->wall.now_ns));
    add_figure(arena, found, "wall_best_ns", real_of(tried->wall.best_ns));
    add_figure(arena, found, "result_error_ratio", tried->error);
}

/* Whether a fix of a kernel gains far less than its finding expects of removing the cause. */
static bool falls_short(const struct finding *found, const struct tried_fix *tried)
{
    return fixes_have(tried->fixes, FIX_CHANGES_KERNELS) && found->gain_kind == GAIN_ESTIMATE &&
           tried->kernels.ratio < MUCH_MORE_RATIO &&
           found->kernel_gain.ratio > ESTIMATE_DISCOUNT * tried->kernels.ratio;
}

/* A sweep's shapes have advice of their own, so the cause's other remedy is not for those. */
static bool has_other_remedy(const struct finding *found, const struct tried_fix *tried)
{
    return found->cause->otherwise && !is_launch(tried);
}

/* Drops the fix that was tried, for the cause's other remedy if it has one. */
static void look_beyond(const struct reading *reading, struct finding *found)
{
    struct subject on = subject_of(reading, found->kernel);
    found->experiment = NULL;
    if (found->cause->otherwise)
        set_fix(&on, found, found->cause->otherwise);
}

/* The finding as it was before the sweep gave it a shape, or NULL. */
static const struct finding *before_sweep(const struct reading *reading,
                                          const struct finding *found)
{
    const struct finding *before = NULL;
    FOR_EACH (own, reading->unswept)
        before = same_problem(own, found) ? own : before;
    return before;
}

/* A gain alone does not say which of several such causes is there. */
static bool serves_several_causes(const struct tried_fix *tried)
{
    size_t count = 0;
    for (const struct cause *const *cause = causes; *cause; cause++)
        count += (fixes_named((*cause)->experiment) & tried->fixes) != 0;
    return count > 1;
}

static void claim(struct reading *reading, const struct tried_fix *tried)
{
    const char *const *kernels = tried_kernels(tried, reading->arena);
    struct finding *found = target_of(reading, tried, *kernels);
    bool is_of_code = fixes_have(tried->fixes, FIX_CHANGES_KERNELS) && !is_launch(tried);
    /* A fix shows no new cause if it leaves most of the kernel's time, or another gained more. But
     * a limit is only a symptom of a cause that explains it. */
    const struct cause *shown = cause_shown(reading, tried, *kernels);
    struct finding *first = is_of_code && !found ? first_about(reading, *kernels) : NULL;
    bool is_symptom =
        first && shown && first->cause->kind == KIND_LIMIT && cause_explains(shown, first->cause);
    if (first &&
        ((tried->kernels.ratio < MUCH_MORE_RATIO && !is_symptom) || is_claimed(reading, first)))
        found = first;
    /* The fix of a kernel that its finding did not ask for only eases the problem. */
    bool eases = found && fixes_have(tried->fixes, FIX_CHANGES_KERNELS) && !advises(found, tried);
    bool is_new = !found && !is_launch(tried) && shown;
    found = is_new ? add_target(reading, shown, *kernels) : found;
    if (!found)
        return;
    bool is_short = falls_short(found, tried);
    if (is_short && advises(found, tried))
        look_beyond(reading, found);
    bool launch_is_better =
        advises_launch(found) && !(tried->kernels.ratio > found->kernel_gain.ratio);
    bool is_worthwhile =
        tried->total.ratio >= WORTHWHILE_RATIO || tried->kernels.ratio >= MUCH_MORE_RATIO;
    if (is_short || is_claimed(reading, found) || (eases && (launch_is_better || !is_worthwhile))) {
        *LIST_PUSH(reading->arena, found->details) = tried->summary;
        return;
    }
    struct finding own = *found;
    const struct finding *unswept = before_sweep(reading, found);
    if (unswept && !is_launch(tried)) /* the sweep's headline may be about its launch */
        found->headline = unswept->headline;
    claim_gain(reading, found, tried);
    if (is_new && serves_several_causes(tried))
        found->confidence = CONFIDENCE_MEDIUM;
    if (!eases || fixes_have(tried->fixes, FIX_SHARES_WORK))
        return;
    found->stake_ns = own.stake_ns > found->stake_ns ? own.stake_ns : found->stake_ns;
    if (own.advice && own.advice != found->advice) {
        found->sequel = own.advice;
        found->sites = sites_inserted(own.sites, 0, found->sites, reading->arena);
    }
}

/* Instances of one template are alike. */
static bool is_like_any(const char *kernel, const char *const *kernels, struct arena *arena)
{
    const char *name = kernel_short_name(arena, kernel);
    size_t length = strcspn(name, "<");
    for (; *kernels; kernels++) {
        const char *other = kernel_short_name(arena, *kernels);
        if (strcspn(other, "<") == length && strncmp(name, other, length) == 0)
            return true;
    }
    return false;
}

/* Puts back what the cause advised before the sweep gave its shape. */
static void restore_advice(const struct reading *reading, struct finding *found)
{
    struct subject on = subject_of(reading, found->kernel);
    set_advice(found, "Keep the launch as it is.");
    if (found->cause->fixes)
        set_fix(&on, found, found->cause->fixes[0]);
    const struct finding *own = before_sweep(reading, found);
    if (!own)
        return;
    found->advice = own->advice;
    found->code = own->code;
    found->language = own->language;
    found->sites = own->sites;
}

/* The finding keeps its cause's own advice, and loses the gain that the fix promised. */
static void withdraw(const struct reading *reading, struct finding *found,
                     const struct tried_fix *tried)
{
    bool failed = tried->result == RESULT_DIFFERS || tried->result == RESULT_NO_GAIN;
    bool from_sweep = is_launch(tried) && advises_launch(found);
    unsigned others = fixes_named(found->experiment) & ~tried->fixes;
    /* A noisy trial that leans to no gain leaves the advice, but not its estimate. */
    bool doubted =
        tried->result == RESULT_UNCLEAR && tried->total.ratio < LEAST_GAIN_RATIO && !others;
    if (!failed && !from_sweep && !doubted)
        return;
    if (from_sweep && tried->result != RESULT_UNCLEAR)
        restore_advice(reading, found);
    if (!from_sweep && others && tried->result == RESULT_NO_GAIN &&
        !has_other_remedy(found, tried)) {
        found->experiment = fixes_text(others, ",", reading->arena);
        return;
    }
    found->gain_kind = GAIN_UNKNOWN;
    found->gain_remark = found->gain_source = found->experiment = NULL;
    found->kernel_gain = found->total_gain = gain_of(NAN, NAN);
    if (!failed || (found->cause->kind != KIND_VERDICT &&
                    !(fixes_named(found->cause->experiment) & tried->fixes)))
        return;
    if (has_other_remedy(found, tried)) {
        look_beyond(reading, found);
        return;
    }
    found->fix_lost = found->cause->kind != KIND_LIMIT;
    found->code = NULL;
    found->advice = arena_printf(reading->arena,
                                 "The fix %s %s, so do not apply it as it is. The usual advice: %s",
                                 tried->name,
                                 tried->result == RESULT_DIFFERS ? "changes the program's results"
                                                                 : "was measured not to help",
                                 found->advice);
}

/* Wrong results count against the fix for every kernel, and no gain for like kernels. */
static void report_failure(struct reading *reading, const struct tried_fix *tried)
{
    const char *const *kernels = tried_kernels(tried, reading->arena);
    bool for_all = tried->result == RESULT_DIFFERS ||
                   !fixes_have(tried->fixes, FIX_CHANGES_KERNELS) || !*kernels;
    FOR_EACH (found, *reading->findings) {
        if (!advises(found, tried) || is_claimed(reading, found) ||
            (!for_all && found->kernel && !is_like_any(found->kernel, kernels, reading->arena)))
            continue;
        *LIST_PUSH(reading->arena, found->details) = tried->summary;
        if (has_other_remedy(found, tried) && tried->result != RESULT_DIFFERS &&
            falls_short(found, tried))
            look_beyond(reading, found);
        else
            withdraw(reading, found, tried);
    }
}

/* What the user writes for one fix, if that needs only words. Else NULL. */
static const char *edit_in_words(const struct reading *reading, const struct tried_fix *tried)
{
    const char *kernel = *tried_kernels(tried, reading->arena);
    const struct finding *launch =
        is_launch(tried) ? launch_advice(*reading->findings, kernel) : NULL;
    if (launch)
        return arena_printf(reading->arena, "For %s: %s", kernel_short_name(reading->arena, kernel),
                            launch->advice);
    const char *edit = profile_property(tried->run, PROPERTY_FIX_ADVICE),
               *remark = profile_property(tried->run, PROPERTY_FIX_REMARK);
    if (edit && remark)
        add_sentence(reading->arena, &edit, "%s", remark);
    return profile_property(tried->run, PROPERTY_FIX_CODE) ? NULL : edit;
}

/* What a finding's fix gains together with others, where that is clearly more. */
static void mention_combination(const struct reading *reading, struct tried_fixes all,
                                struct finding *found)
{
    const struct tried_fix *best = NULL;
    unsigned own = fixes_named(found->experiment);
    double least = found->total_gain.ratio * WORTHWHILE_RATIO;
    FOR_EACH (tried, all)
        if (tried->result == RESULT_HELPS && tried->fixes & own && tried->total.low > 1 &&
            tried->total.ratio > (best ? best->total.ratio : least))
            best = tried;
    if (!best)
        return;
    const char *edits = NULL;
    FOR_EACH (tried, all) {
        bool is_part =
            tried->run && fixes_are_one(tried->fixes) && tried->fixes & best->fixes & ~own;
        const char *edit = is_part ? edit_in_words(reading, tried) : NULL;
        if (edit)
            add_sentence(reading->arena, &edits, "%s", edit);
    }
    /* A short answer cuts the gain's remarks, so an edit brings its gain along. */
    found->sequel = edits ? NULL : found->sequel;
    add_sentence(reading->arena, edits ? &found->sequel : &found->gain_remark,
                 "With %s too, the gain is %s%s.",
                 fixes_text(best->fixes & ~own, " and ", reading->arena), RATIO(best->total.ratio),
                 best->error > 0 && fixes_have(best->fixes & ~own, FIX_CHANGES_ROUNDING)
                     ? arena_printf(reading->arena, ", and results move by up to %.1g", best->error)
                     : "");
    if (edits)
        add_sentence(reading->arena, &found->sequel, "%s", edits);
}

static int by_falling_gain(const void *left, const void *right)
{
    double a = or_zero(((const struct tried_fix *)left)->total.ratio),
           b = or_zero(((const struct tried_fix *)right)->total.ratio);
    return (a < b) - (a > b);
}

/* The rounds time the changed kernels together, so each of several has the gain of one run. */
static void note_kernels(const struct reading *reading, const struct tried_fix *tried)
{
    const char *const *kernels = tried_kernels(tried, reading->arena);
    for (const char *const *kernel = kernels; *kernel; kernel++)
        note_tried(reading->diagnosis, *kernel, tried->name,
                   kernels[1] && reading->baseline
                       ? share_of(profile_kernel_mean_ns(reading->baseline, *kernel),
                                  profile_kernel_mean_ns(tried->run, *kernel))
                       : tried->kernels.ratio,
                   reading->arena);
}

void contrast_tried(struct tried_fixes all, const struct profile *baseline,
                    struct observation *seen, struct findings unswept, struct diagnosis *diagnosis,
                    struct arena *arena)
{
    struct reading reading = {seen->facts, &seen->findings, unswept, baseline, diagnosis, arena};
    struct tried_fixes sorted = {0};
    FOR_EACH (tried, all)
        if (tried->run && fixes_are_one(tried->fixes))
            *LIST_PUSH(arena, sorted) = *tried;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, by_falling_gain);
    FOR_EACH (tried, sorted) {
        if (tried->result == RESULT_HELPS)
            claim(&reading, tried);
        if (tried->result <= RESULT_NO_GAIN)
            note_kernels(&reading, tried);
    }
    FOR_EACH (tried, sorted)
        if (tried->result != RESULT_HELPS)
            report_failure(&reading, tried);
    FOR_EACH (place, reading.claimed)
        mention_combination(&reading, all, &seen->findings.items[*place]);
}
