/* Matches faults, migrations and copies to kernels by their timestamps, in one sweep over the
 * events in order of their start. It keeps only the launches that are under way. */
#include "diagnose/facts/facts.h"
#include "diagnose/thresholds.h"

/* GPUs are told apart by their ordinal modulo this. */
#define LANES 16
/* Launches beyond this many at once on one GPU are given no faults. */
#define MOST_RUNNING 32

/* The union of intervals that arrive in order of their start. */
struct coverage {
    int64_t until;
    double ns;
};

struct launch {
    struct kernel_facts *kernel;
    int64_t start, end;
    bool paged;
};

struct lane {
    struct launch running[MOST_RUNNING];
    size_t count;
    struct coverage faults, kernels;
};

struct sweep {
    struct run_facts *facts;
    struct kernel_facts **kernel_of; /* by the activity's position in the profile */
    struct lane lanes[LANES];
    struct coverage kernels, busy;
    double kernel_ns;
    int64_t lowest_address, highest_address;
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
static void retire(struct lane *lane, int64_t now)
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

static void on_kernel(struct sweep *sweep, struct lane *lane, struct kernel_facts *kernel,
                      const struct event *event)
{
    sweep->kernel_ns += (double)(event->end_ns - event->start_ns);
    cover(&sweep->kernels, event->start_ns, event->end_ns);
    cover(&sweep->busy, event->start_ns, event->end_ns);
    cover(&lane->kernels, event->start_ns, event->end_ns);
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
    lane->running[0].paged = true;
    paging->bytes += or_zero(real_of(event->bytes));
    paging->copy_ns += (double)(event->end_ns - event->start_ns);
    paging->pieces++;
}

static void on_event(struct sweep *sweep, const struct activity *what, const struct event *event)
{
    if (event->start_ns < 0 || event->end_ns < event->start_ns)
        return;
    struct lane *lane = &sweep->lanes[what->device > 0 ? what->device % LANES : 0];
    retire(lane, event->start_ns);
    if (what->kind == ACTIVITY_KERNEL) {
        size_t position = (size_t)(what - sweep->facts->profile->activities.items);
        on_kernel(sweep, lane, sweep->kernel_of[position], event);
    } else if (what->kind == ACTIVITY_GPU_FAULT) {
        on_fault(lane, event);
    } else {
        if (what->kind == ACTIVITY_MIGRATION)
            on_migration(sweep, lane, what, event);
        if (what->direction != DIRECTION_DTOD && what->direction != DIRECTION_HTOH)
            cover(&sweep->busy, event->start_ns, event->end_ns);
    }
}

/* What paging cost a kernel: no more than its launches that paged took beyond those that did not.
 */
static double wait_of(const struct kernel_facts *kernel)
{
    const struct paging *paging = &kernel->paging;
    double wait = paging->fault_ns > 0 ? fmax(paging->fault_ns, paging->copy_ns)
                                       : paging->copy_ns * FAULT_COST_RATIO;
    double resident = or_zero(share_of(kernel->clean_ns, kernel->clean_calls));
    return or_zero(fmax(0, fmin(wait, kernel->total_ns - resident * kernel->calls)));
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

static void finish(struct sweep *sweep, bool match_paging)
{
    struct run_facts *facts = sweep->facts;
    double covered_ns = 0;
    for (size_t i = 0; i < LANES; i++) {
        retire(&sweep->lanes[i], INT64_MAX);
        covered_ns += sweep->lanes[i].kernels.ns;
    }
    facts->depth = share_of(sweep->kernel_ns, covered_ns);
    facts->transfers.exposed_ns =
        fmin(sweep->busy.ns - sweep->kernels.ns, or_zero(facts->transfers.total_ns));
    facts->transfers.may_overlap = false;
    if (isnan(facts->unified.footprint_bytes) && sweep->highest_address > sweep->lowest_address)
        facts->unified.footprint_bytes = (double)(sweep->highest_address - sweep->lowest_address) *
                                         fmax(1, facts->api.managed_allocations);
    if (match_paging)
        finish_paging(facts);
}

static bool has_events(const struct profile *profile, unsigned kinds)
{
    FOR_EACH (row, profile->activities) {
        if ((KIND(row->kind) & kinds) && known(row->first_start_ns) && known(row->total_ns))
            return true;
    }
    return false;
}

/* Whether overlap between kernels and copies, or among kernels, could overturn a finding. */
static bool overlap_matters(const struct run_facts *facts)
{
    if (facts->transfers.total_ns >= facts->kernel_ns * MAJOR_SHARE)
        return true;
    FOR_EACH (kernel, facts->kernels) {
        if (kernel->mean_ns >= SHORT_KERNEL_NS && !(kernel->occupancy.waves >= 1))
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
    if (profile->event_count <= 0 || !has_events(profile, KIND(ACTIVITY_KERNEL)) ||
        !(match_paging || overlap_matters(facts)))
        return;

    struct sweep *sweep = arena_alloc(arena, 1, sizeof *sweep);
    sweep->facts = facts;
    sweep->lowest_address = INT64_MAX;
    sweep->kernel_of = arena_alloc(arena, profile->activities.count, sizeof(struct kernel_facts *));
    for (size_t i = 0; match_paging && i < profile->activities.count; i++) {
        if (profile->activities.items[i].kind == ACTIVITY_KERNEL)
            sweep->kernel_of[i] = facts_kernel_of(facts, &profile->activities.items[i]);
    }
    FOR_EACH (kernel, facts->kernels) {
        if (match_paging) {
            kernel->paging = (struct paging){0};
            kernel->clean_calls = kernel->clean_ns = 0;
        }
    }

    unsigned kinds = paging_kinds | KIND(ACTIVITY_KERNEL) | KIND(ACTIVITY_COPY);
    struct event_cursor cursor = events_open(profile, kinds, EVENTS_BY_START);
    while (events_next(&cursor))
        on_event(sweep, cursor.activity, &cursor.event);
    events_close(&cursor);
    finish(sweep, match_paging);
}
