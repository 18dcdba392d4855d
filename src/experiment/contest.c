#include "experiment/contest.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/spawn.h"
#include "base/text.h"
#include "diagnose/tried.h"
#include "experiment/outcome.h"
#include "timeline/timeline.h"

/* Rounds end when the gain's interval is this narrow: as a share of the gain, within two bounds. */
#define SHARE_OF_GAIN 0.25
#define NARROWEST_INTERVAL 0.02
#define WIDEST_INTERVAL 0.1
/* A loop that runs until it converges may take a few more or fewer launches. */
#define SAME_WORK_SHARE 0.1
/* A sum by atomics may come out the same in a few plain runs, by chance. */
#define MOST_SECOND_RUNS 3

static const struct rounding usual_rounding = {.formats = WIDE_FLOATS, .slack = 1};

static void forget(struct contest_run *run)
{
    execution_discard(&run->execution);
    copy_logs_free(&run->logs);
    run_forget(run->trace);
    *run = (struct contest_run){0};
}

void contest_end(struct contest *contest)
{
    *LIST_PUSH(&contest->experiment->arena, contest->sides) = &contest->plain;
    FOR_EACH (side, contest->sides) {
        forget(&(*side)->checked);
        forget(&(*side)->last);
    }
    forget(&contest->again);
}

/* Whether the runs that were logged whole show that the side can do without CUPTI's callbacks. */
static bool hooks_see_enough(const struct contest *contest, const struct contender *side)
{
    const struct copy_logs *plain = &contest->plain.checked.logs;
    return !plain->totals.unhooked && !side->checked.logs.totals.unhooked &&
           !(plain->totals.undescribed &&
             fixes_have(side->plan.alteration.fixes, FIX_READS_LAUNCHES));
}

/* False if it did not end by itself. That stops the contest, unless a changed side hung. */
static bool execute(struct contest *contest, struct contender *side, struct contest_run *run,
                    struct run_logging logging)
{
    struct experiment *experiment = contest->experiment;
    struct alteration alteration = side->plan.alteration;
    struct run_request request = {.program = side->program,
                                  /* Only the GPU's work, as tracing the rest changes the times. */
                                  .capture = {.no_api = true,
                                              .no_unified = true,
                                              .paused = logging.lap_count > 0,
                                              .no_work = logging.lap_count > 0,
                                              .sites = logging.depth == LOG_WHOLE},
                                  .alteration = &alteration,
                                  .environment = environ,
                                  .changed = side != &contest->plain};
    struct contest_run made = {.number = ++contest->runs};
    struct error failure, late;
    int64_t start_ns = monotonic_ns();
    FOR_EACH (variable, side->plan.variables)
        request.environment = environment_set(&experiment->arena, request.environment, *variable);
    alteration.action = alteration.fixes ? ALTER_FIXES : ALTER_NOTHING;
    alteration.preload = true;
    alteration.logging = logging;
    alteration.logging.by_hooks = side->plan.alteration.logging.by_hooks ||
                                  (logging.lap_count && hooks_see_enough(contest, side));
    if (contest->stop.kind || !lab_has_time(experiment, 0, &contest->stop))
        return false;
    bool ended = execution_start_with(experiment, &made.execution, &request, &contest->stop) &&
                 execution_finish(experiment, &made.execution, lab_patience(experiment), &failure);
    if (!ended && !contest->stop.kind && (!request.changed || !lab_has_time(experiment, 0, &late)))
        contest->stop = failure;
    if (contest->stop.kind) {
        forget(&made);
        return false;
    }
    made.logs = copy_logs_read(made.execution.capture.folder);
    made.trace = logging.lap_count ? NULL : run_read(made.execution.capture.folder, true);
    forget(run);
    *run = made;
    side->cost_ns = monotonic_ns() - start_ns;
    return ended;
}

static bool does_same_work(const struct contest_run *run, const struct contest_run *usual)
{
    return !run->logs.whole || !usual->logs.whole ||
           (double)llabs(run->logs.totals.launches - usual->logs.totals.launches) <=
               SAME_WORK_SHARE * (double)usual->logs.totals.launches;
}

/* The lab halts if it ends otherwise than the first run. It cannot see the work of one without a
 * trace. */
static bool execute_plain(struct contest *contest, struct contest_run *run,
                          struct run_logging logging)
{
    if (!execute(contest, &contest->plain, run, logging))
        return false;
    if (!does_same_work(run, &contest->plain.checked))
        lab_halt(contest->experiment,
                 "The experiment stopped, as a run did other work than the first.");
    return lab_has_time(contest->experiment, 0, &contest->stop) || !contest->experiment->halt.kind;
}

/* False, with an outcome unless the contest has stopped, if it did not end as `usual` did. */
static bool execute_side(struct contest *contest, struct contender *side, struct contest_run *run,
                         struct run_logging logging)
{
    bool ended = execute(contest, side, run, logging);
    const struct contest_run *plain = &contest->plain.checked;
    const struct process *process = &run->execution.process;
    /* Other rounding may make a library choose other kernels. */
    const struct contest_run *usual =
        side->program || side->plan.rounding.on_purpose > 0 ? &side->checked : plain;
    if (contest->stop.kind)
        return false;
    if (!ended)
        side_settle(contest, side, OUTCOME_DIFFERS, "%s, the program did not finish in %s.",
                    side->name, format_time(process->wall_ns).text);
    else if (process->exit_status != plain->execution.process.exit_status)
        side_settle(contest, side, OUTCOME_DIFFERS, "%s, the exit status is %d instead of %d.",
                    side->name, process->exit_status, plain->execution.process.exit_status);
    else if (!does_same_work(run, usual))
        side_settle(contest, side, OUTCOME_DIFFERS, "%s, a run makes %s launches instead of %s.",
                    side->name, format_count(run->logs.totals.launches).text,
                    format_count(usual->logs.totals.launches).text);
    else
        return true;
    side->rounds.count = 0;
    side->clocking.model = NULL;
    return false;
}

static bool record_plain(struct contest *contest)
{
    struct contest_run *run = &contest->plain.checked;
    return execute_plain(contest, run, contest->whole_log) &&
           ((run->trace && run->logs.whole) ||
            FAIL(&contest->stop, ERROR_FAILED,
                 "The program's run was not recorded whole. It must end through exit or main, and "
                 "TMPDIR must have room for its results."));
}

static bool has_results(const struct copy_logs *logs)
{
    return copy_logs_have(logs, ENTRY_DOWNLOAD) || copy_logs_have(logs, ENTRY_HOST_MEMORY);
}

bool contest_begin(struct contest *contest, struct experiment *experiment, bool of_one_program)
{
    *contest =
        (struct contest){experiment, .whole_log = {LOG_WHOLE, .hashes_uploads = of_one_program}};
    struct contender *plain = &contest->plain;
    const struct copy_logs *logs = &plain->checked.logs;
    experiment->request.progress("recording the program's results");
    if (!record_plain(contest))
        return false;
    if (of_one_program && !has_results(logs) && logs->launching == 1 && !experiment->last_launch) {
        contest->whole_log.last_launch = logs->totals.launches;
        if (!record_plain(contest))
            return false;
        if (!has_results(logs))
            contest->whole_log.last_launch = 0;
    }
    plain->clocking = clocking_of(experiment, experiment->trace, plain->checked.trace, logs, false);
    return true;
}

/* A trace slows launches down, so no side may keep its laps where the plain one has none. */
static void time_by_traces(struct contest *contest, bool from_now)
{
    static const struct run_logging traced = {LOG_SAMPLES};
    bool had_laps = from_now && contest->plain.clocking.logging.lap_count;
    contest->plain.clocking.logging = traced;
    if (had_laps)
        forget(&contest->plain.last);
    FOR_EACH (entry, contest->sides) {
        struct contender *side = *entry;
        if (from_now)
            side->clocking.logging = traced;
        if (had_laps)
            side->rounds.count = side->timed = 0;
        if (side->plan.alteration.logging.by_hooks)
            side_settle(
                contest, side, OUTCOME_NOT_APPLIED,
                "The program had to be timed with a trace, which would overstate the gain.");
    }
}

bool contest_enter(struct contest *contest, struct contender *side)
{
    if (!side->checked.number)
        *LIST_PUSH(&contest->experiment->arena, contest->sides) = side;
    if (!execute_side(contest, side, &side->checked, contest->whole_log))
        return false;
    const struct contest_run *run = &side->checked;
    const struct contender *plain = &contest->plain;
    const struct profile *model = plain->clocking.model;
    if (!run->trace || !run->logs.whole) {
        side_settle(contest, side, OUTCOME_UNCHECKED, "%s, the run was not recorded whole.",
                    side->name);
        return false;
    }
    side->by_working_span =
        side->program ? !phases_compare(model, side->model) : !repeats_like(run->trace, model);
    if (side->program)
        side->clocking =
            clocking_of(contest->experiment, side->model, run->trace, &run->logs, false);
    else if (run->logs.totals.launches == plain->checked.logs.totals.launches ||
             !plain->clocking.logging.lap_count)
        side->clocking = plain->clocking;
    else
        side->clocking = clocking_of(contest->experiment, model, run->trace, &run->logs, true);
    /* Laps are only of a phase. */
    if (side->by_working_span || !contest->plain.clocking.logging.lap_count)
        time_by_traces(contest, side->by_working_span);
    return !side->outcome;
}

/* A difference counts only between two plain runs that agree, one before and one after: a program
 * may take its seed from the clock. */
void contest_check(struct contest *contest, struct contender *side)
{
    struct contest_run *plain = &contest->plain.checked, *again = &contest->again;
    struct rounding rounding = side->plan.rounding;
    struct result_comparison found =
        compare_results(side, plain, again->number ? again : NULL, &side->checked, rounding);
    if (contest->whole_log.last_launch && !found.data.same_sizes) {
        side_settle(contest, side, OUTCOME_UNCHECKED,
                    "No data comes back from the GPU, and the runs leave other blocks of memory "
                    "there. Make the program copy its result back.");
        return;
    }
    for (int runs = 0; found.agreement.kind == DISAGREE && runs < MOST_SECOND_RUNS; runs++) {
        if (runs &&
            compare_results(side, plain, again, &side->checked, usual_rounding).agreement.kind ==
                DISAGREE)
            break;
        if (!execute_plain(contest, again, contest->whole_log))
            return;
        found = compare_results(side, plain, again, &side->checked, rounding);
    }
    /* The comparison was then cut short. */
    if (interrupted() && !lab_has_time(contest->experiment, 0, &contest->stop))
        return;
    side->agreement = found.agreement;
    if (found.agreement.kind == DISAGREE)
        settle_difference(contest, side, &found);
    else if (found.agreement.kind == AGREE_UNKNOWN)
        side_settle(contest, side, OUTCOME_UNCHECKED,
                    "Nothing can be checked, as %s changes from run to run anyway. Give "
                    "the program fixed input and a fixed seed, or look for a race.",
                    name_of_data(contest));
    else
        settle_agreement(contest, side, &found);
}

static bool is_timed(const struct contender *side)
{
    return side->clocking.model &&
           (text_equal(side->outcome, OUTCOME_CHECKED) ||
            text_equal(side->outcome, OUTCOME_UNCHECKED) || (side->program && side->outcome));
}

static void add_round(struct contest *contest, struct contender *side, enum round_side which)
{
    const struct contender *owner = which == ROUND_AFTER ? side : &contest->plain;
    const struct contest_run *run = &owner->last;
    const struct profile *model = side->by_working_span ? NULL : owner->clocking.model;
    int64_t position = 0;
    FOR_EACH (earlier, side->rounds)
        position += earlier->side == which;
    struct timed_round round =
        run->trace ? times_of_trace(run->trace, model, side->plan.kernels) : timed_round_blank();
    if (owner->clocking.logging.lap_count) {
        round = times_of_laps(&owner->clocking, &run->logs);
        /* Only the run that was checked shows these. */
        struct timed_round traced =
            position ? round : times_of_trace(owner->checked.trace, model, side->plan.kernels);
        round.kernel_ns = traced.kernel_ns;
        round.copy_ns = traced.copy_ns;
    }
    round.side = which;
    round.position = position;
    round.wall_ns = run->execution.process.wall_ns;
    *LIST_PUSH(&contest->experiment->arena, side->rounds) = round;
    side->timed += which == ROUND_AFTER;
    side->plain_number = contest->plain.last.number;
}

static void run_round(struct contest *contest, struct contender **sides, size_t count)
{
    struct contender *plain = &contest->plain;
    struct contest_run after = {0};
    if (!plain->last.number && !execute_plain(contest, &plain->last, plain->clocking.logging))
        return;
    for (size_t i = 0; i < count; i++) {
        if (sides[i]->plain_number != plain->last.number)
            add_round(contest, sides[i], ROUND_BEFORE);
        execute_side(contest, sides[i], &sides[i]->last, sides[i]->clocking.logging);
    }
    bool ended = execute_plain(contest, &after, plain->clocking.logging);
    struct contest_run before = plain->last;
    plain->last = ended ? after : before;
    for (size_t i = 0; i < count && ended; i++) {
        struct contender *side = sides[i];
        struct rounding rounding = side->plan.rounding;
        rounding.formats |= WIDE_FLOATS;
        if (!is_timed(side))
            continue;
        struct result_comparison found =
            compare_results(side, &before, &after, &side->last, rounding);
        if (found.agreement.kind == DISAGREE) {
            /* Two plain runs may print the same time by chance, so a third is asked too. */
            struct contest_run third = after;
            third.execution.products = plain->checked.execution.products;
            found = compare_results(side, &before, &third, &side->last, rounding);
        }
        if (found.agreement.kind == DISAGREE && !text_equal(side->outcome, OUTCOME_DIFFERS))
            settle_difference(contest, side, &found);
        add_round(contest, side, ROUND_AFTER);
        add_round(contest, side, ROUND_BEFORE);
    }
    forget(ended ? &before : &after);
}

static bool needs_round(const struct contest *contest, const struct contender *side, int fewest,
                        int most)
{
    if (!is_timed(side) || !side->timed || side->timed >= most)
        return is_timed(side) && side->timed < fewest;
    struct arena arena = {0};
    const struct timed_round *rounds = side->rounds.items;
    /* More rounds would then not show it either, so only the kernels' times need settle. */
    bool hidden =
        rounds_hide_saving(rounds, side->rounds.count, side->plan.alteration.fixes, &arena);
    struct change change =
        rounds_change(rounds, side->rounds.count, hidden ? ROUND_KERNELS : ROUND_SPAN, &arena);
    double wanted = fmax(NARROWEST_INTERVAL, fmin(contest->is_brief ? INFINITY : WIDEST_INTERVAL,
                                                  fabs(log(change.ratio)) * SHARE_OF_GAIN));
    double kernels = rounds_change(rounds, side->rounds.count, ROUND_KERNELS, &arena).ratio;
    arena_free(&arena);
    if (!side->program && change.low * LEAST_GAIN_RATIO >= 1 && !(kernels * LEAST_GAIN_RATIO < 1))
        return false; /* the fix cannot help */
    return side->timed < (hidden ? FEWEST_ROUNDS : fewest) ||
           log(change.high / change.low) / 2 > wanted;
}

void contest_time(struct contest *contest, int fewest, int most)
{
    struct experiment *experiment = contest->experiment;
    struct contender **sides =
        arena_alloc(&experiment->arena, contest->sides.count + 1, sizeof(struct contender *));
    while (!contest->stop.kind) {
        /* Where time is short, the earlier sides go on alone. */
        int64_t plain_ns =
            contest->plain.last.number ? contest->plain.cost_ns : 2 * experiment->run_ns;
        int64_t left_ns = experiment->deadline_ns - monotonic_ns() - plain_ns;
        size_t count = 0;
        for (int first = 1; first >= 0; first--) {
            FOR_EACH (entry, contest->sides) {
                struct contender *side = *entry;
                int64_t cost_ns = side->timed || side->cost_ns < experiment->run_ns
                                      ? side->cost_ns
                                      : experiment->run_ns;
                if ((side->timed < FEWEST_ROUNDS) == first &&
                    needs_round(contest, side, fewest, most) && cost_ns < left_ns) {
                    left_ns -= cost_ns;
                    sides[count++] = side;
                }
            }
        }
        if (!count)
            return;
        experiment->request.progress("timing the runs in turns, round %d", sides[0]->timed + 1);
        run_round(contest, sides, count);
    }
}

bool side_is_finished(const struct contest *contest, const struct contender *side)
{
    return side->outcome && !contest->experiment->halt.kind &&
           (side->timed || !text_equal(side->outcome, OUTCOME_CHECKED));
}

const struct execution *side_execution(const struct contender *side)
{
    return side->last.trace ? &side->last.execution : &side->checked.execution;
}

void side_ingest(const struct contender *side, struct ingest *ingest)
{
    ingest_property(ingest, PROPERTY_FIX_OUTCOME, side->outcome);
    ingest_property(ingest, PROPERTY_FIX_CHECK, side->check);
    if (side->agreement.kind == AGREE_ROUNDED) {
        struct label error;
        snprintf(error.text, sizeof error.text, "%.3g", side->agreement.error);
        ingest_property(ingest, PROPERTY_FIX_ERROR, error.text);
    }
    for (size_t i = 0; is_timed(side) && side->timed && i < side->rounds.count; i++)
        ingest_round(ingest, &side->rounds.items[i]);
}
