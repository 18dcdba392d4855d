/* Rules on the host link: kernels that work across it, and transfers that outweigh the kernels. */
#include "diagnose/rules.h"

/* Less mapped memory than this is a flag or a result, not a kernel's data. */
#define LEAST_MAPPED_BYTES (1024.0 * 1024)
/* A kernel that takes longer than this many passes over the link is more likely computing. */
#define MOST_REREADS 50.0
/* Assumed where the GPU is not known. */
#define USUAL_MEMORY_OVER_LINK 50.0

static void estimate_resident(const struct subject *on, struct finding *found, double upload_bytes)
{
    const struct kernel_facts *kernel = on->kernel;
    double speedup =
        or_else(kernel->device.peak_bandwidth / link_rate(&kernel->device), USUAL_MEMORY_OVER_LINK);
    set_kernel_gain(on, found, 1 / speedup);
    double upload_ns = time_for(upload_bytes, link_rate(&kernel->device));
    struct gain *total = &found->total_gain;
    if (!(upload_ns > 0) || !known(total->best_ns) || !known(total->now_ns))
        return;
    total->best_ns = integer_of(fmin((double)total->now_ns, (double)total->best_ns + upload_ns));
    found->outlook = arena_printf(
        on->arena,
        "At best kernel time falls from %s to %s. The data must still cross the link once (about "
        "%s), so end to end expect up to %s%s.",
        TIME(kernel->total_ns), TIME(real_of(found->kernel_gain.best_ns)), TIME(upload_ns),
        RATIO(share_of(real_of(total->now_ns), real_of(total->best_ns))),
        kernel->calls > 1 ? "" : ": data that is used only once gains little");
}

static void state_host_memory(const struct subject *on, struct finding *found)
{
    found->kernel = on->kernel->name;
    add_sentence(on->arena, &found->headline,
                 "%s works on host memory across the link, which more blocks cannot make faster.",
                 on->kernel->short_name);
    if (on->run->unified.remote_bytes > 0)
        set_fix(found, FIX_PREFER_GPU,
                "Let the pages live on the GPU: advice such as cudaMemAdviseSetAccessedBy, or a "
                "preferred location on the CPU, keeps them on the host.");
    else
        set_fix(found, FIX_DEVICE_MEMORY,
                "Copy data that is used more than once to device memory.");
}

bool rule_host_counters(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double rate = fmax(counters->host_read_rate, counters->host_write_rate);
    double share = rate / link_rate(&kernel->device);
    double bytes = sum_known(counters->host_read_bytes, counters->host_write_bytes);
    /* A small grid cannot fill the link, but waits for it all the same. */
    bool mainly_host = bytes >= LEAST_MAPPED_BYTES &&
                       rate > sum_known(counters->dram_read_rate, counters->dram_write_rate);
    if (!(share >= BUSY_SHARE || mainly_host) || kernel->device.integrated == 1 ||
        kernel->mean_ns < SHORT_KERNEL_NS)
        return false;
    found->confidence = share >= BUSY_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    state_host_memory(on, found);
    if (bytes > 0)
        add_sentence(on->arena, &found->evidence, "A launch moves %s to or from host memory.",
                     BYTES(bytes));
    add_sentence(on->arena, &found->evidence,
                 "That traffic runs at %s, and the link delivers about %s.", RATE(rate),
                 RATE(link_rate(&kernel->device)));
    if (kernel->device.peak_bandwidth > 0)
        add_sentence(on->arena, &found->evidence, "Device memory would give up to %s.",
                     RATE(kernel->device.peak_bandwidth));
    add_figure(on->arena, found, "host_bytes", bytes);
    add_figure(on->arena, found, "host_bytes_per_second", rate);
    estimate_resident(on, found,
                      fmin(bytes, on->run->pinned_bytes > 0 ? on->run->pinned_bytes : NAN));
    confirm_by_counters(on, found, "After the fix sysmem_read_bytes is near zero.");
    return true;
}

/* The bytes of host memory that the GPU had mapped in place of data of its own; NAN if the amount
 * is not known, and 0 if there is no sign of any. */
static double mapped_bytes(const struct run_facts *run)
{
    const struct unified_facts *unified = &run->unified;
    if (unified->remote_bytes > 0)
        return unified->remote_bytes >= or_zero(unified->htod_bytes) ? unified->remote_bytes : 0;
    if (unified->used)
        return 0;
    if (run->pinned_bytes >= LEAST_MAPPED_BYTES && run->transfers.calls == 0 &&
        run->device_bytes < run->pinned_bytes * NOTABLE_SHARE)
        return run->pinned_bytes;
    return run->api.maps_host && run->transfers.calls == 0 && isnan(run->pinned_bytes) ? NAN : 0;
}

bool rule_host_memory(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct kernel_facts *kernel = run->kernels.items;
    double bytes = mapped_bytes(run), rate = link_rate(&run->device);
    /* Counters, where there are any, settle it. */
    if (bytes == 0 || !kernel || !(kernel->mean_ns >= SHORT_KERNEL_NS) ||
        !isnan(kernel->counters.host_read_rate) || run->device.integrated == 1)
        return false;
    double share = time_for(bytes, rate) / kernel->mean_ns;
    /* With no other data, the kernel may read the mapped data many times over. */
    bool has_other_data = run->unified.htod_bytes > 0 ||
                          run->transfers.htod_ns >= time_for(bytes, rate) * NOTABLE_SHARE;
    if (share < (has_other_data ? NOTABLE_SHARE : 1 / MOST_REREADS) &&
        !(run->unified.paging.wait_ns >= run->kernel_ns * MAJOR_SHARE))
        return false;
    struct kernel_facts whole = *kernel;
    whole.paging.wait_ns = 0; /* its faults only made the mappings */
    struct subject top = {run, &whole, on->arena};
    bool fits_link = share >= BUSY_SHARE && share <= 2;
    found->confidence =
        fits_link && run->unified.remote_bytes > 0 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    state_host_memory(&top, found);
    const char **evidence = &found->evidence;
    if (run->unified.remote_bytes > 0)
        add_sentence(on->arena, evidence,
                     "The GPU mapped %s of host memory instead of migrating it.", BYTES(bytes));
    else if (bytes > 0)
        add_sentence(on->arena, evidence,
                     "The program has %s of pinned host memory, next to no "
                     "device memory, and copies nothing.",
                     BYTES(bytes));
    else
        add_sentence(on->arena, evidence,
                     "The program maps host memory for the GPU, and copies "
                     "nothing. A launch takes %s.",
                     TIME(kernel->mean_ns));
    if (bytes > 0)
        add_sentence(on->arena, evidence,
                     "Reading that once takes %s at the link's %s, and a launch "
                     "takes %s.",
                     TIME(time_for(bytes, rate)), RATE(rate), TIME(kernel->mean_ns));
    add_figure(on->arena, found, "host_bytes", bytes);
    add_figure(on->arena, found, "kernel_ns", kernel->total_ns);
    estimate_resident(&top, found, bytes);
    confirm_by_trace(on, found,
                     "After the fix the data is transferred once, and nothing is mapped.");
    return true;
}

static const char *direction_phrase(struct arena *arena, double bytes, double ns, const char *where)
{
    if (!(bytes > 0))
        return arena_printf(arena, "%s %s", TIME(ns), where);
    return arena_printf(arena, "%s for %s %s (%s)", TIME(ns), BYTES(bytes), where,
                        RATE(rate_of(bytes, ns)));
}

static void describe_transfers(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->transfers;
    struct arena *arena = on->arena;
    const char *up = direction_phrase(arena, moved->htod_bytes, moved->htod_ns, "to the GPU");
    const char *down =
        direction_phrase(arena, moved->dtoh_bytes, moved->dtoh_ns, "back to the host");
    const char *parts = arena_printf(arena, "%s between GPUs", TIME(moved->total_ns));
    if (moved->htod_ns > 0 && moved->dtoh_ns > 0)
        parts = arena_printf(arena, "%s and %s", up, down);
    else if (moved->htod_ns > 0 || moved->dtoh_ns > 0)
        parts = moved->htod_ns > 0 ? up : down;
    add_sentence(arena, &found->evidence, "Transfers took %s, against %s in kernels.", parts,
                 TIME(run->kernel_ns));
    if (moved->exposed_ns * SAME_TIME_RATIO < moved->total_ns)
        add_sentence(arena, &found->evidence, "They overlap in part: for %s no kernel was running.",
                     TIME(moved->exposed_ns));
    if (moved->may_overlap)
        add_sentence(
            arena, &found->evidence,
            "Some copies are asynchronous, and a summary does not show what they overlap.");
    if (moved->prefetch_ns > 0)
        add_sentence(arena, &found->evidence, "%s",
                     run->unified.moved_at_launch
                         ? "This system migrates managed memory at each launch, before the kernel "
                           "starts, so prefetching cannot help."
                         : "The managed data reached the GPU before the kernel, which did not have "
                           "to wait for it.");
    add_figure(arena, found, "transfer_ns", moved->exposed_ns);
    add_figure(arena, found, "htod_bytes", moved->htod_bytes);
    add_figure(arena, found, "dtoh_bytes", moved->dtoh_bytes);
    add_figure(arena, found, "kernel_ns", run->kernel_ns);
}

/* Chooses the fix, and returns the least that the transfers can take with it, or NAN. */
static double advise_on_transfers(const struct run_facts *run, struct finding *found)
{
    const struct transfer_facts *moved = &run->transfers;
    double half = moved->total_ns / 2;
    double at_link = time_for(sum_known(moved->htod_bytes, moved->dtoh_bytes),
                              run->device.link_bandwidth * REACHABLE_LINK_SHARE);
    if (moved->total_ns < SHORT_KERNEL_NS) {
        set_fix(found, FIX_KEEP_RESIDENT,
                "The problem is so small that only latencies show. Measure a larger one, or do "
                "more work for each transfer.");
    } else if (moved->migration_ns > half && run->unified.moved_at_launch) {
        set_fix(found, FIX_KEEP_RESIDENT,
                "Do more work on the GPU for each transfer. Device memory "
                "and explicit copies move only what is needed.");
    } else if (moved->migration_ns > half) {
        set_fix(found, FIX_PREFETCH_BACK,
                "Do more work on the GPU for each transfer: create the data "
                "there, or keep it there between kernels. Bring back only the results, in bulk.");
    } else if (moved->calls >= MANY_CALLS && moved->total_ns / moved->calls < SHORT_KERNEL_NS) {
        set_fix(found, FIX_ONE_COPY,
                "The copies are so small that each costs its latency. Merge them.");
        return at_link;
    } else if (moved->pinned_ns > half || moved->total_ns < at_link * SAME_TIME_RATIO) {
        set_fix(found, FIX_KEEP_RESIDENT,
                "The copies are about as fast as they can be, so make "
                "fewer: keep the data on the GPU between kernels, or overlap the rest on streams.");
    } else {
        set_fix(found, FIX_PINNED,
                moved->pageable_ns > half
                    ? "Keep the data on the GPU between kernels. What must move is in pageable "
                      "memory, which the driver stages piece by piece: pin it."
                    : "Keep the data on the GPU between kernels, and pin what must move, if it is "
                      "not pinned yet.");
        return at_link;
    }
    return NAN;
}

bool rule_copy_dominated(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->transfers;
    double exposed = moved->exposed_ns, kernels = run->kernel_ns / or_else(run->depth, 1);
    if (!(exposed > kernels))
        return false;
    double busy = run->busy_ns;
    bool clear = !moved->may_overlap || exposed > kernels * 2;
    found->confidence =
        clear && exposed > kernels * SAME_TIME_RATIO ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    found->kernel = run->kernels.count ? run->kernels.items[0].name : NULL;
    found->stake_ns = integer_of(exposed);
    add_sentence(on->arena, &found->headline,
                 "Moving the data takes %s, and no launch shape changes that.",
                 kernels > 0 ? arena_printf(on->arena, "%s as long as computing on it",
                                            RATIO(exposed / kernels))
                             : "all of the time");
    describe_transfers(on, found);
    double best = advise_on_transfers(run, found);
    add_sentence(on->arena, &found->outlook,
                 "The kernels do not change, and tuning them could gain at most %s end to end.",
                 RATIO(busy / exposed));
    found->kernel_gain = (struct gain){integer_of(run->kernel_ns), integer_of(run->kernel_ns)};
    found->total_gain =
        (struct gain){integer_of(busy), integer_of(kernels + (best < exposed ? best : 0))};
    if (best > 0 && best < exposed)
        add_sentence(on->arena, &found->outlook,
                     "At the link's speed the same bytes take %s, which is %s end to end.",
                     TIME(best), RATIO(busy / (kernels + best)));
    else
        add_sentence(on->arena, &found->outlook, "Halving the transfers gains %s.",
                     RATIO(busy / (busy - exposed / 2)));
    confirm_by_trace(on, found,
                     "It shows the bytes and speed of the transfers, pageable or pinned.");
    return true;
}
