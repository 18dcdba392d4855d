/* Which configuration is best, and which others take the same time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "compare/same_time.h"
#include "model/invocation.h"
#include "model/modes.h"
#include "reports/tables/points_private.h"

#define MOST_TIES_NAMED 5
#define MOST_TIES_IN_TABLE 2
#define MOST_SENTENCES 4    /* more contests than this make a table... */
#define LONGEST_IN_TABLE 16 /* ...if no winner has a longer name than this */

static int64_t contest_time(const struct contest *contest, const struct point *point)
{
    return contest->by == CONTEST_KERNEL ? point->kernel_ns : point->total_ns;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

/* The count of operations and of bytes tells add from squares, but not from add-vec. */
static int compare_work(const struct point *a, const struct point *b)
{
    int order = compare_text(a->gpu, b->gpu);
    if (!order && !known(a->n) && !known(b->n)) /* nothing is known of a user's kernel */
        order = compare_text(a->workload, b->workload);
    order = order ? order : compare(a->n, b->n);
    order = order ? order : compare_text(a->type, b->type);
    order = order ? order : compare(a->height, b->height);
    order = order ? order : compare(a->operations, b->operations);
    return order ? order : compare(a->kernel_bytes, b->kernel_bytes);
}

static int by_work(const void *left, const void *right)
{
    const struct point *a = *(const struct point *const *)left,
                       *b = *(const struct point *const *)right;
    int order = compare_work(a, b);
    return order ? order : (a > b) - (a < b);
}

static int by_time(const void *left, const void *right, void *contest)
{
    const struct point *a = *(const struct point *const *)left,
                       *b = *(const struct point *const *)right;
    int order = compare(contest_time(contest, a), contest_time(contest, b));
    return order ? order : (a > b) - (a < b);
}

static bool is_tie(const struct contest *contest, const struct point *best,
                   const struct point *other)
{
    return contest->by == CONTEST_KERNEL ? same_time(timed_kernel(best), timed_kernel(other))
                                         : same_time(timed_total(best), timed_total(other));
}

static void add_contest(struct contests *contests, struct points work, enum contest_measure by,
                        struct arena *arena)
{
    struct contest contest = {.by = by};
    FOR_EACH (point, work)
        if (known(contest_time(&contest, *point)) &&
            (by == CONTEST_KERNEL || !mode_has((*point)->mode, MODE_NO_UPLOAD)))
            *LIST_PUSH(arena, contest.entrants) = *point;
    if (contest.entrants.count < 2)
        return;
    const struct point **entrants = contest.entrants.items;
    qsort_r(entrants, contest.entrants.count, sizeof(const struct point *), by_time, &contest);
    for (size_t i = 1; i < contest.entrants.count; i++)
        if (is_tie(&contest, entrants[0], entrants[i]))
            *LIST_PUSH(arena, contest.ties) = entrants[i];
    *LIST_PUSH(arena, *contests) = contest;
}

struct contests points_contests(struct points points, struct arena *arena)
{
    struct points timed = {0};
    FOR_EACH (point, points)
        if ((*point)->status == POINT_OK && !point_is_invocation(*point))
            *LIST_PUSH(arena, timed) = *point;
    if (timed.count)
        qsort(timed.items, timed.count, sizeof(const struct point *), by_work);
    struct contests contests = {0};
    for (size_t first = 0, end = 0; first < timed.count; first = end) {
        while (end < timed.count && compare_work(timed.items[first], timed.items[end]) == 0)
            end++;
        struct points work = {timed.items + first, end - first};
        unsigned varying = points_axes_varying(work);
        if (varying & ~ON_MODE)
            add_contest(&contests, work, CONTEST_KERNEL, arena);
        if (varying & ON_MODE)
            add_contest(&contests, work, CONTEST_TOTAL, arena);
    }
    return contests;
}

static const char *measure_name(const struct contest *contest)
{
    return contest->by == CONTEST_KERNEL ? "kernel" : "end to end";
}

/* Different sections and rules can come to the same launch, which is then named once. */
static const char *ties_text(const struct contest *contest, size_t most, struct arena *arena)
{
    struct members close = {0};
    *LIST_PUSH(arena, close) = (struct member){.point = contest->entrants.items[0]};
    FOR_EACH (tie, contest->ties)
        *LIST_PUSH(arena, close) = (struct member){.point = *tie};
    struct groups distinct = members_group(arena, close, (POINT_AXES & ~ON_GRID) | ON_BLOCKS);

    struct buffer text = {0};
    unsigned axes = points_axes_varying(contest->entrants);
    for (size_t i = 1; i < distinct.count && i <= most; i++)
        buffer_printf(&text, "%s%s", i > 1 ? ", " : "",
                      point_describe(distinct.items[i].items[0].point, axes, arena));
    if (distinct.count > most + 1)
        buffer_printf(&text, " and %zu more", distinct.count - most - 1);
    return buffer_keep(&text, arena);
}

/* What the contest is about, as far as the study has several such things. */
static const char *work_text(const struct contest *contest, unsigned study_axes,
                             struct arena *arena)
{
    unsigned axes = ON_KERNEL | ON_TYPE | ON_SIZE | ON_GPU;
    return point_describe(contest->entrants.items[0],
                          axes & study_axes & ~points_axes_varying(contest->entrants), arena);
}

static void add_sentence(struct doc *doc, const struct contest *contest, unsigned study_axes)
{
    struct arena *arena = doc_arena(doc);
    const struct point *best = contest->entrants.items[0];
    const char *work = work_text(contest, study_axes, arena);
    const char *ties = ties_text(contest, MOST_TIES_NAMED, arena);
    ties = *ties ? arena_printf(arena, "As fast, within the noise: %s.", ties)
                 : "No other is within its noise.";
    doc_item(doc, "Fastest %s%s%s: %s, %s. %s", measure_name(contest),
             !*work                     ? ""
             : text_starts(work, "on ") ? " "
                                        : " for ",
             work, point_describe(best, points_axes_varying(contest->entrants) | ON_LAUNCH, arena),
             format_time(contest_time(contest, best)).text, ties);
}

static bool suits_a_table(struct contests contests, struct arena *arena)
{
    FOR_EACH (contest, contests)
        if (strlen(point_describe(contest->entrants.items[0],
                                  points_axes_varying(contest->entrants), arena)) >
            LONGEST_IN_TABLE)
            return false;
    return contests.count > MOST_SENTENCES;
}

static void add_table(struct doc *doc, struct contests contests, unsigned study_axes, bool with_cpu)
{
    static const struct column columns[] = {
        {"For", "for", COLUMN_TEXT, COLUMN_NOT_CSV | COLUMN_GROUPS},
        {"By", "by", COLUMN_TEXT, COLUMN_NOT_CSV},
        {"Fastest", "fastest", COLUMN_TEXT, COLUMN_NOT_CSV},
        {"Time", "time", COLUMN_TIME, COLUMN_NOT_CSV},
        {"vs CPU", "vs_cpu", COLUMN_RATIO, COLUMN_NOT_CSV | COLUMN_SPARSE},
        {"As fast, within the noise", "ties", COLUMN_TEXT, COLUMN_NOT_CSV | COLUMN_SHRINKS},
    };
    struct arena *arena = doc_arena(doc);
    struct table *table = doc_table(doc, NULL, columns, COUNT_OF(columns));
    FOR_EACH (contest, contests) {
        const struct point *best = contest->entrants.items[0];
        cell_text(table, work_text(contest, study_axes, arena));
        cell_text(table, measure_name(contest));
        cell_text(table, point_describe(best, points_axes_varying(contest->entrants), arena));
        cell_integer(table, contest_time(contest, best));
        cell_real(table,
                  with_cpu ? real_of(best->cpu_ns) / real_of(contest_time(contest, best)) : NAN);
        cell_text(table, ties_text(contest, MOST_TIES_IN_TABLE, arena));
    }
}

/* The smallest size from which the GPU is ahead at every size, by the best point of each size. */
static const struct point *overtaking_point(struct points sizes, enum contest_measure by)
{
    const struct contest contest = {.by = by};
    const struct point *from = NULL;
    for (size_t end = sizes.count, first = end; end > 0; end = first) {
        const struct point *best = NULL;
        for (; first > 0 && sizes.items[first - 1]->n == sizes.items[end - 1]->n; first--)
            if (!best ||
                contest_time(&contest, sizes.items[first - 1]) < contest_time(&contest, best))
                best = sizes.items[first - 1];
        if (!best || contest_time(&contest, best) >= best->cpu_ns)
            break;
        from = best;
    }
    return from;
}

static void add_overtaking(struct doc *doc, struct points sizes)
{
    qsort(sizes.items, sizes.count, sizeof(const struct point *), by_work);
    for (enum contest_measure by = CONTEST_KERNEL; by <= CONTEST_TOTAL; by++) {
        const char *who = by == CONTEST_KERNEL ? "The kernel alone" : "End to end, the GPU";
        if (sizes.items[0]->gpu)
            who = arena_printf(doc_arena(doc), "%s (%s)", who, sizes.items[0]->gpu);
        const struct point *from = overtaking_point(sizes, by);
        if (!from)
            doc_item(doc, "%s has not overtaken the CPU loop at the largest size.", who);
        else if (from->n == sizes.items[0]->n)
            doc_item(doc, "%s is ahead of the CPU loop at every size.", who);
        else
            doc_item(doc, "%s overtakes the CPU loop at %s.", who,
                     point_describe(from, ON_SIZE, doc_arena(doc)));
    }
}

void points_add_best(struct doc *doc, const struct profile *profile, struct points points)
{
    struct arena *arena = doc_arena(doc);
    struct points against_cpu = {0};
    FOR_EACH (point, points)
        if (known((*point)->kernel_ns) && !mode_has((*point)->mode, MODE_NO_UPLOAD) &&
            !isnan(profile_measure(profile, (*point)->id, MEASURE_TOTAL_VS_CPU)))
            *LIST_PUSH(arena, against_cpu) = *point;
    struct contests contests = points_contests(points, arena);
    unsigned axes = points_axes_varying(points);
    struct points_list models = points_split(against_cpu, ON_GPU, arena);
    FOR_EACH (model, models)
        if (points_axes_varying(*model) & ON_SIZE)
            add_overtaking(doc, *model);
    if (suits_a_table(contests, arena))
        add_table(doc, contests, axes, against_cpu.count);
    else
        FOR_EACH (contest, contests)
            add_sentence(doc, contest, axes);
}

json_t *points_best_json(const struct profile *profile)
{
    struct arena arena = {0};
    json_t *array = json_array();
    struct contests contests = points_contests(points_of(profile, &arena), &arena);
    FOR_EACH (contest, contests) {
        const struct point *best = contest->entrants.items[0];
        json_t *ties = json_array();
        FOR_EACH (tie, contest->ties)
            json_array_append_new(ties, json_of_text((*tie)->key));
        json_array_append_new(array, json_pack("{s:s,s:o,s:o,s:o}", "by",
                                               contest->by == CONTEST_KERNEL ? "kernel" : "total",
                                               "point", json_of_text(best->key), "time_ns",
                                               json_of_integer(contest_time(contest, best)), "ties",
                                               ties));
    }
    arena_free(&arena);
    return array;
}
