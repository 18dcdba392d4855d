/* Tries fixes in a contest with the program as it is: each alone, and then the good ones together.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/tried.h"
#include "experiment/code_fix.h"
#include "experiment/contest.h"

#define THOROUGH_ROUNDS 5
#define LEAST_COST 0.2

struct fix_trial {
    struct experiment *experiment;
    struct evidence evidence;
    struct contest contest;
    int rounds;
    /* With room for every fix and a combination after each, so that none moves. */
    LIST(struct contender) sides;
    size_t entered; /* the first so many of them */
    struct error shortage;
};

static const char *name_of(struct fix_trial *trial, const struct contender *side)
{
    return fixes_text(side->plan.alteration.fixes, ",", trial->evidence.arena);
}

/* NULL, or why there is nothing to change. */
static const char *make_plan(struct fix_trial *trial, enum fix_id id, struct fix_plan *plan)
{
    *plan = (struct fix_plan){.alteration.fixes = FIX_BIT(id)};
    const char *nothing = outside_fixes[id]->plan(&trial->evidence, plan);
    plan->rounding.on_purpose = outside_fixes[id]->tolerance;
    return nothing;
}

/* Of the fixes that are still to enter, leaves out those that have nothing to change. */
static void plan_all(struct fix_trial *trial)
{
    size_t kept = trial->entered;
    for (size_t i = kept; i < trial->sides.count; i++) {
        struct contender *side = &trial->sides.items[i];
        FOR_FIXES (id, side->plan.alteration.fixes) {
            const char *nothing = make_plan(trial, id, &side->plan);
            if (!nothing)
                trial->sides.items[kept++] = *side;
            /* `why` would not have chosen a fix that the logs leave no promise. */
            else if (!trial->contest.is_brief || fix_promise_ns(&trial->evidence, id) > 0)
                lab_missing(trial->experiment, fix_names[id], "%s", nothing);
        }
    }
    trial->sides.count = kept;
}

/* The time of one of its runs, in plain runs. */
static double cost_of(const struct fix_trial *trial, const struct contender *side)
{
    return fmax(LEAST_COST, 1 - lab_runs_in(trial->experiment, side->plan.saving_ns));
}

/* Whether there is time for its check and one round. */
static bool has_time_for(const struct fix_trial *trial, const struct contender *side,
                         struct error *shortage)
{
    const struct contender *plain = &trial->contest.plain;
    return lab_has_time(trial->experiment,
                        2 * cost_of(trial, side) + 1 + !plain->last.number + !plain->checked.number,
                        shortage);
}

/* NULL, or why the run that was checked does not show a fix. Each fix of a combination looks for
 * its own plan's change. */
static const char *find_effect(struct fix_trial *trial, struct contender *side)
{
    const char *why_not = NULL;
    FOR_EACH (part, trial->sides) {
        struct fix_plan copy = part->plan;
        FOR_FIXES (id, side->plan.alteration.fixes)
            if (!why_not && part->plan.alteration.fixes == FIX_BIT(id))
                why_not = outside_fixes[id]->took_effect(
                    &trial->evidence, trial->contest.plain.checked.trace, side->checked.trace,
                    part == side ? &side->plan : &copy);
    }
    return why_not;
}

/* A change of the code may help one kernel and slow another. False unless it has a new plan, which
 * leaves the slower ones alone. */
static bool spare_slower_kernels(struct fix_trial *trial, struct contender *side)
{
    unsigned fixes = side->plan.alteration.fixes;
    enum fix_id id = (enum fix_id)__builtin_ctz(fixes);
    if (!fixes_are_one(fixes) || outside_fixes[id]->prepare != code_prepare)
        return false;
    struct texts slower = {0};
    bool helps = false;
    FOR_EACH (kernel, side->plan.kernels) {
        double gain = share_of(profile_kernel_mean_ns(trial->contest.plain.checked.trace, *kernel),
                               profile_kernel_mean_ns(side->checked.trace, *kernel));
        helps |= gain >= WORTHWHILE_RATIO;
        if (gain * LEAST_GAIN_RATIO <= 1)
            *LIST_PUSH(trial->evidence.arena, slower) = *kernel;
    }
    struct error shortage;
    if (!helps || !slower.count || !has_time_for(trial, side, &shortage))
        return false;
    FOR_EACH (kernel, slower)
        code_spare(&trial->evidence, fixes, *kernel);
    side->check = make_plan(trial, id, &side->plan);
    return true;
}

static bool take_other_way(struct fix_trial *trial, struct contender *side)
{
    unsigned fixes = side->plan.alteration.fixes;
    const struct outside_fix *fix = outside_fixes[__builtin_ctz(fixes)];
    struct error shortage;
    return fixes_are_one(fixes) && fix->other_way && has_time_for(trial, side, &shortage) &&
           fix->other_way(&trial->evidence, &side->plan);
}

static void enter(struct fix_trial *trial, struct contender *side)
{
    const char *why_not = NULL;
    trial->experiment->request.progress("checking the results with the fix `%s`",
                                        name_of(trial, side));
    FOR_FIXES (id, side->plan.alteration.fixes)
        if (outside_fixes[id]->prepare && !why_not)
            why_not = outside_fixes[id]->prepare(&trial->evidence, &side->plan);
    if (why_not) {
        side->check = why_not;
        return;
    }
    if (!contest_enter(&trial->contest, side))
        return;
    why_not = find_effect(trial, side);
    bool has_new_plan = why_not ? take_other_way(trial, side) : spare_slower_kernels(trial, side);
    if (has_new_plan && !side->check)
        enter(trial, side);
    else if (why_not)
        side_settle(&trial->contest, side, OUTCOME_NOT_APPLIED, "%s", why_not);
    else if (!has_new_plan)
        contest_check(&trial->contest, side);
}

/* Enters as many as there is time to finish. False if that is none. */
static bool enter_some(struct fix_trial *trial)
{
    size_t before = trial->entered;
    double promised = 0; /* runs, to those that were entered */
    for (; trial->entered < trial->sides.count && !trial->contest.stop.kind; trial->entered++) {
        struct contender *side = &trial->sides.items[trial->entered];
        double cost = cost_of(trial, side);
        if (promised > 0
                ? !lab_has_time(trial->experiment, promised + (1 + FEWEST_ROUNDS) * (1 + cost),
                                &trial->shortage)
                : !has_time_for(trial, side, &trial->shortage))
            break;
        enter(trial, side);
        if (text_equal(side->outcome, OUTCOME_CHECKED) ||
            text_equal(side->outcome, OUTCOME_UNCHECKED))
            promised += FEWEST_ROUNDS * cost;
    }
    return trial->entered > before;
}

/* The share of the time that one fix leaves; NAN unless it was checked and timed. */
static double time_left_by(const struct fix_trial *trial, const struct contender *side)
{
    unsigned fixes = side->plan.alteration.fixes;
    return fixes_are_one(fixes) && text_equal(side->outcome, OUTCOME_CHECKED) && side->timed
               ? rounds_total(side->rounds.items, side->rounds.count, fixes, trial->evidence.arena)
                     .ratio
               : NAN;
}

static bool are_rivals(const struct fix_plan *one, const struct fix_plan *other)
{
    unsigned both = one->alteration.fixes | other->alteration.fixes;
    bool clash = false, meet = false;
    FOR_FIXES (id, both)
        clash |= (outside_fixes[id]->rivals & both) != 0;
    FOR_EACH (kernel, one->kernels)
        FOR_EACH (same, other->kernels)
            meet |= text_equal(*kernel, *same);
    return clash && meet;
}

static bool is_good(const struct fix_trial *trial, const struct contender *side)
{
    double left = time_left_by(trial, side);
    FOR_EACH (other, trial->sides)
        if (time_left_by(trial, other) < left && are_rivals(&side->plan, &other->plan))
            return false;
    return left < 1 / LEAST_GAIN_RATIO;
}

/* Of the single fixes that are good so far, unless that set has been tried. */
static bool enter_combination(struct fix_trial *trial)
{
    struct contender together = {"With the fixes"};
    struct error shortage;
    FOR_EACH (side, trial->sides)
        if (is_good(trial, side))
            fix_plan_add(&together.plan, &side->plan, trial->evidence.arena);
    unsigned fixes = together.plan.alteration.fixes;
    FOR_EACH (side, trial->sides)
        if (side->plan.alteration.fixes == fixes)
            return false;
    if (!fixes || trial->contest.stop.kind || !has_time_for(trial, &together, &shortage))
        return false;
    /* Before those that found no time. */
    struct contender *place = &trial->sides.items[trial->entered++];
    memmove(place + 1, place, (++trial->sides.count - trial->entered) * sizeof *place);
    *place = together;
    enter(trial, place);
    return true;
}

static void put_text(struct ingest *ingest, const char *name, const char *text)
{
    if (text && *text)
        ingest_property(ingest, name, text);
}

static void ingest_plan(const struct fix_plan *plan, struct ingest *ingest)
{
    struct buffer kernels = {0}, sites = {0};
    FOR_EACH (kernel, plan->kernels)
        buffer_printf(&kernels, "%s%s", kernels.length ? "\n" : "", *kernel);
    FOR_EACH (ranked, plan->sites) {
        struct site site = *ranked->site;
        site.id = site.caller_id = UNKNOWN;
        buffer_printf(&sites, "%s%" PRId64 ":%.3f", sites.length ? "," : "",
                      ingest_site(ingest, &site), ranked->share);
    }
    put_text(ingest, PROPERTY_FIX_KERNEL, plan->kernels.count ? plan->kernels.items[0] : NULL);
    put_text(ingest, PROPERTY_FIX_KERNELS, kernels.data);
    put_text(ingest, PROPERTY_FIX_SITES, sites.data);
    put_text(ingest, PROPERTY_FIX_CHANGE, plan->change);
    put_text(ingest, PROPERTY_FIX_REMARK, plan->remark);
    put_text(ingest, PROPERTY_FIX_ADVICE, plan->advice);
    put_text(ingest, PROPERTY_FIX_CODE, plan->code);
    put_text(ingest, PROPERTY_FIX_LANGUAGE, plan->language);
    buffer_free(&kernels);
    buffer_free(&sites);
}

static bool store_side(struct fix_trial *trial, const struct contender *side, struct error *err)
{
    struct experiment *experiment = trial->experiment;
    const char *name = name_of(trial, side);
    /* A fix may end the program before it has recorded anything. */
    if (!execution_store(experiment, side_execution(side), ROLE_TRIED,
                         (const char *[]){PROPERTY_FIX, name, NULL}, err)) {
        lab_missing(experiment, name, "%s", side->check);
        return store_ok(experiment->store, err);
    }
    store_begin(experiment->store);
    struct profile **stored = &experiment->runs.items[experiment->runs.count - 1];
    struct ingest *ingest = ingest_begin(experiment->store, (*stored)->run.id);
    side_ingest(side, ingest);
    ingest_plan(&side->plan, ingest);
    ingest_end(ingest);
    struct profile *whole = store_commit(experiment->store, err)
                                ? profile_load(experiment->store, (*stored)->run.id, err)
                                : NULL;
    if (whole) {
        profile_free(*stored);
        *stored = whole;
    }
    return whole;
}

static bool store_trial(struct fix_trial *trial, struct error *err)
{
    const struct contest *contest = &trial->contest;
    bool has_baseline = false;
    FOR_EACH (side, trial->sides) {
        if (!side_is_finished(contest, side)) {
            lab_missing(trial->experiment, name_of(trial, side), "%s",
                        !side->outcome && side->check ? side->check
                        : contest->stop.kind          ? contest->stop.text
                                                      : trial->shortage.text);
            continue;
        }
        if ((!has_baseline && !execution_store(trial->experiment, side_execution(&contest->plain),
                                               ROLE_BASELINE, NULL, err)) ||
            !store_side(trial, side, err))
            return false;
        has_baseline = true;
    }
    return true;
}

struct fix_trial *fix_trial_open(struct experiment *experiment, int rounds)
{
    struct arena *arena = &experiment->arena;
    struct fix_trial *trial = arena_alloc(arena, 1, sizeof *trial);
    *trial =
        (struct fix_trial){experiment,
                           {experiment, arena},
                           {experiment},
                           rounds,
                           {arena_alloc(arena, 2 * (size_t)FIX_COUNT, sizeof(struct contender))}};
    return trial;
}

void fix_trial_add(struct fix_trial *trial, const struct evidence *evidence,
                   const enum fix_id *fixes, size_t count)
{
    struct contest *contest = &trial->contest;
    trial->evidence = *evidence;
    for (size_t i = 0; i < count; i++)
        trial->sides.items[trial->sides.count++] =
            (struct contender){"With the fix", .plan.alteration.fixes = FIX_BIT(fixes[i])};
    plan_all(trial);
    if (trial->entered == trial->sides.count || contest->stop.kind ||
        !has_time_for(trial, &trial->sides.items[trial->entered], &trial->shortage) ||
        (!contest->runs && !contest_begin(contest, trial->experiment, true)))
        return;
    trial->evidence.logs = &contest->plain.checked.logs;
    trial->evidence.is_timed_untraced = contest->plain.clocking.logging.lap_count;
    contest->is_brief = trial->rounds < THOROUGH_ROUNDS;
    plan_all(trial);
    while (enter_some(trial))
        contest_time(contest, FEWEST_ROUNDS, FEWEST_ROUNDS);
    if (enter_combination(trial))
        contest_time(contest, FEWEST_ROUNDS, FEWEST_ROUNDS);
}

bool fix_trial_close(struct fix_trial *trial, struct error *err)
{
    if (trial->entered)
        contest_time(&trial->contest, trial->rounds, 2 * trial->rounds - 1);
    /* Rounds that found no time leave no reason of their own. */
    if (!trial->shortage.kind)
        lab_has_time(trial->experiment, 2 * (1 + FEWEST_ROUNDS), &trial->shortage);
    bool stored = store_trial(trial, err);
    contest_end(&trial->contest);
    return stored;
}
