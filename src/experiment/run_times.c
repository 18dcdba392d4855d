#include "experiment/run_times.h"

#include "base/demangle.h"
#include "base/index.h"
#include "base/text.h"
#include "experiment/lab.h"
#include "experiment/shapes.h"
#include "experiment/targets.h"

struct interval {
    int64_t start_ns, end_ns;
    int64_t busy_ns; /* GPU work during it */
};

struct reading {
    struct arena arena;
    const struct alteration *fix;
    struct run_times times;
    int64_t first_ns, last_ns;
    LIST(uint64_t) kernels; /* for each handle of the spool being read; 0 until it is needed */
    LIST(struct interval) pinnings;
};

typedef void event_visitor(struct reading *reading, const struct spool_record *record);

static void visit_events(struct reading *reading, struct paths spools, event_visitor *visit)
{
    FOR_EACH (path, spools) {
        struct error ignored;
        struct spool_reader *reader = spool_open(*path, &ignored);
        struct spool_record record;
        reading->kernels.count = 0;
        while (reader && spool_next(reader, &record, &ignored) == SPOOL_RECORD)
            if (record.kind == SPOOL_EVENT && known(event_duration(&record.event)))
                visit(reading, &record);
        reading->times.whole &= reader && spool_ended(reader);
        if (reader)
            spool_reader_close(reader);
    }
}

static uint64_t kernel_of(struct reading *reading, const struct spool_record *record)
{
    while (reading->kernels.count <= (size_t)record->handle)
        *LIST_PUSH(&reading->arena, reading->kernels) = 0;
    uint64_t *kernel = &reading->kernels.items[record->handle];
    if (!*kernel)
        *kernel = hash_text(0, demangle(&reading->arena, record->activity->name));
    return *kernel;
}

static void add_kernel(struct reading *reading, const struct spool_record *record)
{
    const struct alteration *fix = reading->fix;
    bool counts = !fix->target_count && !fix->array_count;
    struct shape shape = shape_of_kernel(record->activity);
    for (uint32_t i = 0; i < fix->target_count; i++) {
        if (fix->targets[i].kernel != kernel_of(reading, record))
            continue;
        counts = true;
        reading->times.own_launches += shape_equal(&shape, &fix->targets[i].own);
        reading->times.better_launches += shape_equal(&shape, &fix->targets[i].better);
    }
    for (uint32_t i = 0; i < fix->array_count && !counts; i++)
        counts = fix->arrays[i].kernel == kernel_of(reading, record);
    reading->times.kernel_ns += counts ? event_duration(&record->event) : 0;
}

static void add_event(struct reading *reading, const struct spool_record *record)
{
    const struct activity *what = record->activity;
    const struct event *event = &record->event;
    bool prefetch = what->kind == ACTIVITY_OVERHEAD && text_equal(what->name, OVERHEAD_PREFETCH);
    if (what->kind == ACTIVITY_KERNEL) {
        add_kernel(reading, record);
    } else if (what->kind == ACTIVITY_COPY &&
               (what->direction == DIRECTION_HTOD || what->direction == DIRECTION_DTOH)) {
        reading->times.copy_ns += event_duration(event);
        if (what->direction == DIRECTION_DTOH)
            reading->times.returned_bytes = add_known(reading->times.returned_bytes, event->bytes);
        if (what->memory == MEMORY_PINNED)
            reading->times.pinned_bytes = add_known(reading->times.pinned_bytes, event->bytes);
    } else if (prefetch) {
        reading->times.prefetched_bytes = add_known(reading->times.prefetched_bytes, event->bytes);
    } else if (what->kind == ACTIVITY_OVERHEAD && text_equal(what->name, OVERHEAD_PINNING)) {
        *LIST_PUSH(&reading->arena, reading->pinnings) =
            (struct interval){event->start_ns, event->end_ns};
    }
    if (prefetch || (KIND(what->kind) & GPU_WORK)) {
        reading->first_ns =
            event->start_ns < reading->first_ns ? event->start_ns : reading->first_ns;
        reading->last_ns = event->end_ns > reading->last_ns ? event->end_ns : reading->last_ns;
    }
}

static int64_t overlap(const struct interval *interval, int64_t start_ns, int64_t end_ns)
{
    start_ns = start_ns > interval->start_ns ? start_ns : interval->start_ns;
    end_ns = end_ns < interval->end_ns ? end_ns : interval->end_ns;
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

static void add_overlap(struct reading *reading, const struct spool_record *record)
{
    if (KIND(record->activity->kind) & GPU_WORK)
        FOR_EACH (pinning, reading->pinnings)
            pinning->busy_ns += overlap(pinning, record->event.start_ns, record->event.end_ns);
}

struct run_times run_times_read(const char *folder, const struct alteration *fix)
{
    struct reading reading = {
        .fix = fix, .times.whole = true, .first_ns = INT64_MAX, .last_ns = INT64_MIN};
    struct paths spools = folder_list(&reading.arena, folder, SPOOL_SUFFIX);
    visit_events(&reading, spools, add_event);
    if (reading.pinnings.count)
        visit_events(&reading, spools, add_overlap);
    struct run_times times = reading.times;
    times.whole &= reading.last_ns > reading.first_ns;
    times.span_ns = times.whole ? reading.last_ns - reading.first_ns : 0;
    /* In the source, a buffer is page-locked at start-up. Here that waits for its first copy. */
    FOR_EACH (pinning, reading.pinnings) {
        int64_t idle_ns = overlap(pinning, reading.first_ns, reading.last_ns) - pinning->busy_ns;
        times.span_ns -= idle_ns > 0 && idle_ns < times.span_ns ? idle_ns : 0;
        times.pinning_ns += pinning->end_ns - pinning->start_ns;
    }
    arena_free(&reading.arena);
    return times;
}
