/* Rules on Unified Memory: page faults and thrashing. */
#include "diagnose/rules.h"

/* A kernel with this share of the waiting is the one that waited. */
#define SOLE_WAITER_SHARE 0.9
#define MOST_LISTED 3
/* How closely a count of pieces must fit the in-order pattern. */
#define PATTERN_TOLERANCE 0.02

const struct kernel_facts *most_paged_kernel(const struct run_facts *run)
{
    const struct kernel_facts *most = NULL;
    FOR_EACH (kernel, run->kernels) {
        if (kernel->paging.wait_ns > (most ? most->paging.wait_ns : 0))
            most = kernel;
    }
    return most;
}

bool migrated_in_order(const struct paging *paging)
{
    double expected = paging->bytes / MIGRATION_BLOCK_BYTES * IN_ORDER_PIECES;
    return expected >= 2 * IN_ORDER_PIECES &&
           fabs(paging->pieces - expected) <= expected * PATTERN_TOLERANCE;
}

static bool waited_alone(const struct run_facts *run, const struct kernel_facts *kernel)
{
    return kernel && kernel->paging.wait_ns >= run->unified.paging.wait_ns * SOLE_WAITER_SHARE;
}

/* The time of the kernels that the finding speaks of. */
static double waiting_kernel_ns(const struct run_facts *run)
{
    const struct kernel_facts *kernel = most_paged_kernel(run);
    return waited_alone(run, kernel) ? kernel->total_ns : run->kernel_ns;
}

static bool paging_matters(const struct run_facts *run)
{
    const struct paging *paging = &run->unified.paging;
    if (run->kernel_ns > 0)
        return paging->wait_ns >= run->kernel_ns * NOTABLE_SHARE;
    return paging->fault_groups > 0 || run->unified.gpu_faults > 0;
}

static void list_waiting_kernels(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    FOR_EACH (kernel, run->kernels) {
        if (found->details.count < MOST_LISTED &&
            kernel->paging.wait_ns >= run->unified.paging.wait_ns * NOTABLE_SHARE)
            *LIST_PUSH(on->arena, found->details) =
                arena_printf(on->arena, "%s waited about %s of its %s.", kernel->short_name,
                             TIME(kernel->paging.wait_ns), TIME(kernel->total_ns));
    }
}

static void describe_faults(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    const char **evidence = &found->evidence;
    double kernel_ns = waiting_kernel_ns(run);
    if (paging->fault_ns > 0 && kernel_ns > 0) {
        add_sentence(on->arena, evidence,
                     "GPU page faults took %s, in %s group%s, against %s of "
                     "kernel time%s.",
                     TIME(paging->fault_ns), COUNT(paging->fault_groups),
                     PLURAL(paging->fault_groups), TIME(kernel_ns),
                     paging->fault_ns > kernel_ns ? " (a fault can start before its kernel)" : "");
    } else if (paging->fault_ns > 0) {
        add_sentence(on->arena, evidence, "GPU page faults took %s, in %s group%s.",
                     TIME(paging->fault_ns), COUNT(paging->fault_groups),
                     PLURAL(paging->fault_groups));
    } else if (paging->fault_groups > 0 || run->unified.gpu_faults > 0) {
        add_sentence(on->arena, evidence, "The GPU faulted %s times.",
                     COUNT(or_else(run->unified.gpu_faults, paging->fault_groups)));
    }
}

static void describe_migration(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    const char **evidence = &found->evidence;
    bool has_faults = *evidence != NULL;
    if (paging->bytes > 0 && paging->pieces > 0)
        add_sentence(on->arena, evidence, "%s migrated on demand, in %s piece%s%s.",
                     BYTES(paging->bytes), COUNT(paging->pieces), PLURAL(paging->pieces),
                     run->unified.matched && !has_faults ? ", while the kernel ran" : "");
    else if (paging->bytes > 0)
        add_sentence(on->arena, evidence, "About %s migrated on demand.", BYTES(paging->bytes));
    if (run->unified.untouched_bytes > 0)
        add_sentence(on->arena, evidence,
                     "%s came back from the GPU without ever going there, so a kernel touched it "
                     "first. Mapping that much by faults takes about %s, and the kernels took %s. "
                     "The faults were not recorded.",
                     BYTES(run->unified.untouched_bytes),
                     TIME(time_for(run->unified.untouched_bytes, FIRST_TOUCH_BYTES_PER_SECOND)),
                     TIME(run->kernel_ns));
    else if (!has_faults)
        add_sentence(on->arena, evidence,
                     "The copying alone took %s, against %s of kernel time, and handling a fault "
                     "takes several times as long as its copy. The faults were not recorded.",
                     TIME(paging->copy_ns), TIME(waiting_kernel_ns(run)));
}

static void describe_paging(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    const struct kernel_facts *kernel = most_paged_kernel(run);
    found->kernel = kernel ? kernel->name : NULL;
    found->stake_ns = paging->wait_ns > 0 ? integer_of(paging->wait_ns) : UNKNOWN;
    describe_faults(on, found);
    describe_migration(on, found);
    if (!(run->kernel_ns > 0))
        add_sentence(on->arena, &found->evidence,
                     "The log has no kernel times, so their share of the run is not known.");
    else if (kernel && !waited_alone(run, kernel) && run->unified.matched)
        list_waiting_kernels(on, found);
    else if (kernel && !waited_alone(run, kernel))
        add_sentence(on->arena, &found->evidence,
                     "A summary does not say which kernel faulted; %s has the most room for it.",
                     kernel->short_name);
    add_figure(on->arena, found, "kernel_ns", waiting_kernel_ns(run));
    add_figure(on->arena, found, "gpu_fault_ns", paging->fault_ns);
    add_figure(on->arena, found, "gpu_fault_groups", paging->fault_groups);
    add_figure(on->arena, found, "migrated_bytes", paging->bytes);
    add_figure(on->arena, found, "migration_ns", paging->copy_ns);
}

/* The least that the waiting kernels can take once their data is resident, or NAN. */
static double resident_ns(const struct run_facts *run, const char **basis)
{
    const struct kernel_facts *kernel = most_paged_kernel(run);
    const struct paging *paging = &run->unified.paging;
    double now = waiting_kernel_ns(run), fastest = 0;
    bool repeats = true;
    FOR_EACH (each, run->kernels) {
        if (each != kernel && waited_alone(run, kernel))
            continue;
        double least =
            or_else(share_of(each->clean_ns, each->clean_calls), real_of(each->row.min_ns));
        fastest += or_else(least * each->calls, each->total_ns);
        repeats &= each->calls > 1 || each->paging.wait_ns < paging->wait_ns * NOTABLE_SHARE;
    }
    *basis = "the pace of the fastest launches";
    if (repeats && now - fastest >= paging->wait_ns / 2)
        return fastest;
    *basis = "what the faults leave of it";
    if (paging->wait_ns < now / FAULT_COST_RATIO)
        return time_left(now, paging->wait_ns);
    /* Between faults a kernel mostly waits for its warps to be woken, so go by its data. */
    *basis = kernel && kernel->blocks < real_of(kernel->device.sm_count)
                 ? "with enough blocks, if it does little but stream its data"
                 : "if it does little but stream its data";
    double bytes = paging->bytes > 0 ? paging->bytes : run->unified.dtoh_bytes;
    double streamed = time_for(bytes, run->device.peak_bandwidth * REACHABLE_MEMORY_SHARE);
    return streamed < now ? fmax(streamed, USUAL_LAUNCH_NS) : NAN;
}

static void estimate_prefetch(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    const char **outlook = &found->outlook, *basis = NULL;
    double now = waiting_kernel_ns(run), best = now > 0 ? resident_ns(run, &basis) : NAN;
    double link_ns =
        paging->copy_ns > 0 ? paging->copy_ns : time_for(paging->bytes, link_rate(&run->device));
    if (link_ns > 0)
        add_sentence(on->arena, outlook,
                     "Prefetching moves the transfer out of the kernel without removing it.");
    if (!(now > 0))
        return;
    if (isnan(best))
        add_sentence(on->arena, outlook, "The kernel could lose most of its %s.", TIME(now));
    else
        add_sentence(on->arena, outlook, "Kernel time could fall from %s to as little as %s (%s).",
                     TIME(now), TIME(best), basis);
    double saved = fmax(0, now - or_zero(best) - or_zero(link_ns)), busy = run->busy_ns;
    if (link_ns > 0)
        add_sentence(
            on->arena, outlook,
            "The %s still takes about %s to cross the link, so end to end expect up to %s.",
            paging->bytes > 0 ? BYTES(paging->bytes) : "data", TIME(link_ns),
            RATIO(share_of(busy, time_left(busy, saved))));
    else
        add_sentence(on->arena, outlook,
                     "End to end expect up to %s, less the prefetch's own time.",
                     RATIO(busy / (time_left(busy, saved))));
    found->kernel_gain = (struct gain){integer_of(now), integer_of(best)};
    found->total_gain = (struct gain){integer_of(busy), integer_of(time_left(busy, saved))};
}

static void state_waiting(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct paging *paging = &run->unified.paging;
    const struct kernel_facts *kernel = most_paged_kernel(run);
    const char *who = waited_alone(run, kernel) ? kernel->short_name : "The kernels";
    double share = share_of(paging->wait_ns, waiting_kernel_ns(run));
    const char *how_long = isnan(share)               ? "time"
                           : share >= 1 - MAJOR_SHARE ? "most of the time"
                           : share >= MAJOR_SHARE     ? "much of the time"
                                                      : "some of the time";
    const char *what = "managed pages to be mapped on first touch";
    if (paging->bytes > 0)
        what = arena_printf(on->arena, "%s to migrate to the GPU", BYTES(paging->bytes));
    else if (paging->copy_ns > 0 || !(run->kernel_ns > 0))
        what = "managed memory to migrate to the GPU";
    add_sentence(on->arena, &found->headline,
                 "%s spent %s waiting for %s, which more blocks cannot shorten.", who, how_long,
                 what);
}

bool rule_page_faults(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    if (!paging_matters(run))
        return false;
    bool measured = run->unified.paging.fault_ns > 0 || run->unified.matched;
    found->confidence = measured && run->kernel_ns > 0 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    state_waiting(on, found);
    describe_paging(on, found);
    set_fix(
        found, FIX_PREFETCH,
        run->api.prefetches > 0
            ? "The program prefetches, but not all that the kernel touches. Prefetch every "
              "array, outputs too, after the CPU's last access to it."
        : run->unified.paging.bytes > 0 || run->unified.paging.copy_ns > 0
            ? "Prefetch the arrays once the CPU has written them."
            : "Prefetch the arrays before the first kernel touches them: that maps them in bulk.");
    estimate_prefetch(on, found);
    confirm_by_trace(on, found, "After the fix it shows no GPU page faults.");
    return true;
}

static bool driver_saw_thrashing(const struct unified_facts *unified)
{
    double share = fmax(share_of(unified->thrash_bytes, unified->htod_bytes),
                        share_of(unified->thrashes, unified->paging.pieces));
    return (unified->thrashes > 0 && !(share < THRASH_SHARE)) ||
           share_of(unified->throttle_ns, unified->paging.fault_ns) >= THRASH_SHARE;
}

static double round_trips(const struct unified_facts *unified)
{
    if (!(unified->paging.bytes > 0 && unified->dtoh_bytes > 0))
        return NAN;
    return share_of(fmin(unified->paging.bytes, unified->dtoh_bytes), unified->footprint_bytes);
}

static bool is_oversubscribed(const struct run_facts *run)
{
    const struct unified_facts *unified = &run->unified;
    return unified->evicted_bytes > 0 &&
           unified->evicted_bytes >= unified->htod_bytes * MAJOR_SHARE;
}

static void describe_thrashing(const struct subject *on, struct finding *found)
{
    const struct unified_facts *unified = &on->run->unified;
    const char **evidence = &found->evidence;
    if (unified->thrashes > 0)
        add_sentence(on->arena, evidence, "The driver reported thrashing %s time%s%s.",
                     COUNT(unified->thrashes), PLURAL(unified->thrashes),
                     unified->throttle_ns > 0
                         ? arena_printf(on->arena, ", and held a processor back for %s",
                                        TIME(unified->throttle_ns))
                         : "");
    if (unified->evicted_bytes > 0)
        add_sentence(on->arena, evidence, "%s was evicted to make room.",
                     BYTES(unified->evicted_bytes));
    if (round_trips(unified) >= ROUND_TRIPS)
        add_sentence(on->arena, evidence, "At most %s of data made %s round trips.",
                     BYTES(unified->footprint_bytes), COUNT(round_trips(unified)));
    else if (unified->dtoh_bytes > 0)
        add_sentence(on->arena, evidence, "%s went back to the host.", BYTES(unified->dtoh_bytes));
    add_figure(on->arena, found, "thrashes", unified->thrashes);
    add_figure(on->arena, found, "throttle_ns", unified->throttle_ns);
    add_figure(on->arena, found, "round_trips", round_trips(unified));
}

bool rule_thrashing(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    bool evicts = is_oversubscribed(run), reported = driver_saw_thrashing(&run->unified);
    if (!paging_matters(run) || !(evicts || reported || round_trips(&run->unified) >= ROUND_TRIPS))
        return false;
    found->confidence = run->kernel_ns > 0 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    describe_paging(on, found);
    describe_thrashing(on, found);
    if (evicts) {
        found->headline = "The managed data does not fit in the GPU's memory, so pages are evicted "
                          "and fetched again while the kernels wait.";
        set_fix(found, FIX_PREFETCH_CHUNKS,
                "Work through the data in chunks that fit, finishing each before the next.");
    } else {
        found->headline = "The CPU and the GPU take turns on the same managed pages, so the pages "
                          "go back and forth while the kernels wait.";
        set_fix(found, FIX_UNSHARE,
                "Keep the CPU off the arrays between launches. Take what it must see, such as a "
                "flag or a counter, out of managed memory, and prefetch the rest once.");
    }
    double wait = run->unified.paging.wait_ns, busy = run->busy_ns;
    if (run->kernel_ns > 0) {
        const char *basis;
        double now = waiting_kernel_ns(run),
               best = or_else(resident_ns(run, &basis), time_left(now, wait));
        double saved = fmax(0, now - best - or_zero(run->unified.paging.copy_ns));
        found->kernel_gain = (struct gain){integer_of(now), integer_of(best)};
        found->total_gain = (struct gain){integer_of(busy), integer_of(time_left(busy, saved))};
        add_sentence(on->arena, &found->outlook,
                     "Up to %s of the %s of kernel time, and %s end to end: the data must still "
                     "cross the link once.",
                     TIME(now - best), TIME(now), RATIO(share_of(busy, time_left(busy, saved))));
    } else if (wait > 0) {
        add_sentence(on->arena, &found->outlook,
                     "Up to the %s of waiting, for the kernels and end to end.", TIME(wait));
    }
    confirm_by_trace(on, found,
                     "After the fix it shows no thrashing, and each array migrates once.");
    return true;
}
