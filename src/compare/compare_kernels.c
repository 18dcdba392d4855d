/* Matching the kernels of two traces or logs, by name. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "compare/compare.h"

/* Tools spell one kernel's name in different ways, so names are tried in ever looser forms. */
enum spelling {
    SPELLING_EXACT,
    SPELLING_UNSPACED, /* also without "void" in front */
    SPELLING_NO_PARAMETERS,
    SPELLING_BARE, /* also without template arguments */
    SPELLINGS
};

struct kernel {
    const struct activity *sum;
    const char *key; /* its name in the current spelling */
    struct kernel *partner;
    double *times; /* of each launch, if the run has events */
    size_t time_count, capacity;
};

struct kernels {
    struct kernel *items; /* by falling total time */
    size_t count;
    struct kernel **by_key;
};

/* The length of a name without the bracketed part that ends it, if there is one. */
static size_t without_last(const char *name, size_t length, char opening, char closing)
{
    if (length == 0 || name[length - 1] != closing)
        return length;
    int depth = 0;
    for (size_t at = length; at-- > 1;) {
        depth += (name[at] == closing) - (name[at] == opening);
        if (depth == 0)
            return at;
    }
    return length;
}

static const char *spell(struct arena *arena, const char *name, enum spelling spelling)
{
    if (!name || spelling == SPELLING_EXACT)
        return name ? name : "";
    char *key = arena_strdup(arena, name + (text_starts(name, "void ") ? strlen("void ") : 0));
    size_t length = 0;
    for (const char *at = key; *at; at++) {
        if (*at != ' ')
            key[length++] = *at;
    }
    if (spelling >= SPELLING_NO_PARAMETERS)
        length = without_last(key, length, '(', ')');
    if (spelling >= SPELLING_BARE)
        length = without_last(key, length, '<', '>');
    key[length] = '\0';
    return key;
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(struct kernel *const *)a)->key, (*(struct kernel *const *)b)->key);
}

static void index_kernels(struct arena *arena, struct kernels *kernels, enum spelling spelling)
{
    for (size_t i = 0; i < kernels->count; i++) {
        kernels->items[i].key = spell(arena, kernels->items[i].sum->name, spelling);
        kernels->by_key[i] = &kernels->items[i];
    }
    qsort((void *)kernels->by_key, kernels->count, sizeof(void *), by_key);
}

/* NULL unless exactly one kernel has the key. */
static struct kernel *only_kernel(const struct kernels *kernels, const char *key)
{
    struct kernel wanted = {.key = key}, *address = &wanted;
    struct kernel **found = bsearch((const void *)&address, (const void *)kernels->by_key,
                                    kernels->count, sizeof(void *), by_key);
    if (!found)
        return NULL;
    size_t at = (size_t)(found - kernels->by_key);
    bool twin = (at > 0 && text_equal(found[-1]->key, key)) ||
                (at + 1 < kernels->count && text_equal(found[1]->key, key));
    return twin ? NULL : *found;
}

static int64_t timed_calls(const struct activity *sum)
{
    return known(sum->timed_calls) ? sum->timed_calls : sum->calls;
}

/* Needs the kernels indexed by their exact names. */
static void read_launches(struct arena *arena, const struct profile *run, struct kernels *kernels)
{
    struct kernel **owners = xcalloc(run->activities.count, sizeof(void *));
    FOR_EACH (kernel, *kernels) {
        int64_t calls = timed_calls(kernel->sum);
        kernel->capacity = calls > 0 && calls <= run->event_count ? (size_t)calls : 0;
        kernel->times = arena_alloc(arena, kernel->capacity, sizeof *kernel->times);
    }
    for (size_t i = 0; i < run->activities.count; i++) {
        const struct activity *activity = &run->activities.items[i];
        if (activity->kind == ACTIVITY_KERNEL)
            owners[i] = only_kernel(kernels, activity->name ? activity->name : "");
    }
    struct event_cursor cursor = events_open(run, KIND(ACTIVITY_KERNEL), EVENTS_AS_STORED);
    while (events_next(&cursor)) {
        struct kernel *kernel = owners[cursor.activity - run->activities.items];
        int64_t start = cursor.event.start_ns, end = cursor.event.end_ns, time;
        if (kernel && kernel->time_count < kernel->capacity && known(start) && known(end) &&
            !__builtin_sub_overflow(end, start, &time))
            kernel->times[kernel->time_count++] = (double)time;
    }
    events_close(&cursor);
    free((void *)owners);
}

/* A study's kernels ran under the tracer in many configurations; its points stand for them. */
static struct kernels kernels_of(struct arena *arena, const struct profile *run)
{
    struct activities sums = {0};
    if (run->run.origin != ORIGIN_STUDY)
        sums = profile_group(run, arena, KIND(ACTIVITY_KERNEL), BY_NAME);
    struct kernels kernels = {arena_alloc(arena, sums.count, sizeof *kernels.items), sums.count,
                              arena_alloc(arena, sums.count, sizeof(void *))};
    for (size_t i = 0; i < sums.count; i++)
        kernels.items[i].sum = &sums.items[i];
    index_kernels(arena, &kernels, SPELLING_EXACT);
    if (kernels.count && run->event_count > 0)
        read_launches(arena, run, &kernels);
    return kernels;
}

static bool has_launches(const struct kernel *kernel)
{
    return kernel->time_count > 0 && kernel->time_count == kernel->capacity;
}

static struct timing timing_of(struct kernel *kernel, bool by_launch)
{
    const struct activity *sum = kernel->sum;
    if (by_launch)
        return timing_of_samples(kernel->times, kernel->time_count);
    int64_t calls = known(timed_calls(sum)) ? timed_calls(sum) : 1;
    return timing_of_summary(calls, real_of(sum->total_ns) / (double)calls, real_of(sum->min_ns),
                             real_of(sum->max_ns));
}

static void add_match(struct arena *arena, struct comparison *comparison, struct kernel *a)
{
    /* A median is never set against a mean. */
    bool by_launch = has_launches(a) && has_launches(a->partner);
    struct timing none = timing_of_samples(NULL, 0);
    *LIST_PUSH(arena, comparison->matches) = (struct match){
        .kernels = {a->sum, a->partner->sum},
        .kernel = change_between(timing_of(a, by_launch), timing_of(a->partner, by_launch),
                                 comparison->tolerance),
        .total = change_between(none, none, comparison->tolerance)};
}

static void pair_kernels(struct arena *arena, struct kernels sides[SIDES], enum spelling spelling)
{
    index_kernels(arena, &sides[SIDE_A], spelling);
    index_kernels(arena, &sides[SIDE_B], spelling);
    FOR_EACH (a, sides[SIDE_A]) {
        struct kernel *b = only_kernel(&sides[SIDE_B], a->key);
        if (!b || a->partner || b->partner || !only_kernel(&sides[SIDE_A], a->key))
            continue;
        /* f<int> and f<float> are two kernels, but f<int> and f may be one. */
        if (spelling == SPELLING_BARE && a->sum->name && b->sum->name &&
            strchr(a->sum->name, '<') && strchr(b->sum->name, '<'))
            continue;
        a->partner = b;
        b->partner = a;
    }
}

void match_kernels(struct arena *arena, struct comparison *comparison)
{
    struct kernels sides[SIDES] = {kernels_of(arena, comparison->parties[SIDE_A].run),
                                   kernels_of(arena, comparison->parties[SIDE_B].run)};
    for (enum spelling spelling = SPELLING_EXACT; spelling < SPELLINGS; spelling++)
        pair_kernels(arena, sides, spelling);
    for (enum side side = SIDE_A; side < SIDES; side++) {
        FOR_EACH (kernel, sides[side]) {
            if (!kernel->partner)
                *LIST_PUSH(arena, comparison->leftovers) =
                    (struct leftover){side, .kernel = kernel->sum,
                                      .reason = side == SIDE_A ? "only in A" : "only in B"};
            else if (side == SIDE_A)
                add_match(arena, comparison, kernel);
        }
    }
}
