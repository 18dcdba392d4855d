/* Where more blocks stop helping, in each mode of a study. */
#include <stdlib.h>

#include "base/text.h"
#include "diagnose/study.h"

/* Many times the blocks that gain less than this have hardly helped. */
#define SLIGHT_GAIN 2.0
#define MANY_TIMES 8.0

typedef const struct judged_point *point_ref;

static int by_series_then_blocks(const void *left, const void *right)
{
    const struct point *a = (*(const point_ref *)left)->point,
                       *b = (*(const point_ref *)right)->point;
    int order = point_order(a, b, VARY_LAUNCH);
    if (!order && point_blocks(a) != point_blocks(b))
        order = point_blocks(a) < point_blocks(b) ? -1 : 1;
    if (!order && a->kernel_ns != b->kernel_ns)
        order = a->kernel_ns < b->kernel_ns ? -1 : 1;
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* A grid that only follows from the block size or the data is no sweep of blocks. */
static bool sweeps_blocks(const point_ref *series, size_t count)
{
    bool rules_differ = false;
    for (size_t i = 1; i < count; i++)
        rules_differ |= !text_equal(series[i]->point->grid_rule, series[0]->point->grid_rule);
    return rules_differ && point_blocks(series[0]->point) > 0 &&
           point_blocks(series[0]->point) < point_blocks(series[count - 1]->point);
}

static bool comes_close(const struct point *point, const struct point *best)
{
    return real_of(point->kernel_ns) <= real_of(best->kernel_ns) * KNEE_RATIO ||
           (real_of(point->kernel_low_ns) <= real_of(best->kernel_high_ns) &&
            real_of(point->kernel_ns) <= real_of(best->kernel_ns) * SAME_TIME_RATIO);
}

static const char *describe(const struct sweep *sweep, struct arena *arena)
{
    const struct scaling *scaling = &sweep->scaling;
    double fewest = real_of(point_blocks(scaling->first)),
           knee = real_of(point_blocks(scaling->knee));
    double first_ns = real_of(scaling->first->kernel_ns),
           knee_ns = real_of(scaling->knee->kernel_ns);
    double most = real_of(point_blocks(scaling->last));
    const struct point *plateau = sweep->plateau->point;
    const char *clause = sweep->plateau->clause;
    if (!is_movement(scaling->limit) &&
        real_of(plateau->total_ns) > 2 * real_of(plateau->kernel_ns))
        clause = arena_printf(arena, "%s, and transfers outweigh it", clause);
    if (scaling->knee == scaling->first)
        return arena_printf(arena, "%s with %s block%s and %s with %s; %s", TIME(first_ns),
                            COUNT(fewest), PLURAL(fewest), TIME(real_of(scaling->last->kernel_ns)),
                            COUNT(most), clause);
    return arena_printf(arena, "%s faster from %s to %s blocks (%s)%s; there %s",
                        RATIO(first_ns / knee_ns), COUNT(fewest), COUNT(knee), TIME(knee_ns),
                        scaling->knee == scaling->last ? "" : ", then no faster", clause);
}

/* `series` is in order of blocks, with the fastest first among equals. */
static struct sweep sweep_of(const struct profile *study, const point_ref *series, size_t count,
                             struct arena *arena)
{
    point_ref best = series[0], last = series[0];
    for (size_t i = 1; i < count; i++) {
        if (series[i]->point->kernel_ns < best->point->kernel_ns)
            best = series[i];
        if (point_blocks(series[i]->point) > point_blocks(last->point))
            last = series[i];
    }
    size_t knee = 0;
    while (!comes_close(series[knee]->point, best->point))
        knee++;
    /* If a small grid is as fast as any, its lack of threads is not what holds it up. */
    bool small_grid =
        best->limit.cause == &cause_too_few_threads || best->limit.cause == &cause_tail_wave;
    struct sweep sweep = {.plateau =
                              small_grid || comes_close(last->point, best->point) ? last : best};
    sweep.scaling = (struct scaling){study, series[0]->point, series[knee]->point, last->point,
                                     sweep.plateau->limit.cause};
    sweep.scaling.sentence = describe(&sweep, arena);
    return sweep;
}

static int by_position(const void *left, const void *right)
{
    int64_t a = ((const struct sweep *)left)->scaling.first->position;
    int64_t b = ((const struct sweep *)right)->scaling.first->position;
    return (a > b) - (a < b);
}

struct sweeps find_sweeps(const struct profile *study, const struct judged_points *points,
                          struct arena *arena)
{
    struct sweeps sweeps = {0};
    point_ref *sorted = arena_alloc(arena, points->count + 1, sizeof(point_ref));
    for (size_t i = 0; i < points->count; i++)
        sorted[i] = &points->items[i];
    qsort(sorted, points->count, sizeof(point_ref), by_series_then_blocks);
    for (size_t start = 0, end = 0; start < points->count; start = end) {
        while (end < points->count &&
               !point_order(sorted[start]->point, sorted[end]->point, VARY_LAUNCH))
            end++;
        if (sweeps_blocks(sorted + start, end - start))
            *LIST_PUSH(arena, sweeps) = sweep_of(study, sorted + start, end - start, arena);
    }
    if (sweeps.count)
        qsort(sweeps.items, sweeps.count, sizeof *sweeps.items, by_position);
    return sweeps;
}

/* Waiting for pages is what a user least expects, so the first mode that does leads. Otherwise the
 * mode whose kernel stays slowest does. */
const struct sweep *leading_sweep(const struct sweeps *sweeps)
{
    const struct sweep *worst = sweeps->items;
    FOR_EACH (sweep, *sweeps) {
        if (sweep->scaling.limit == &cause_page_faults)
            return sweep;
        if (sweep->plateau->point->kernel_ns > worst->plateau->point->kernel_ns)
            worst = sweep;
    }
    return worst;
}

static const char *outcome_of(const struct scaling *scaling, struct arena *arena)
{
    double fewest = real_of(point_blocks(scaling->first)),
           knee = real_of(point_blocks(scaling->knee));
    double gain = real_of(scaling->first->kernel_ns) / real_of(scaling->knee->kernel_ns);
    if (scaling->knee != scaling->last)
        return arena_printf(arena, "gains nothing beyond %s block%s", COUNT(knee), PLURAL(knee));
    if (gain < SLIGHT_GAIN && knee >= fewest * MANY_TIMES)
        return arena_printf(arena, "is only %s faster with %s blocks than with %s", RATIO(gain),
                            COUNT(knee), COUNT(fewest));
    bool at_limit = is_movement(scaling->limit) || scaling->limit == &cause_bandwidth_bound ||
                    scaling->limit == &cause_launch_overhead;
    return arena_printf(arena,
                        at_limit ? "has reached its limit by %s blocks"
                                 : "still gains at %s blocks, the most tried",
                        COUNT(knee));
}

static bool about_equal(int64_t a_ns, int64_t b_ns)
{
    return real_of(a_ns) <= real_of(b_ns) * KNEE_RATIO &&
           real_of(b_ns) <= real_of(a_ns) * KNEE_RATIO;
}

static bool scale_alike(const struct scaling *a, const struct scaling *b)
{
    return a->limit == b->limit && point_blocks(a->knee) == point_blocks(b->knee) &&
           point_blocks(a->first) == point_blocks(b->first) &&
           about_equal(a->knee->kernel_ns, b->knee->kernel_ns) &&
           about_equal(a->first->kernel_ns, b->first->kernel_ns);
}

void tell_sweeps(const struct sweeps *sweeps, const struct sweep *leading, struct finding *found,
                 struct arena *arena)
{
    const struct scaling *scaling = &leading->scaling;
    found->headline =
        arena_printf(arena, "In %s mode, %s %s: %s.", found->mode ? found->mode : "this",
                     found->kernel ? found->kernel : "the kernel", outcome_of(scaling, arena),
                     leading->plateau->clause);
    add_figure(arena, found, "knee_blocks", real_of(point_blocks(scaling->knee)));

    struct line {
        const struct scaling *scaling;
        const char *modes;
    };
    LIST(struct line) lines = {0};
    FOR_EACH (sweep, *sweeps) {
        const char *mode = sweep->scaling.first->mode;
        if (!mode || point_order(sweep->scaling.first, scaling->first, VARY_MODE | VARY_LAUNCH))
            continue;
        size_t at = 0;
        while (at < lines.count && !scale_alike(lines.items[at].scaling, &sweep->scaling))
            at++;
        if (at == lines.count)
            *LIST_PUSH(arena, lines) = (struct line){&sweep->scaling, mode};
        else
            lines.items[at].modes = arena_printf(arena, "%s, %s", lines.items[at].modes, mode);
    }
    FOR_EACH (line, lines)
        *LIST_PUSH(arena, found->details) =
            arena_printf(arena, "%s: %s.", line->modes, line->scaling->sentence);
}
