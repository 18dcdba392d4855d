/* `compare --run`: other programs in a contest with the experiment's own. */
#include <stdio.h>

#include "base/text.h"
#include "base/uuid.h"
#include "experiment/contest.h"
#include "experiment/counting.h"
#include "experiment/outcome.h"
#include "timeline/timeline.h"

#define SAME_STEPS_SHARE 0.01
#define FEWEST_COMPARED_ROUNDS 5
#define MOST_COMPARED_ROUNDS 15

/* Adds it to the rival's runs. */
static bool trace_rival(struct experiment *experiment, struct rival *rival, const char *role,
                        struct capture capture, struct error *err)
{
    bool is_first = !rival->runs.count;
    struct run_request request = {rival->program, capture, .shown = is_first, .changed = true};
    struct execution execution;
    if (!lab_has_time(experiment, 0, err) ||
        !execution_start_with(experiment, &execution, &request, err))
        return false;
    bool stored =
        (execution_finish(experiment, &execution,
                          is_first ? experiment->deadline_ns : lab_patience(experiment), err) ||
         lab_stopped_with_counters(experiment, &execution)) &&
        execution_store(experiment, &execution, role, NULL, err);
    if (is_first && !execution.stopped)
        rival->exit_status = execution.process.exit_status;
    if (execution.process.wall_ns > experiment->longest_ns && is_first)
        experiment->longest_ns = execution.process.wall_ns;
    execution_discard(&execution);
    if (stored)
        *LIST_PUSH(&experiment->arena, rival->runs) =
            experiment->runs.items[experiment->runs.count - 1];
    return stored;
}

/* Many findings about a kernel show only in its counters. */
static void count_kernels(struct experiment *experiment, struct rival *rival)
{
    struct counting counting;
    struct error ignored;
    const struct profile *trace = rival->runs.items[0];
    snprintf(experiment->uuid.text, sizeof experiment->uuid.text, "%s",
             profile_property(trace, PROPERTY_EXPERIMENT));
    if (!counting_plan(experiment, trace, &counting) ||
        !lab_has_time(experiment, 2 + lab_runs_in(experiment, counting.replay_ns), &ignored))
        return;
    experiment->request.progress("counting the main kernels of %s", rival->name);
    trace_rival(experiment, rival, ROLE_COUNTERS, counting.capture, &ignored);
}

static bool store_side(struct experiment *experiment, struct rival *rival,
                       const struct contender *side, struct error *err)
{
    int64_t id = rival->runs.items[0]->run.id;
    store_begin(experiment->store);
    struct ingest *ingest = ingest_begin(experiment->store, id);
    side_ingest(side, ingest);
    ingest_end(ingest);
    if (!store_commit(experiment->store, err) || !lab_adopt(experiment, id, err))
        return false;
    rival->runs.items[0] = experiment->runs.items[experiment->runs.count - 1];
    return true;
}

static bool hold_contest(struct experiment *experiment, struct rivals *rivals, struct error *err)
{
    struct arena *arena = &experiment->arena;
    struct contender *sides = arena_alloc(arena, rivals->count, sizeof *sides);
    struct contest contest;
    bool held = contest_begin(&contest, experiment, false);
    for (size_t i = 1; i < rivals->count && !contest.stop.kind; i++) {
        const struct rival *rival = &rivals->items[i];
        if (rival->problem)
            continue;
        sides[i] = (struct contender){"With B", rival->program, rival->runs.items[0]};
        sides[i].plan.rounding = rounding_of_rival(experiment->trace);
        if (contest_enter(&contest, &sides[i]))
            contest_check(&contest, &sides[i]);
    }
    if (held)
        contest_time(&contest, FEWEST_COMPARED_ROUNDS, MOST_COMPARED_ROUNDS);
    bool stored = true;
    for (size_t i = 1; i < rivals->count && stored; i++) {
        struct rival *rival = &rivals->items[i];
        /* What was compared stands, even if no time was left for a round. */
        if (sides[i].outcome && !experiment->halt.kind)
            stored = store_side(experiment, rival, &sides[i], err);
        if (!side_is_finished(&contest, &sides[i]) && !rival->problem)
            rival->problem = contest.stop.kind
                                 ? arena_strdup(arena, contest.stop.text)
                                 : "The time limit was too short for its rounds. Raise --max-time.";
    }
    contest_end(&contest);
    return stored;
}

/* The first trace may go on a little beyond the last launch. */
static bool has_same_steps(const struct profile *a, const struct profile *b)
{
    double steps = end_to_end_of(a).steps;
    return fabs(end_to_end_of(b).steps - steps) <= SAME_STEPS_SHARE * steps + 2;
}

bool experiment_compare(struct experiment *experiment, struct rivals *rivals, struct error *err)
{
    struct arena *arena = &experiment->arena;
    if (!lab_has_time(experiment, 0, err))
        return false;
    *LIST_PUSH(arena, rivals->items[0].runs) = experiment->runs.items[0];
    for (struct rival *rival = rivals->items + 1; rival < rivals->items + rivals->count; rival++) {
        struct error failure;
        /* Each program is an experiment of its own to `diagnose`. */
        experiment->uuid = uuid_random();
        experiment->request.progress("tracing %s", rival->name);
        if (!trace_rival(experiment, rival, ROLE_TRACE,
                         (struct capture){.sites = true, .forward_lines = true}, &failure))
            rival->problem = arena_strdup(arena, failure.text);
        else if (experiment->last_launch && !rival->exit_status &&
                 !has_same_steps(experiment->trace, rival->runs.items[0]))
            rival->problem =
                "It makes other launches in a step than A, so the two cannot be stopped "
                "at one point. Give both fewer steps, and leave out --duration.";
    }
    if (!hold_contest(experiment, rivals, err))
        return false;
    FOR_EACH (rival, *rivals)
        if (rival->runs.count && !rival->exit_status)
            count_kernels(experiment, rival);
    return true;
}
