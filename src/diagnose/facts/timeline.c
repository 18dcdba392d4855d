/* Matches faults and migrations to kernels by their timestamps, in one sweep over the
 * events in order of their start. It keeps only the launches that are under way. */
#include "base/index.h"
#include "diagnose/facts/facts.h"
#include "diagnose/thresholds.h"

/* GPUs are identified by their ordinal modulo this. */
#define LANES 16
/* Launches beyond this many at once on one GPU are given no faults. */
#define MOST_RUNNING 32
/* The pages that last moved to a GPU are remembered in a table of this size. */
#define RECENT_PAGES 1024
/* Handling one fault takes at least this long, however little it moves; and seldom longer than
 * this. */
#define LEAST_FAULT_NS 30e3
#define MOST_FAULT_NS 1e6

/* The union of intervals that arrive in order of their start. */
struct coverage {
    int64_t until;
    double ns;
};

struct launch {
    struct kernel_facts *kernel;
    int64_t start, end;
    bool paged;
    double new_bytes, again_bytes; /* that it fetched for the first time, and once more */
};

struct lane {
    struct launch running[MOST_RUNNING];
    size_t count;
    struct coverage faults;
};

struct sweep {
    struct run_facts *facts;
    struct kernel_facts **kernel_of; /* by the activity's position in the profile */
    struct lane lanes[LANES];
    int64_t lowest_address, highest_address;
    struct recent_page {
        int64_t address, arrivals;
    } recent[RECENT_PAGES];
    int64_t most_arrivals;
    const struct activity *hot_array;
    double flag_launches, flag_ns; /* of the launches that only fetched a few pages again */
};

/* Adds an interval, and returns where the part of it that is new starts. */
static int64_t cover(struct coverage *coverage, int64_t start, int64_t end)
{
    int64_t from = start > coverage->until ? start : coverage->until;
    if (end > from) {
        coverage->ns += (double)(end - from);
        coverage->until = end;
    }
    return from;
}

/* Ends the launches that are over by `now`. */
static void retire(struct sweep *sweep, struct lane *lane, int64_t now)
{
    for (size_t i = 0; i < lane->count;) {
        const struct launch *launch = &lane->running[i];
        if (launch->end > now) {
            i++;
            continue;
        }
        if (!launch->paged) {
            launch->kernel->clean_calls++;
            launch->kernel->clean_ns += (double)(launch->end - launch->start);
        }
        if (launch->again_bytes > 0 && launch->again_bytes + launch->new_bytes <= FLAG_BYTES) {
            sweep->flag_launches++;
            sweep->flag_ns += (double)(launch->end - launch->start);
        }
        lane->running[i] = lane->running[--lane->count];
    }
}

/* Gives a launch the part of a fault that it overlaps. */
static void charge_fault(struct launch *launch, int64_t from, int64_t to)
{
    if (to > launch->end)
        to = launch->end;
    if (to > from) {
        launch->kernel->paging.fault_ns += (double)(to - from);
        launch->paged = true;
    }
}

static void on_kernel(struct lane *lane, struct kernel_facts *kernel, const struct event *event)
{
    if (!kernel || lane->count == MOST_RUNNING)
        return;
    struct launch *launch = &lane->running[lane->count++];
    *launch = (struct launch){kernel, event->start_ns, event->end_ns, false};
    /* A kernel's first fault is often stamped a little before the kernel. */
    charge_fault(launch, event->start_ns, lane->faults.until);
    kernel->paging.fault_groups += launch->paged;
}

static void on_fault(struct lane *lane, const struct event *event)
{
    int64_t from = cover(&lane->faults, event->start_ns, event->end_ns);
    for (size_t i = 0; i < lane->count; i++)
        charge_fault(&lane->running[i], from, event->end_ns);
    if (lane->count)
        lane->running[0].kernel->paging.fault_groups++;
}

/* Whether the page has been fetched before. */
static bool note_arrival(struct sweep *sweep, const struct activity *what, int64_t address)
{
    if (address <= 0)
        return false;
    struct recent_page *page = &sweep->recent[hash_word(0, (uint64_t)address) % RECENT_PAGES];
    if (page->address != address)
        *page = (struct recent_page){address, 0};
    if (++page->arrivals > sweep->most_arrivals) {
        sweep->most_arrivals = page->arrivals;
        sweep->hot_array = what;
        sweep->facts->unified.hot_address = address;
    }
    return page->arrivals > 1;
}

static void on_migration(struct sweep *sweep, struct lane *lane, const struct activity *what,
                         const struct event *event)
{
    if (event->address > 0 && event->bytes > 0 && event->bytes <= INT64_MAX - event->address) {
        if (event->address < sweep->lowest_address)
            sweep->lowest_address = event->address;
        if (event->address + event->bytes > sweep->highest_address)
            sweep->highest_address = event->address + event->bytes;
    }
    bool demanded = what->reason
                        ? what->reason == REASON_FAULT || what->reason == REASON_SPECULATION
                        : sweep->facts->unified.paging.bytes > 0 &&
                              real_of(event->bytes) < MIGRATION_BLOCK_BYTES;
    if (!demanded || what->direction == DIRECTION_DTOH || !lane->count)
        return;
    struct paging *paging = &lane->running[0].kernel->paging;
    struct launch *launch = &lane->running[0];
    launch->paged = true;
    *(note_arrival(sweep, what, event->address) ? &launch->again_bytes : &launch->new_bytes) +=
        or_zero(real_of(event->bytes));
    paging->bytes += or_zero(real_of(event->bytes));
    paging->copy_ns += (double)(event->end_ns - event->start_ns);
    paging->pieces++;
}

static void on_event(struct sweep *sweep, const struct activity *what, const struct event *event)
{
    if (event->start_ns < 0 || event->end_ns < event->start_ns)
        return;
    struct lane *lane = &sweep->lanes[what->device > 0 ? what->device % LANES : 0];
    retire(sweep, lane, event->start_ns);
    if (what->kind == ACTIVITY_KERNEL) {
        size_t position = (size_t)(what - sweep->facts->profile->activities.items);
        on_kernel(lane, sweep->kernel_of[position], event);
    } else if (what->kind == ACTIVITY_GPU_FAULT) {
        on_fault(lane, event);
    } else {
        on_migration(sweep, lane, what, event);
    }
}

/* What paging cost a kernel: what its launches that paged took beyond those that did not. The
 * faults' own time limits that, or where it is not known, the longest that so many could take. */
static double wait_of(const struct kernel_facts *kernel)
{
    const struct paging *paging = &kernel->paging;
    double resident = share_of(kernel->clean_ns, kernel->clean_calls);
    double paged_calls = kernel->calls - kernel->clean_calls;
    double fault_ns = isnan(resident) ? LEAST_FAULT_NS * fmin(paged_calls, paging->pieces)
                                      : MOST_FAULT_NS * paging->pieces;
    double wait = paging->fault_ns > 0 ? fmax(paging->fault_ns, paging->copy_ns)
                                       : fmax(paging->copy_ns * FAULT_COST_RATIO, fault_ns);
    return or_zero(fmax(0, fmin(wait, kernel->total_ns - or_zero(resident) * kernel->calls)));
}

static void finish_paging(struct run_facts *facts)
{
    struct paging *all = &facts->unified.paging;
    bool timed_faults = !isnan(all->fault_ns);
    *all = (struct paging){0};
    FOR_EACH (kernel, facts->kernels) {
        struct paging *own = &kernel->paging;
        own->wait_ns = wait_of(kernel);
        if (!timed_faults)
            own->fault_ns = own->fault_groups = NAN;
        all->fault_ns += own->fault_ns;
        all->fault_groups += own->fault_groups;
        all->bytes += own->bytes;
        all->pieces += own->pieces;
        all->copy_ns += own->copy_ns;
        all->wait_ns += own->wait_ns;
    }
    facts->unified.matched = true;
}

static void finish(struct sweep *sweep)
{
    struct run_facts *facts = sweep->facts;
    for (size_t i = 0; i < LANES; i++)
        retire(sweep, &sweep->lanes[i], INT64_MAX);
    if (isnan(facts->unified.footprint_bytes) && sweep->highest_address > sweep->lowest_address)
        facts->unified.footprint_bytes = (double)(sweep->highest_address - sweep->lowest_address) *
                                         fmax(1, facts->api.managed_allocations);
    finish_paging(facts);
    struct unified_facts *unified = &facts->unified;
    if (unified->pattern == PAGING_BULK && sweep->flag_launches >= ROUND_TRIPS &&
        sweep->flag_ns >= unified->paging.wait_ns / 2) {
        unified->pattern = PAGING_SHARED_FLAGS;
        unified->shared_launches = sweep->flag_launches;
        unified->hot_array = sweep->hot_array && sweep->hot_array->array ? sweep->hot_array : NULL;
    }
}

static bool has_events(const struct profile *profile, unsigned kinds)
{
    FOR_EACH (row, profile->activities) {
        if ((KIND(row->kind) & kinds) && known(row->first_start_ns) && known(row->total_ns))
            return true;
    }
    return false;
}

void gather_timeline(struct run_facts *facts, struct arena *arena)
{
    const unsigned paging_kinds = KIND(ACTIVITY_GPU_FAULT) | KIND(ACTIVITY_MIGRATION);
    const struct profile *profile = facts->profile;
    /* A first touch without a fault record leaves no event to match. */
    bool match_paging = has_events(profile, paging_kinds) && facts->unified.untouched_bytes == 0;
    if (profile->event_count <= 0 || !has_events(profile, KIND(ACTIVITY_KERNEL)) || !match_paging)
        return;

    struct sweep *sweep = arena_alloc(arena, 1, sizeof *sweep);
    sweep->facts = facts;
    sweep->lowest_address = INT64_MAX;
    sweep->kernel_of = arena_alloc(arena, profile->activities.count, sizeof(struct kernel_facts *));
    for (size_t i = 0; i < profile->activities.count; i++) {
        if (profile->activities.items[i].kind == ACTIVITY_KERNEL)
            sweep->kernel_of[i] = facts_kernel_of(facts, &profile->activities.items[i]);
    }
    FOR_EACH (kernel, facts->kernels) {
        kernel->paging = (struct paging){0};
        kernel->clean_calls = kernel->clean_ns = 0;
    }

    unsigned kinds = paging_kinds | KIND(ACTIVITY_KERNEL);
    struct event_cursor cursor = events_open(profile, kinds, EVENTS_BY_START);
    while (events_next(&cursor))
        on_event(sweep, cursor.activity, &cursor.event);
    events_close(&cursor);
    finish(sweep);
}
