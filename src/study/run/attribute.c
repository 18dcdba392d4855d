#include "study/run/attribute.h"

#include <stdlib.h>

void attribution_add(struct attribution *attribution, const struct activity *what,
                     const struct event *event, struct arena *arena)
{
    if (!known(event->start_ns))
        return;
    if (what->kind == ACTIVITY_API && known(event->correlation)) {
        *LIST_PUSH(arena, attribution->calls) =
            (struct api_call){event->correlation, event->start_ns};
    } else if ((what->kind == ACTIVITY_PHASE || what->kind == ACTIVITY_ARRAY) &&
               known(event->end_ns)) {
        struct marks *marks =
            what->kind == ACTIVITY_PHASE ? &attribution->phases : &attribution->arrays;
        struct mark *mark = LIST_PUSH(arena, *marks);
        *mark = (struct mark){*what, *event};
        row_keep(&activity_type, &mark->what, arena);
    }
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = &((const struct mark *)left)->event,
                       *b = &((const struct mark *)right)->event;
    return a->start_ns != b->start_ns ? compare(a->start_ns, b->start_ns)
                                      : compare(a->end_ns, b->end_ns);
}

static int by_correlation(const void *left, const void *right)
{
    return compare(((const struct api_call *)left)->correlation,
                   ((const struct api_call *)right)->correlation);
}

void attribution_sort(struct attribution *attribution)
{
    if (attribution->phases.count)
        qsort(attribution->phases.items, attribution->phases.count, sizeof(struct mark), by_time);
    if (attribution->arrays.count)
        qsort(attribution->arrays.items, attribution->arrays.count, sizeof(struct mark), by_time);
    if (attribution->calls.count)
        qsort(attribution->calls.items, attribution->calls.count, sizeof(struct api_call),
              by_correlation);
}

/* How many marks have started by then. */
static size_t started_by(struct marks marks, int64_t time_ns)
{
    size_t low = 0, high = marks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (marks.items[middle].event.start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The phase that holds the moment, or NULL. */
static const struct mark *attribution_phase(const struct attribution *attribution, int64_t time_ns)
{
    struct marks phases = attribution->phases;
    size_t next = started_by(phases, time_ns);
    int64_t since = next ? time_ns - phases.items[next - 1].event.end_ns : INT64_MAX;
    int64_t until = next < phases.count ? phases.items[next].event.start_ns - time_ns : INT64_MAX;
    if (since > ATTRIBUTION_SLACK_NS && until > ATTRIBUTION_SLACK_NS)
        return NULL;
    return &phases.items[since <= until ? next - 1 : next];
}

/* A migration starts at a page's edge, which may lie before a small array: so any overlap counts,
 * and an array that holds the first byte wins. Addresses are used again, so only arrays of the
 * phase's own trial are looked at. */
static const char *array_of(struct marks arrays, const struct mark *phase,
                            const struct event *event)
{
    const char *overlapped = NULL;
    int64_t length = event->bytes > 0 ? event->bytes : 1;
    for (size_t i = started_by(arrays, phase->event.end_ns); i-- > 0;) {
        const struct mark *array = &arrays.items[i];
        if (array->event.end_ns < phase->event.start_ns)
            break;
        if (array->what.point_id != phase->what.point_id || array->event.address < 0)
            continue;
        int64_t offset = event->address - array->event.address;
        if (offset >= 0 && offset < array->event.bytes)
            return array->what.array;
        if (offset < 0 && -offset < length)
            overlapped = array->what.array;
    }
    return overlapped;
}

void attribute(const struct attribution *attribution, struct activity *what, struct event *event)
{
    const struct api_call *call = NULL, wanted = {.correlation = event->correlation};
    if (known(event->correlation) && attribution->calls.count)
        call = bsearch(&wanted, attribution->calls.items, attribution->calls.count, sizeof wanted,
                       by_correlation);
    int64_t time_ns = call ? call->start_ns : event->start_ns;
    const struct mark *phase = time_ns > 0 ? attribution_phase(attribution, time_ns) : NULL;
    if (!phase)
        return;
    what->point_id = phase->what.point_id;
    what->phase = phase->what.phase;
    event->trial = phase->event.trial;
    if (event->address >= 0)
        what->array = array_of(attribution->arrays, phase, event);
}
