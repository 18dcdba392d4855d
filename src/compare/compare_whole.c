/* Comparing two traces or logs as wholes, which sees what no single kernel shows: gaps, copies,
 * lost overlap and extra launches.
 *
 * A run is one sample, so its noise cannot be measured. It is assumed instead, by what the time
 * consists of: kernels repeat closely from run to run, and the host's share does not. */
#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "base/text.h"
#include "compare/compare.h"
#include "gpu/metrics.h"

#define KERNEL_NOISE 0.05     /* of the time in which a kernel runs */
#define HOST_NOISE 0.5        /* of the other time */
#define LOOP_HOST_NOISE 0.3   /* the same for a median, which ignores single stalls */
#define LEAST_NOISE_NS 5e5    /* loading a kernel's code takes about this long */
#define STALL_NS 20e6         /* new idle time that one stall of the host can explain */
#define START_UP_NOISE_NS 1e9 /* besides all of A's start-up, as after a cold file cache */

#define KERNEL_KINDS (KIND(ACTIVITY_KERNEL) | KIND(ACTIVITY_GRAPH))
#define TRANSFER_KINDS (KIND(ACTIVITY_COPY) | KIND(ACTIVITY_MEMSET))
#define WORK_KINDS (KERNEL_KINDS | TRANSFER_KINDS | KIND(ACTIVITY_MIGRATION))

enum {
    LOOP_PARTS = 12
};

/* The time since the first GPU work, without the profiler's own, and what it consists of. */
struct elapsed {
    double all_ns, kernel_ns, busy_ns;
};

/* The launches of one kernel that cut a run's loop into equal parts. */
struct marker {
    const char *name;
    int64_t skipped, stride; /* of its timed launches; stride is 0 for no marker */
};

struct walk {
    struct elapsed whole, cuts[LOOP_PARTS + 1];
    size_t cut_count;
    bool any_work;
};

static bool is_replay(const struct activity *activity)
{
    return activity->kind == ACTIVITY_OVERHEAD && text_equal(activity->name, COUNTERS_OVERHEAD);
}

/* Extends a union of intervals that come in order of their starts. Returns the length added. */
static double cover(double *until, double start, double end)
{
    double added = fmax(end - fmax(start, *until), 0);
    *until = fmax(*until, end);
    return added;
}

static struct walk walk_events(const struct profile *run, struct marker marker)
{
    struct walk walk = {0};
    int64_t first = 0, launches = 0;
    double kernel_until = 0, busy_until = 0, replay_until = 0, replay_ns = 0;
    struct event_cursor cursor =
        events_open(run, WORK_KINDS | KIND(ACTIVITY_OVERHEAD), EVENTS_BY_START);
    while (events_next(&cursor)) {
        const struct activity *what = cursor.activity;
        int64_t duration = event_duration(&cursor.event), since;
        bool is_work = what->kind != ACTIVITY_OVERHEAD;
        if (!known(duration) || !(is_work || (walk.any_work && is_replay(what))))
            continue;
        first = walk.any_work ? first : cursor.event.start_ns;
        walk.any_work = true;
        if (__builtin_sub_overflow(cursor.event.start_ns, first, &since))
            continue;
        double start = (double)since, end = start + (double)duration;
        if (!is_work) {
            replay_ns += cover(&replay_until, fmax(start, busy_until), end);
            continue;
        }
        /* Other threads may start work during a replay. */
        replay_ns -= fmax(replay_until - fmax(start, busy_until), 0);
        replay_until = 0;
        if (marker.stride && what->kind == ACTIVITY_KERNEL && text_equal(what->name, marker.name)) {
            int64_t number = launches++ - marker.skipped;
            if (number >= 0 && number % marker.stride == 0 && walk.cut_count <= LOOP_PARTS)
                walk.cuts[walk.cut_count++] = (struct elapsed){
                    .all_ns = start - replay_ns,
                    .kernel_ns = walk.whole.kernel_ns - fmax(kernel_until - start, 0)};
        }
        if (KIND(what->kind) & KERNEL_KINDS)
            walk.whole.kernel_ns += cover(&kernel_until, start, end);
        walk.whole.busy_ns += cover(&busy_until, start, end);
        walk.whole.all_ns = busy_until - replay_ns;
    }
    events_close(&cursor);
    return walk;
}

static int64_t timed_launches(const struct activity *kernel)
{
    return known(kernel->timed_calls) ? kernel->timed_calls : kernel->calls;
}

static double counted_duration(const struct profile *run, const char *kernel)
{
    FOR_EACH (counter, run->counters) {
        if (text_equal(counter->metric, "gpu__time_duration.sum") &&
            text_equal(counter->kernel, kernel))
            return counter->mean;
    }
    return NAN;
}

/* What the replayed launches would have taken without replay; NAN if that is unknown. */
static double replayed_launches_ns(const struct profile *run)
{
    struct arena arena = {0};
    struct activities kernels = profile_group(run, &arena, KIND(ACTIVITY_KERNEL), BY_NAME);
    double sum = 0;
    FOR_EACH (kernel, kernels) {
        double replayed = real_of(kernel->calls) - real_of(timed_launches(kernel));
        int64_t mean = activity_mean_ns(kernel);
        if (replayed > 0)
            sum += replayed * (known(mean) ? (double)mean : counted_duration(run, kernel->name));
    }
    arena_free(&arena);
    return sum;
}

static double total_of(const struct profile *run, unsigned kinds, bool only_replay)
{
    double sum = 0;
    FOR_EACH (activity, run->activities) {
        if ((KIND(activity->kind) & kinds) && known(activity->total_ns) &&
            (!only_replay || is_replay(activity)))
            sum += (double)activity->total_ns;
    }
    return sum;
}

/* The heaviest kernel that both runs launch equally often, and often enough. A replay takes the
 * first launches, so the parts are counted from the end. */
static void choose_markers(const struct comparison *comparison, struct marker markers[SIDES])
{
    FOR_EACH (match, comparison->matches) {
        int64_t a = timed_launches(match->kernels[SIDE_A]);
        int64_t b = timed_launches(match->kernels[SIDE_B]), fewer = a < b ? a : b;
        if (match->kernels[SIDE_A]->calls != match->kernels[SIDE_B]->calls || fewer <= LOOP_PARTS)
            continue;
        int64_t stride = (fewer - 1) / LOOP_PARTS, used = stride * LOOP_PARTS + 1;
        markers[SIDE_A] = (struct marker){match->kernels[SIDE_A]->name, a - used, stride};
        markers[SIDE_B] = (struct marker){match->kernels[SIDE_B]->name, b - used, stride};
        return;
    }
}

/* A kernel that waits for page faults runs at the host's pace. */
static double noise_of(struct elapsed a, bool faults, double host_noise)
{
    double steady_ns = faults ? 0 : fmin(a.kernel_ns, a.all_ns);
    return KERNEL_NOISE * steady_ns + host_noise * (a.all_ns - steady_ns) + LEAST_NOISE_NS;
}

/* The loop as if each of its parts took the median time. */
static struct elapsed typical_loop(const struct walk *walk)
{
    double all[LOOP_PARTS], kernel[LOOP_PARTS];
    for (size_t i = 0; i < LOOP_PARTS; i++) {
        all[i] = walk->cuts[i + 1].all_ns - walk->cuts[i].all_ns;
        kernel[i] = walk->cuts[i + 1].kernel_ns - walk->cuts[i].kernel_ns;
    }
    return (struct elapsed){.all_ns = LOOP_PARTS * stats_median(all, LOOP_PARTS).median,
                            .kernel_ns = LOOP_PARTS * stats_median(kernel, LOOP_PARTS).median};
}

static void add_time(struct arena *arena, struct comparison *comparison, struct whole_time time)
{
    if (time.a_ns > 0 && time.b_ns > 0)
        *LIST_PUSH(arena, comparison->whole_times) = time;
}

static int64_t rounded(double value)
{
    return fabs(value) < 0x1p62 ? llround(value) : UNKNOWN;
}

void compare_wholes(struct arena *arena, struct comparison *comparison)
{
    const struct profile *runs[SIDES] = {comparison->parties[SIDE_A].run,
                                         comparison->parties[SIDE_B].run};
    if (runs[SIDE_A]->run.origin == ORIGIN_STUDY || runs[SIDE_B]->run.origin == ORIGIN_STUDY)
        return;
    struct marker markers[SIDES] = {0};
    choose_markers(comparison, markers);
    struct walk walks[SIDES];
    struct elapsed spans[SIDES], sums[SIDES];
    bool faults = false;
    for (enum side side = SIDE_A; side < SIDES; side++) {
        const struct profile *run = runs[side];
        double launches_ns = replayed_launches_ns(run);
        double replay_ns = total_of(run, KIND(ACTIVITY_OVERHEAD), true);
        double kernel_ns = total_of(run, KERNEL_KINDS, false) + launches_ns;
        double work_ns = kernel_ns + total_of(run, TRANSFER_KINDS, false);
        walks[side] = walk_events(run, markers[side]);
        struct elapsed walked = walks[side].whole;
        sums[side] = (struct elapsed){work_ns, kernel_ns, work_ns};
        spans[side] = (struct elapsed){walked.all_ns + launches_ns, walked.kernel_ns + launches_ns,
                                       walked.busy_ns + launches_ns};
        faults = faults || total_of(run, KIND(ACTIVITY_GPU_FAULT), false) > 0;

        comparison->totals[side] = run_totals_of(run);
        struct run_total *totals = comparison->totals[side].items;
        if (replay_ns > 0 || launches_ns != 0) {
            comparison->replayed = true;
            totals[TOTAL_KERNEL_NS].value = rounded(kernel_ns);
            totals[TOTAL_SPAN_NS].value =
                walks[side].any_work ? rounded(spans[side].all_ns) : UNKNOWN;
            /* Starting and ending the counters takes time too, which is not recorded. */
            totals[TOTAL_WALL_NS].value = UNKNOWN;
        }
    }
    /* A baseline that was cut short is shorter for that reason. */
    if (run_unfinished(arena, runs[SIDE_A]))
        return;

    bool timelines = walks[SIDE_A].any_work && walks[SIDE_B].any_work;
    struct elapsed a = (timelines ? spans : sums)[SIDE_A], b = (timelines ? spans : sums)[SIDE_B];
    double new_idle_ns = (b.all_ns - b.busy_ns) - (a.all_ns - a.busy_ns);
    double noise_ns = noise_of(a, faults, HOST_NOISE) + fmin(fmax(new_idle_ns, 0), STALL_NS);
    add_time(arena, comparison,
             (struct whole_time){timelines ? "span" : "work",
                                 timelines ? "First to last GPU work" : "All kernels and copies",
                                 a.all_ns, b.all_ns, noise_ns});
    if (walks[SIDE_A].cut_count > LOOP_PARTS && walks[SIDE_B].cut_count > LOOP_PARTS) {
        struct elapsed loop = typical_loop(&walks[SIDE_A]);
        add_time(arena, comparison,
                 (struct whole_time){"loop", "Main loop, at its median pace", loop.all_ns,
                                     typical_loop(&walks[SIDE_B]).all_ns,
                                     noise_of(loop, faults, LOOP_HOST_NOISE)});
    }
    double wall_ns = real_of(comparison->totals[SIDE_A].items[TOTAL_WALL_NS].value);
    add_time(arena, comparison,
             (struct whole_time){"wall", "Whole program", wall_ns,
                                 real_of(comparison->totals[SIDE_B].items[TOTAL_WALL_NS].value),
                                 noise_ns + fmax(wall_ns - a.all_ns, 0) + START_UP_NOISE_NS,
                                 .has_start_up = true});
}

enum verdict whole_verdict(const struct whole_time *time, double tolerance)
{
    double more = fmax(time->a_ns, time->b_ns), less = fmin(time->a_ns, time->b_ns);
    if (more <= less * (1 + tolerance))
        return VERDICT_SAME;
    if (more - less <= time->noise_ns)
        return VERDICT_INCONCLUSIVE;
    return time->b_ns > time->a_ns ? VERDICT_SLOWER : VERDICT_FASTER;
}
