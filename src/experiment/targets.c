#include "experiment/targets.h"

#include <math.h>

#include "base/index.h"
#include "base/text.h"
#include "gpu/metrics_filter.h"
#include "model/kernel_name.h"

/* After the first, a main kernel has this share of the time of all kernels. */
#define MAIN_SHARE 0.15
#define NAMES_OFFERED 5
/* A fault's record starts a little before that of its kernel. */
#define FAULT_LEAD_NS 200000
/* With more arrays of one size than this, a kernel is taken to fault on all of that size. */
#define MOST_OF_ONE_SIZE 16

static uint32_t dimension(int64_t value)
{
    return known(value) ? (uint32_t)value : 1;
}

struct shape shape_of_kernel(const struct activity *kernel)
{
    return (struct shape){
        {dimension(kernel->grid_x), dimension(kernel->grid_y), dimension(kernel->grid_z)},
        {dimension(kernel->block_x), dimension(kernel->block_y), dimension(kernel->block_z)},
        known(kernel->dynamic_shared) ? (uint32_t)kernel->dynamic_shared : 0};
}

/* The earliest launch that does real work: later ones may find their result in memory already.
 * With an invocation in the filter, that one. */
static bool choose_launch(const struct profile *trace, const struct metric_filter *filter,
                          const struct activity *row, struct candidate *candidate)
{
    bool named = filter->given[FILTER_INVOCATION], found = false;
    struct shape wanted = shape_of_kernel(row);
    int64_t invocation = 0, launch = 0, process = UNKNOWN;
    struct event_cursor cursor = events_open(trace, KIND(ACTIVITY_KERNEL), EVENTS_BY_START);
    while (!found && events_next(&cursor)) {
        const struct activity *kernel = cursor.activity;
        struct shape shape = shape_of_kernel(kernel);
        if (!text_equal(kernel->name, row->name))
            continue;
        bool same = memcmp(&shape, &wanted, sizeof shape) == 0;
        process = known(process) || !same ? process : kernel->process;
        invocation++;
        if (!same || kernel->process != process)
            continue;
        int64_t time_ns = event_duration(&cursor.event);
        found = named ? metric_filter_number(filter, FILTER_INVOCATION, invocation)
                      : time_ns >= activity_mean_ns(row) / 2;
        if (found || (!launch && !named))
            *candidate = (struct candidate){*row,
                                            {hash_text(0, row->name), shape, launch},
                                            cursor.event.start_ns,
                                            known(time_ns) ? time_ns : 0};
        launch++;
    }
    events_close(&cursor);
    return found || (launch && !named);
}

static bool no_match(struct activities kernels, const char *filter, struct arena *arena,
                     struct error *err)
{
    struct buffer names = {0};
    for (size_t i = 0; i < kernels.count && i < NAMES_OFFERED; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "",
                      kernel_short_name(arena, kernels.items[i].name));
    return FAIL(err, ERROR_INPUT, "--kernels '%.200s' matches no launch. The main kernels are: %s.",
                filter, buffer_keep(&names, arena));
}

bool candidates_choose(const struct profile *trace, const char *filter, size_t most,
                       struct arena *arena, struct candidates *candidates, struct error *err)
{
    struct activities kernels = profile_group(trace, arena, KIND(ACTIVITY_KERNEL), BY_NAME);
    struct activities rows =
        profile_group(trace, arena, KIND(ACTIVITY_KERNEL), BY_NAME | BY_LAUNCH);
    struct metric_filter *parsed = arena_alloc(arena, 1, sizeof *parsed);
    *candidates = (struct candidates){0};
    if (!kernels.count)
        return FAIL(err, ERROR_FAILED, "The trace has no kernel%s, so there is nothing to sweep.",
                    profile_group(trace, arena, KIND(ACTIVITY_GRAPH), 0).count
                        ? " outside CUDA graphs, which cannot be relaunched"
                        : "");
    if (filter && !metric_filter_parse(parsed, filter, err))
        return false;
    double total_ns =
        real_of(profile_group(trace, arena, KIND(ACTIVITY_KERNEL), 0).items->total_ns);
    FOR_EACH (kernel, kernels) {
        if (!filter && candidates->count &&
            (candidates->count >= most || !(real_of(kernel->total_ns) >= total_ns * MAIN_SHARE)))
            break;
        if (!kernel->name || !metric_filter_name(parsed, kernel->name))
            continue;
        candidates->left_out += candidates->count == MOST_TARGETS;
        FOR_EACH (row, rows) {
            struct candidate candidate;
            if (candidates->count < MOST_TARGETS && text_equal(row->name, kernel->name) &&
                choose_launch(trace, parsed, row, &candidate)) {
                *LIST_PUSH(arena, *candidates) = candidate;
                break;
            }
        }
    }
    metric_filter_free(parsed);
    if (candidates->count || !store_ok(trace->store, err))
        return candidates->count > 0;
    return filter ? no_match(kernels, filter, arena, err)
                  : FAIL(err, ERROR_FAILED, "No kernel finished, so there is nothing to sweep.");
}

struct managed_array {
    int64_t process, address, bytes, nth;
};

struct traced_launch {
    const char *name;
    int64_t start_ns, end_ns, number; /* among the launches of its kernel */
};

struct kernel_tally {
    const char *name;
    int64_t launches, faults;
};

/* Ties faults to launches and arrays. */
struct fault_search {
    struct arena arena;
    const struct profile *trace;
    struct alteration *alteration;
    const struct candidate *only;
    LIST(struct traced_launch) launches; /* by start */
    size_t next_launch;
    LIST(struct kernel_tally) kernels;
    LIST(struct managed_array) arrays;
};

static struct kernel_tally *tally_of(struct fault_search *search, const char *name)
{
    FOR_EACH (tally, search->kernels)
        if (tally->name == name || text_equal(tally->name, name))
            return tally;
    struct kernel_tally *tally = LIST_PUSH(&search->arena, search->kernels);
    tally->name = name;
    return tally;
}

static void list_launches(struct fault_search *search)
{
    struct event_cursor cursor = events_open(search->trace, KIND(ACTIVITY_KERNEL), EVENTS_BY_START);
    while (events_next(&cursor)) {
        const char *name = cursor.activity->name;
        int64_t number = tally_of(search, name)->launches++;
        if (name && known(event_duration(&cursor.event)))
            *LIST_PUSH(&search->arena, search->launches) =
                (struct traced_launch){name, cursor.event.start_ns, cursor.event.end_ns, number};
    }
    events_close(&cursor);
}

static void add_array(struct alteration *alteration, struct faulted_array added)
{
    int of_its_size = 0;
    for (uint32_t i = 0; i < alteration->array_count; i++) {
        struct faulted_array *array = &alteration->arrays[i];
        if (array->kernel != added.kernel || array->bytes != added.bytes)
            continue;
        if (array->nth != added.nth && ++of_its_size >= MOST_OF_ONE_SIZE)
            array->nth = -1;
        if (array->nth == added.nth || array->nth < 0) {
            array->launches = added.launches;
            return;
        }
    }
    if (alteration->array_count < MOST_ARRAYS)
        alteration->arrays[alteration->array_count++] = added;
}

static void note_allocation(struct fault_search *search, const struct activity *what,
                            const struct event *event)
{
    int64_t nth = 0;
    for (size_t i = search->arrays.count; i-- > 0 && !nth;)
        if (search->arrays.items[i].bytes == event->bytes &&
            search->arrays.items[i].process == what->process)
            nth = search->arrays.items[i].nth + 1;
    *LIST_PUSH(&search->arena, search->arrays) =
        (struct managed_array){what->process, event->address, event->bytes, nth};
}

static void note_fault(struct fault_search *search, const struct event *fault)
{
    while (search->next_launch < search->launches.count &&
           search->launches.items[search->next_launch].end_ns < fault->start_ns)
        search->next_launch++;
    if (search->next_launch == search->launches.count || !known(fault->address))
        return;
    const struct traced_launch *launch = &search->launches.items[search->next_launch];
    if (fault->start_ns < launch->start_ns - FAULT_LEAD_NS ||
        (search->only && launch->start_ns != search->only->start_ns))
        return;
    for (size_t i = search->arrays.count; i-- > 0;) {
        const struct managed_array *array = &search->arrays.items[i];
        if ((uint64_t)fault->address - (uint64_t)array->address < (uint64_t)array->bytes) {
            add_array(search->alteration,
                      (struct faulted_array){hash_text(0, launch->name), array->bytes, array->nth,
                                             launch->number + 1});
            tally_of(search, launch->name)->faults++;
            return;
        }
    }
}

static bool has_managed_memory(const struct profile *trace)
{
    FOR_EACH (activity, trace->activities)
        if (activity->kind == ACTIVITY_ALLOCATE && activity->memory == MEMORY_MANAGED)
            return true;
    return false;
}

static const char *search_faults(struct fault_search *search, unsigned kinds)
{
    list_launches(search);
    struct event_cursor cursor =
        events_open(search->trace, kinds | KIND(ACTIVITY_ALLOCATE), EVENTS_BY_START);
    while (events_next(&cursor)) {
        const struct activity *what = cursor.activity;
        if (what->kind == ACTIVITY_ALLOCATE && what->memory == MEMORY_MANAGED)
            note_allocation(search, what, &cursor.event);
        else if (what->kind == ACTIVITY_GPU_FAULT ||
                 (what->direction == DIRECTION_HTOD && what->reason != REASON_USER))
            note_fault(search, &cursor.event);
    }
    events_close(&cursor);
    struct kernel_tally main_kernel = {0};
    FOR_EACH (tally, search->kernels)
        main_kernel = tally->faults > main_kernel.faults ? *tally : main_kernel;
    arena_free(&search->arena);
    return main_kernel.name;
}

static bool saw_migrations(const struct profile *trace)
{
    enum signal_state state = profile_signal(trace, SIGNAL_MIGRATIONS);
    return state == STATE_COLLECTED || state == STATE_TRUNCATED;
}

void arrays_fetched_by(const struct profile *trace, const struct candidate *candidate,
                       struct alteration *alteration)
{
    if (!has_managed_memory(trace))
        return;
    if (saw_migrations(trace))
        search_faults(
            &(struct fault_search){.trace = trace, .alteration = alteration, .only = candidate},
            KIND(ACTIVITY_MIGRATION));
    else
        add_array(alteration, (struct faulted_array){candidate->target.kernel, 0, -1, INT64_MAX});
}

const char *arrays_faulted_on(const struct profile *trace, struct alteration *alteration)
{
    if (!has_managed_memory(trace))
        return NULL;
    if (saw_migrations(trace))
        return search_faults(&(struct fault_search){.trace = trace, .alteration = alteration},
                             KIND(ACTIVITY_MIGRATION) | KIND(ACTIVITY_GPU_FAULT));
    /* Without that evidence, every launch gets the arrays that its arguments name. */
    const struct activity *longest = NULL;
    FOR_EACH (kernel, trace->activities) {
        if (kernel->kind != ACTIVITY_KERNEL || !kernel->name)
            continue;
        add_array(alteration, (struct faulted_array){hash_text(0, kernel->name), 0, -1, INT64_MAX});
        longest = !longest || kernel->total_ns > longest->total_ns ? kernel : longest;
    }
    return longest ? longest->name : NULL;
}
