/* Checks and times the shapes of one kernel. */
#include "experiment/sweeper.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "gpu/kernel_family.h"
#include "gpu/occupancy.h"

#define NOISE_RUNS 3
/* A shape is timed for about this long, and the few that decide the answer for longer. */
#define SHAPE_NS MILLISECONDS(6)
#define FINALIST_NS MILLISECONDS(40)
#define FEWEST_TRIALS 2
#define USUAL_TRIALS 11
#define FINALISTS 4
/* After a launch that is longer than this, one time is enough. */
#define LONG_LAUNCH_NS MILLISECONDS(10)
/* umprof's own choices may take this long, or twice the program's own launch. */
#define AFFORDED_NS MILLISECONDS(60)
/* Without --timeout: the longest launch to start, and when one has hung. */
#define LONGEST_LAUNCH_NS SECONDS(30)
#define HUNG_FACTOR 10
#define HUNG_EXTRA_NS SECONDS(5)
#define CHECKING_NS SECONDS(1)
/* Failures that rule out larger grids, unless a larger one has worked. */
#define STRIKES 2
#define PROGRESS_EVERY_NS SECONDS(3)

static struct attempt *own_of(const struct sweeper *sweeper)
{
    return sweeper->attempts.items[0];
}

static struct attempt *find(const struct sweeper *sweeper, const struct shape *shape, bool prefetch)
{
    FOR_EACH (attempt, sweeper->attempts)
        if (shape_equal(&(*attempt)->wish.shape, shape) && (*attempt)->prefetch == prefetch)
            return *attempt;
    return NULL;
}

static struct attempt *attempt_for(struct sweeper *sweeper, struct shape shape, bool prefetch)
{
    struct attempt *attempt = find(sweeper, &shape, prefetch);
    if (attempt)
        return attempt;
    attempt = arena_alloc(sweeper->arena, 1, sizeof *attempt);
    bool own = shape_equal(&shape, &sweeper->candidate.target.own);
    attempt->wish =
        (struct wish){shape, own ? GRID_RULE_OWN : dimensions_text(shape.grid, sweeper->arena)};
    attempt->prefetch = prefetch;
    attempt->shown = own;
    *LIST_PUSH(sweeper->arena, sweeper->attempts) = attempt;
    return attempt;
}

static void settle(struct sweeper *sweeper, struct attempt *attempt, enum point_status status,
                   const char *reason)
{
    attempt->status = status;
    attempt->reason = arena_strdup(sweeper->arena, reason);
}

void sweeper_refuse(struct sweeper *sweeper, const char *reason)
{
    settle(sweeper, attempt_for(sweeper, sweeper->candidate.target.own, false), POINT_SKIPPED,
           reason);
    sweeper->finished = true;
}

/* The threads that are on the GPU at once. */
static double active_threads(const struct sweeper *sweeper, const struct shape *shape)
{
    return fmin((double)shape_blocks(shape), (double)shape_wave(&sweeper->limits, shape)) *
           (double)shape_threads(shape);
}

/* At most this long, if time falls no faster than threads are added. */
static double likely_ns(const struct sweeper *sweeper, const struct shape *shape)
{
    double least = INFINITY, below_ns = 0, below_blocks = 0;
    double blocks = (double)shape_blocks(shape), own_ns = (double)own_of(sweeper)->time_ns;
    FOR_EACH (entry, sweeper->attempts) {
        const struct attempt *other = *entry;
        double ns = (double)other->time_ns, other_blocks = (double)shape_blocks(&other->wish.shape);
        if (other->status != POINT_OK || other->prefetch)
            continue;
        least = fmin(least, ns * fmax(1, active_threads(sweeper, &other->wish.shape) /
                                             active_threads(sweeper, shape)));
        if (other_blocks <= blocks && other_blocks > below_blocks) {
            below_blocks = other_blocks;
            below_ns = ns;
        }
    }
    if (isinf(least))
        return fmax(own_ns, (double)sweeper->candidate.time_ns);
    /* Where more blocks have only made it slower, still more will too. */
    return below_ns > 2 * least && below_blocks >= (double)shape_wave(&sweeper->limits, shape)
               ? below_ns * blocks / below_blocks
               : least;
}

bool sweeper_affords(const struct sweeper *sweeper, const struct shape *shape)
{
    return likely_ns(sweeper, shape) <= fmax(AFFORDED_NS, 2.5 * (double)own_of(sweeper)->time_ns);
}

static enum answer ask(struct sweeper *sweeper, struct order order, struct reply *reply)
{
    double launch_ns = sweeper->timeout_ns
                           ? (double)sweeper->timeout_ns
                           : HUNG_FACTOR * likely_ns(sweeper, &order.shape) + HUNG_EXTRA_NS;
    double usual_ns = (order.trials - 1) * 2 * likely_ns(sweeper, &order.shape);
    order.kind = ORDER_LAUNCH;
    order.halves |= sweeper->standard.halves;
    enum answer answer =
        session_ask(sweeper->session, &order,
                    integer_of(fmin(launch_ns + usual_ns + CHECKING_NS, 0x1p60)), reply);
    if (answer == ANSWER_TIMED_OUT)
        snprintf(reply->reason, sizeof reply->reason, "it did not finish in %s",
                 format_time(integer_of(launch_ns)).text);
    return answer;
}

/* Copies memory aside, and keeps the result of the program's own launch. */
static bool prepare(struct sweeper *sweeper, struct reply *saved, struct reply *launched)
{
    struct order save = {ORDER_SAVE},
                 own = {.shape = sweeper->limits.own, .trials = 1, .keep = true};
    int64_t timeout_ns = lab_patience(sweeper->session->experiment) - monotonic_ns();
    if (session_ask(sweeper->session, &save, timeout_ns, saved) != ANSWER_DONE) {
        *launched = *saved;
        return false;
    }
    own.kind = ORDER_LAUNCH;
    return session_ask(sweeper->session, &own, timeout_ns, launched) == ANSWER_DONE;
}

/* After a crash, brings a new process to the same launch. */
static bool revive(struct sweeper *sweeper)
{
    struct session *session = sweeper->session;
    struct reply saved, launched;
    int index;
    while ((index = session_next(session)) >= 0 && index != sweeper->index)
        session_pass(session);
    if (index >= 0 && prepare(sweeper, &saved, &launched))
        return true;
    session_kill(session);
    if (!session->error.kind)
        sweeper->note = "After a crash, the program did not come back to the same launch, so the "
                        "other shapes were not tried.";
    return false;
}

static bool can_go_on(struct sweeper *sweeper)
{
    sweeper->cut_short = sweeper->cut_short || interrupted() ||
                         monotonic_ns() >= sweeper->deadline_ns ||
                         (!session_is_stopped(sweeper->session) && !revive(sweeper));
    return !sweeper->cut_short;
}

static double allowance_for(const struct sweeper *sweeper, const struct shape *shape)
{
    const struct standard *standard = &sweeper->standard;
    /* A few missing terms of a sum would pass for rounding. */
    return shape_falls_short(&sweeper->limits, shape)
               ? fmin(standard->allowance, 2 * mismatch_excess(standard->noise))
               : standard->allowance;
}

static bool matches(const struct sweeper *sweeper, const struct reply *reply, double allowance)
{
    return (sweeper->standard.any_order && reply->same_values) ||
           mismatch_excess(reply->mismatch) <= allowance;
}

static const char *why_wrong(struct sweeper *sweeper, const struct reply *reply, double allowance)
{
    double own_bytes = (double)own_of(sweeper)->changed_bytes;
    double share = (double)reply->changed_bytes / own_bytes;
    if (share < 0.99 || share > 1.01)
        return arena_printf(sweeper->arena,
                            "its result differs: it changes %s of memory, and the program's own "
                            "launch %s",
                            format_bytes(reply->changed_bytes).text,
                            format_bytes(own_of(sweeper)->changed_bytes).text);
    if (!(reply->mismatch.error < 1))
        return "its result differs from that of the program's own launch";
    return arena_printf(sweeper->arena, "its result differs by %.2g, and the tolerance is %.2g",
                        reply->mismatch.error, allowance * reply->mismatch.tolerance);
}

static void add_samples(struct sweeper *sweeper, struct attempt *attempt, const struct reply *reply,
                        uint32_t trials)
{
    for (uint32_t trial = 0; trial < trials; trial++) {
        struct sample sample = sample_blank();
        sample.pass = attempt->samples.count ? PASS_TIMED : PASS_FIRST;
        sample.trial = attempt->samples.count ? (int64_t)attempt->samples.count - 1 : 0;
        sample.kernel_ns = reply->kernel_ns[trial];
        if (sweeper->managed) {
            sample.to_device_ns = attempt->prefetch ? reply->prefetch_ns[trial] : UNKNOWN;
            sample.total_ns = sample.kernel_ns + reply->prefetch_ns[trial];
        }
        *LIST_PUSH(sweeper->arena, attempt->samples) = sample;
        if (!attempt->time_ns || sample.kernel_ns < attempt->time_ns)
            attempt->time_ns = sample.kernel_ns > 0 ? sample.kernel_ns : 1;
    }
}

/* Launches it so many times more, and checks the last result. */
static void launch(struct sweeper *sweeper, struct attempt *attempt, uint32_t trials)
{
    struct reply reply;
    const struct shape *shape = &attempt->wish.shape;
    if (!can_go_on(sweeper))
        return;
    struct order order = {.shape = *shape, .trials = trials, .prefetch = attempt->prefetch};
    enum answer answer = ask(sweeper, order, &reply);
    if (answer == ANSWER_CANCELLED) {
        sweeper->cut_short = true;
    } else if (answer != ANSWER_DONE) {
        settle(sweeper, attempt,
               answer == ANSWER_REFUSED   ? POINT_SKIPPED
               : answer == ANSWER_CRASHED ? POINT_FAILED
                                          : POINT_TIMEOUT,
               reply.reason);
    } else {
        double allowance = allowance_for(sweeper, shape);
        bool own = shape_equal(shape, &sweeper->limits.own);
        add_samples(sweeper, attempt, &reply, trials);
        attempt->changed_bytes = reply.changed_bytes;
        if (mismatch_excess(reply.mismatch) >= mismatch_excess(attempt->mismatch))
            attempt->mismatch = reply.mismatch;
        if (own || matches(sweeper, &reply, allowance))
            settle(sweeper, attempt, POINT_OK, NULL);
        else
            settle(sweeper, attempt, POINT_WRONG, why_wrong(sweeper, &reply, allowance));
    }
}

struct attempt *sweeper_check(struct sweeper *sweeper, struct shape shape)
{
    struct attempt *attempt = attempt_for(sweeper, shape, false);
    const char *impossible = shape_impossible(&sweeper->limits, &shape, sweeper->arena);
    if (!attempt->status && impossible)
        settle(sweeper, attempt, POINT_SKIPPED, impossible);
    else if (!attempt->status)
        launch(sweeper, attempt, 1);
    return attempt;
}

bool sweeper_agree(struct sweeper *sweeper, struct shape first, struct shape second)
{
    struct reply reply;
    struct order order = {.shape = first, .trials = 1, .result = KEPT_PROBE, .keep = true};
    if (shape_impossible(&sweeper->limits, &second, sweeper->arena) || !can_go_on(sweeper) ||
        ask(sweeper, order, &reply) != ANSWER_DONE || !reply.changed_bytes)
        return false;
    order.shape = second;
    order.keep = false;
    return ask(sweeper, order, &reply) == ANSWER_DONE &&
           matches(sweeper, &reply, sweeper->standard.allowance);
}

void sweeper_tolerate(struct sweeper *sweeper, struct mismatch rounding)
{
    struct standard *standard = &sweeper->standard;
    standard->noise = rounding;
    standard->allowance = mismatch_allowance(rounding);
    FOR_EACH (attempt, sweeper->attempts)
        if ((*attempt)->status == POINT_WRONG &&
            !shape_falls_short(&sweeper->limits, &(*attempt)->wish.shape) &&
            mismatch_excess((*attempt)->mismatch) <= standard->allowance)
            settle(sweeper, *attempt, POINT_OK, NULL);
}

static void time_for(struct sweeper *sweeper, struct attempt *attempt, int64_t budget_ns,
                     uint32_t most)
{
    if (attempt->status != POINT_OK || (attempt->time_ns > LONG_LAUNCH_NS && most < MOST_TRIALS))
        return;
    double trials = fmin(fmax((double)budget_ns / (double)attempt->time_ns, FEWEST_TRIALS), most);
    if ((double)monotonic_ns() + trials * (double)attempt->time_ns < (double)sweeper->deadline_ns)
        launch(sweeper, attempt, (uint32_t)trials);
}

/* Runs the program's own launch again, to see how much its result varies. Returns why no
 * standard would tell a wrong result from a right one; NULL if one does, or if time ran out. */
static const char *set_standard(struct sweeper *sweeper, bool *changed_host)
{
    struct standard *standard = &sweeper->standard;
    struct order order = {.shape = sweeper->limits.own, .trials = 1};
    bool same_values = true;
    for (int pass = 0; pass < 2 && !standard->allowance; pass++) {
        *standard = (struct standard){.halves = pass};
        int runs = own_of(sweeper)->time_ns > 10 * LONG_LAUNCH_NS ? 1 : NOISE_RUNS;
        for (int run = 0; run < runs; run++) {
            struct reply reply;
            enum answer answer =
                can_go_on(sweeper) ? ask(sweeper, order, &reply) : ANSWER_CANCELLED;
            sweeper->cut_short = answer == ANSWER_CANCELLED;
            if (sweeper->cut_short)
                return NULL;
            if (answer != ANSWER_DONE)
                return arena_printf(sweeper->arena,
                                    "the program's own launch could not be repeated (%s)",
                                    reply.reason);
            add_samples(sweeper, own_of(sweeper), &reply, 1);
            if (mismatch_excess(reply.mismatch) > mismatch_excess(standard->noise))
                standard->noise = reply.mismatch;
            same_values &= reply.same_values;
            *changed_host |= reply.changed_host;
        }
        standard->allowance = mismatch_allowance(standard->noise);
        /* A list that atomics fill has the same items each time. */
        if (!standard->allowance && same_values)
            *standard = (struct standard){.any_order = true, .allowance = 1};
    }
    return standard->allowance > 0
               ? NULL
               : "the program's own launch gives another result each time, so a wrong result would "
                 "not show. Look for a race";
}

/* A grid that crashed or wrote more than the program's own speaks against larger ones. */
static const char *ruled_out(const struct sweeper *sweeper, const struct shape *shape)
{
    const struct attempt *own = own_of(sweeper), *first = NULL;
    int64_t worked = shape_blocks(&own->wish.shape);
    int strikes = 0;
    FOR_EACH (other, sweeper->attempts)
        if ((*other)->status == POINT_OK && shape_blocks(&(*other)->wish.shape) > worked)
            worked = shape_blocks(&(*other)->wish.shape);
    FOR_EACH (entry, sweeper->attempts) {
        const struct attempt *other = *entry;
        int64_t blocks = shape_blocks(&other->wish.shape);
        bool overflowed = other->status == POINT_WRONG && other->changed_bytes > own->changed_bytes;
        if (blocks > worked && blocks < shape_blocks(shape) &&
            (overflowed || other->status == POINT_FAILED || other->status == POINT_TIMEOUT)) {
            strikes++;
            first = first ? first : other;
        }
    }
    return strikes >= STRIKES
               ? arena_printf(sweeper->arena, "smaller grids went wrong already, from %s on",
                              shape_label(&first->wish.shape, sweeper->arena))
               : NULL;
}

static const char *why_skipped(struct sweeper *sweeper, const struct shape *shape)
{
    const char *reason = shape_unsafe(&sweeper->limits, shape, sweeper->arena);
    reason = reason ? reason : ruled_out(sweeper, shape);
    double ns = likely_ns(sweeper, shape);
    if (reason || sweeper->timeout_ns ||
        ns <= fmax(LONGEST_LAUNCH_NS, 3.0 * (double)own_of(sweeper)->time_ns))
        return reason;
    return arena_printf(sweeper->arena, "it could take %s; set --timeout to try it",
                        format_time(integer_of(ns)).text);
}

static void time_in_each_mode(struct sweeper *sweeper, struct attempt *attempt)
{
    time_for(sweeper, attempt, SHAPE_NS, USUAL_TRIALS);
    if (!sweeper->managed || !sweeper->can_prefetch || attempt->status != POINT_OK)
        return;
    struct attempt *twin = attempt_for(sweeper, attempt->wish.shape, true);
    twin->wish = attempt->wish;
    twin->shown = true;
    launch(sweeper, twin, 1);
    time_for(sweeper, twin, SHAPE_NS, USUAL_TRIALS);
}

static void measure(struct sweeper *sweeper, const struct wish *wish, bool asked_for)
{
    const struct attempt *known_attempt = find(sweeper, &wish->shape, false);
    bool is_new = !known_attempt || !known_attempt->status;
    const char *reason = is_new ? why_skipped(sweeper, &wish->shape) : NULL;
    if ((known_attempt && known_attempt->shown) || sweeper->cut_short ||
        (is_new && !asked_for && !shape_unsafe(&sweeper->limits, &wish->shape, sweeper->arena) &&
         !sweeper_affords(sweeper, &wish->shape)))
        return;
    struct attempt *attempt = attempt_for(sweeper, wish->shape, false);
    attempt->wish = *wish;
    attempt->shown = true;
    if (reason)
        settle(sweeper, attempt, POINT_SKIPPED, reason);
    else
        time_in_each_mode(sweeper, sweeper_check(sweeper, wish->shape));
}

static int by_time(const void *left, const void *right)
{
    const struct attempt *const *a = left, *const *b = right;
    return ((*a)->time_ns > (*b)->time_ns) - ((*a)->time_ns < (*b)->time_ns);
}

/* The fastest of many shapes was partly lucky, so the leaders are timed again. */
static void time_finalists(struct sweeper *sweeper)
{
    LIST(struct attempt *) ranked = {0};
    FOR_EACH (attempt, sweeper->attempts)
        if ((*attempt)->shown && (*attempt)->status == POINT_OK && !(*attempt)->prefetch &&
            *attempt != own_of(sweeper))
            *LIST_PUSH(sweeper->arena, ranked) = *attempt;
    if (ranked.count)
        qsort(ranked.items, ranked.count, sizeof(struct attempt *), by_time);
    for (size_t i = 0; i < ranked.count && i < FINALISTS; i++)
        if (ranked.items[i]->time_ns < 2 * own_of(sweeper)->time_ns)
            time_for(sweeper, ranked.items[i], FINALIST_NS, MOST_TRIALS);
    time_for(sweeper, own_of(sweeper), FINALIST_NS, MOST_TRIALS);
}

static void measure_plan(struct sweeper *sweeper, struct terms grids, struct terms blocks)
{
    bool asked_for = grids.count || blocks.count;
    size_t probes = sweeper->attempts.count;
    struct wishes wishes = shapes_plan(&sweeper->limits, grids, blocks, sweeper->arena);
    int64_t report_ns = monotonic_ns() + PROGRESS_EVERY_NS;
    FOR_EACH (wish, wishes) {
        measure(sweeper, wish, asked_for);
        if (monotonic_ns() > report_ns && !sweeper->cut_short) {
            sweeper->session->experiment->request.progress("%td of %zu shapes",
                                                           wish - wishes.items + 1, wishes.count);
            report_ns = monotonic_ns() + PROGRESS_EVERY_NS;
        }
    }
    /* The probes show why the other shapes were chosen. */
    for (size_t i = 0; i < probes && !asked_for; i++)
        if (sweeper->attempts.items[i]->status && !sweeper->attempts.items[i]->prefetch &&
            !sweeper->attempts.items[i]->only_probe)
            measure(sweeper, &sweeper->attempts.items[i]->wish, false);
}

/* Why no other shape may be tried, as a clause; or NULL. */
static const char *why_fixed(const struct sweeper *sweeper)
{
    struct kernel_kind kind = kernel_kind_of(sweeper->candidate.row.name);
    bool tuned = kind.family == FAMILY_MATRIX_PRODUCT || kind.family == FAMILY_CONVOLUTION ||
                 kind.family == FAMILY_ATTENTION || kind.family == FAMILY_SORT;
    return kind.library && tuned
               ? arena_printf(sweeper->arena,
                              "%s chooses this kernel's launch, and its threads wait for each "
                              "other, so another shape could hang",
                              kind.library)
               : NULL;
}

static void skip_plan(struct sweeper *sweeper, struct terms grids, struct terms blocks,
                      const char *reason)
{
    struct wishes wishes = shapes_plan(&sweeper->limits, grids, blocks, sweeper->arena);
    FOR_EACH (wish, wishes) {
        struct attempt *attempt = attempt_for(sweeper, wish->shape, false);
        if (attempt == own_of(sweeper))
            continue;
        attempt->wish = *wish;
        attempt->shown = true;
        settle(sweeper, attempt, POINT_SKIPPED, reason);
    }
}

/* False if the program's memory may not be as it was. */
static bool sweep(struct sweeper *sweeper, struct terms grids, struct terms blocks)
{
    struct attempt *own = attempt_for(sweeper, sweeper->limits.own, false);
    struct reply saved, first;
    if (!prepare(sweeper, &saved, &first)) {
        if (sweeper->session->error.kind)
            settle(sweeper, own, POINT_SKIPPED, "the sweep was stopped");
        else if (first.kind == REPLY_REFUSED)
            settle(sweeper, own, POINT_SKIPPED, first.reason);
        else
            settle(
                sweeper, own, POINT_FAILED,
                arena_printf(sweeper->arena, "the program's own launch failed (%s)", first.reason));
        return true;
    }
    const struct device *device = profile_device(sweeper->session->experiment->trace, saved.device);
    sweeper->limits.device = device ? device : sweeper->limits.device;
    sweeper->limits.max_threads = saved.max_threads;
    sweeper->limits.max_dynamic_shared = saved.max_dynamic_shared;
    sweeper->argument_bytes = saved.argument_bytes;
    sweeper->managed = first.managed;
    sweeper->can_prefetch = first.can_prefetch;
    own->status = POINT_OK;
    own->changed_bytes = first.changed_bytes;
    add_samples(sweeper, own, &first, 1);

    const char *fixed = why_fixed(sweeper);
    bool changed_host = first.changed_host, checkable = first.changed_bytes > 0;
    sweeper->changed_nothing = !checkable;
    if (!checkable) {
        fixed = "the launch changes no memory, so a wrong result would not show. Give the program "
                "real data, or choose a launch with --kernels ::NAME:INVOCATION";
    } else {
        const char *no_standard = set_standard(sweeper, &changed_host);
        fixed = no_standard ? no_standard : fixed;
        checkable = sweeper->standard.allowance > 0;
    }
    time_in_each_mode(sweeper, own);
    if (!fixed && !probe_freedom(sweeper))
        fixed = "on this data most of its threads have no effect, so a wrong shape would not show";
    if (!fixed)
        measure_plan(sweeper, grids, blocks);
    if (!why_fixed(sweeper) && !sweeper->changed_nothing)
        sweeper->repeats_work = probe_repeats_work(sweeper);
    if (fixed) {
        skip_plan(sweeper, grids, blocks, fixed);
        sweeper->note = arena_printf(sweeper->arena, "No other shape was tried: %s.", fixed);
    }
    time_finalists(sweeper);
    /* Other threads may have written to that host memory, and a restore would have undone it. */
    return checkable || !changed_host;
}

void sweeper_run(struct sweeper *sweeper, struct terms grids, struct terms blocks)
{
    struct session *session = sweeper->session;
    struct reply reply;
    sweeper->attempts.count = 0;
    sweeper->note = NULL;
    bool intact = sweep(sweeper, grids, blocks);
    sweeper->finished = true;
    if (!intact || interrupted()) {
        session_kill(session);
    } else if (session_is_stopped(session) &&
               session_ask(session, &(struct order){ORDER_RESUME}, LONGEST_LAUNCH_NS, &reply) ==
                   ANSWER_CRASHED) {
        sweeper->note = arena_printf(sweeper->arena,
                                     "The program was stopped after the sweep, as its state may be "
                                     "damaged: %s.",
                                     reply.reason);
    }
}
