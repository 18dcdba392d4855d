/* A kernel's first launch brings loading, compiling and tuning, and often starts a new stage of the
 * program. So the run is cut into stages at each first launch. The phase is the large stages in
 * which a kernel repeats, without the long pauses that happen only once. */
#include "diagnose/time/phase.h"

#include <math.h>
#include <stdlib.h>

#include "base/index.h"
#include "base/text.h"
#include "diagnose/thresholds.h"

#define PAUSES_KEPT 8
/* A pause is part of the pattern if two others are this near in length, or if one is the same. */
#define ALIKE_PAUSE_RATIO 4.0
/* Leaving out a shorter pause changes nothing. */
#define LEAST_PAUSE_SHARE 0.02
/* With this many copies outside a loop for each launch in it, the copies are the program. */
#define COPIES_OVER_LAUNCHES 2.0
/* So they are if they take this many times as long as the loop, times its launches squared. */
#define SETUP_COPY_RATIO 2.0
#define LAUNCH_KINDS (KIND(ACTIVITY_KERNEL) | KIND(ACTIVITY_GRAPH))

struct stage {
    struct interval span;
    double launches, kernel_ns;
    bool repeats;
    struct interval pauses[PAUSES_KEPT]; /* the longest times without a kernel */
};

struct stages {
    LIST_OF(struct stage);
};

struct tally {
    size_t stage; /* of its last launch, from 1; 0 before the first */
    double launches_in_stage;
};

/* By activity. */
struct kernel_use {
    size_t first; /* the activity that stands for this kernel on this GPU, whatever its shape */
    struct tally of_kernel, of_shape;
    double replayed; /* launches, which have no timestamps */
};

static double length_of(struct interval interval)
{
    return (double)(interval.end - interval.start);
}

static struct kernel_use *list_kernels(const struct profile *profile, struct arena *arena)
{
    const struct activity *rows = profile->activities.items;
    struct kernel_use *uses = arena_alloc(arena, profile->activities.count, sizeof *uses);
    struct index names = {0};
    for (size_t i = 0; i < profile->activities.count; i++) {
        if (!(KIND(rows[i].kind) & LAUNCH_KINDS))
            continue;
        uint64_t hash = hash_text(hash_word(0, (uint64_t)rows[i].device), rows[i].name);
        uses[i].first = i;
        FOR_CANDIDATES (other, &names, hash) {
            if (text_equal(rows[other].name, rows[i].name) && rows[other].device == rows[i].device)
                uses[i].first = (size_t)other;
        }
        if (uses[i].first == i && !index_add(&names, hash, i))
            out_of_memory();
        if (rows[i].replayed == 1 && rows[i].calls > 0)
            uses[uses[i].first].replayed += (double)rows[i].calls;
    }
    index_free(&names);
    return uses;
}

static void add_launch(struct stage *stage, const struct event *event)
{
    struct interval pause = {stage->span.end, event->start_ns}, *shortest = stage->pauses;
    for (size_t i = 1; i < PAUSES_KEPT; i++) {
        if (length_of(stage->pauses[i]) < length_of(*shortest))
            shortest = &stage->pauses[i];
    }
    if (length_of(pause) > length_of(*shortest))
        *shortest = pause;
    if (event->end_ns > stage->span.end)
        stage->span.end = event->end_ns;
    stage->launches++;
    stage->kernel_ns += (double)(event->end_ns - event->start_ns);
}

static double count_launch(struct tally *tally, size_t stage)
{
    if (tally->stage != stage)
        *tally = (struct tally){stage, 0};
    return ++tally->launches_in_stage;
}

static struct stages find_stages(const struct profile *profile, struct arena *arena)
{
    struct stages stages = {0};
    struct kernel_use *uses = list_kernels(profile, arena);
    struct event_cursor cursor = events_open(profile, LAUNCH_KINDS, EVENTS_BY_START);
    while (events_next(&cursor)) {
        const struct event *event = &cursor.event;
        if (!event_is_timed(event))
            continue;
        struct kernel_use *shape = &uses[cursor.activity - profile->activities.items];
        struct kernel_use *kernel = &uses[shape->first];
        if (!kernel->of_kernel.stage || !stages.count)
            LIST_PUSH(arena, stages)->span = (struct interval){event->start_ns, event->start_ns};
        struct stage *stage = &stages.items[stages.count - 1];
        add_launch(stage, event);
        /* The passes of one reduction shrink, and the steps of a loop seldom do. */
        double alike = count_launch(&shape->of_shape, stages.count);
        stage->repeats |= count_launch(&kernel->of_kernel, stages.count) >= LEAST_STEPS ||
                          (alike > 1 && alike + fmin(1, kernel->replayed) >= LEAST_STEPS - 1);
    }
    events_close(&cursor);
    return stages;
}

static struct stages large_stages(struct stages all, struct arena *arena)
{
    double most_launches = 0, most_ns = 0;
    FOR_EACH (stage, all) {
        most_launches = fmax(most_launches, stage->repeats ? stage->launches : 0);
        most_ns = fmax(most_ns, stage->repeats ? stage->kernel_ns : 0);
    }
    struct stages large = {0};
    FOR_EACH (stage, all) {
        if (stage->repeats && (stage->launches >= most_launches * STAGE_SHARE ||
                               stage->kernel_ns >= most_ns * STAGE_SHARE))
            *LIST_PUSH(arena, large) = *stage;
    }
    return large;
}

static int by_falling_length(const void *a, const void *b)
{
    double first = length_of(*(const struct interval *)a);
    double second = length_of(*(const struct interval *)b);
    return (first < second) - (first > second);
}

static int by_start(const void *a, const void *b)
{
    int64_t first = ((const struct interval *)a)->start;
    int64_t second = ((const struct interval *)b)->start;
    return (first > second) - (first < second);
}

/* In order of time. */
static struct intervals single_pauses(struct stages stages, struct arena *arena)
{
    struct intervals pauses = {0};
    double rest_ns = 0;
    FOR_EACH (stage, stages) {
        rest_ns += length_of(stage->span);
        for (size_t i = 0; i < PAUSES_KEPT; i++)
            *LIST_PUSH(arena, pauses) = stage->pauses[i];
    }
    if (!pauses.count)
        return pauses;
    qsort(pauses.items, pauses.count, sizeof *pauses.items, by_falling_length);
    size_t single = 0;
    for (; single + 2 < pauses.count; single++) {
        double ns = length_of(pauses.items[single]);
        if (ns <= rest_ns * LEAST_PAUSE_SHARE ||
            ns <= length_of(pauses.items[single + 1]) * SAME_TIME_RATIO ||
            ns <= length_of(pauses.items[single + 2]) * ALIKE_PAUSE_RATIO)
            break;
        rest_ns -= ns;
    }
    pauses.count = single;
    qsort(pauses.items, pauses.count, sizeof *pauses.items, by_start);
    return pauses;
}

/* Stages overlap where a kernel of one outlasts the start of the next. */
static void add_piece(struct intervals *pieces, struct arena *arena, int64_t start, int64_t end)
{
    struct interval *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    if (last && start <= last->end)
        last->end = end > last->end ? end : last->end;
    else if (end > start)
        *LIST_PUSH(arena, *pieces) = (struct interval){start, end};
}

static struct intervals without_pauses(struct stages stages, struct arena *arena)
{
    struct intervals pieces = {0}, pauses = single_pauses(stages, arena);
    size_t next = 0;
    FOR_EACH (stage, stages) {
        int64_t start = stage->span.start;
        for (; next < pauses.count && pauses.items[next].end <= stage->span.end; next++) {
            add_piece(&pieces, arena, start, pauses.items[next].start);
            start = pauses.items[next].end;
        }
        add_piece(&pieces, arena, start, stage->span.end);
    }
    return pieces;
}

/* A short loop beside one long kernel, or beside a loop of copies, is not what the run is about.
 * Nor is one beside far longer copies; but the more launches it has, the longer those must be. */
static bool is_main_part(const struct profile *profile, struct stages all, struct stages large,
                         struct intervals pieces)
{
    double phase_ns = 0, other_ns = 0, launches = 0, other_copies = 0, copy_ns = 0;
    FOR_EACH (piece, pieces)
        phase_ns += length_of(*piece);
    FOR_EACH (stage, all)
        other_ns += stage->kernel_ns /
                    (stage->span.start < large.items[0].span.start ? SETUP_OVER_PHASE : 1);
    FOR_EACH (stage, large) {
        other_ns -= stage->kernel_ns;
        launches += stage->launches;
    }
    FOR_EACH (row, profile->activities) {
        if (row->kind == ACTIVITY_COPY && row->calls > 0 &&
            (row->last_end_ns <= pieces.items[0].start ||
             row->first_start_ns >= pieces.items[pieces.count - 1].end)) {
            other_copies += (double)row->calls;
            copy_ns += row->total_ns > 0 ? (double)row->total_ns : 0;
        }
    }
    return phase_ns >= other_ns && other_copies < COPIES_OVER_LAUNCHES * launches &&
           copy_ns < phase_ns * SETUP_COPY_RATIO * launches * launches;
}

struct intervals repeating_phase(const struct profile *profile, struct arena *arena)
{
    struct arena scratch = {0};
    struct stages all = find_stages(profile, &scratch), large = large_stages(all, &scratch);
    struct intervals pieces = without_pauses(large, arena);
    if (pieces.count && !is_main_part(profile, all, large, pieces))
        pieces = (struct intervals){0};
    arena_free(&scratch);
    return pieces;
}
