/* A kernel works on host memory across the link. */
#include "diagnose/causes/shared/limits.h"
#include "diagnose/causes/shared/paging.h"
#include "diagnose/places.h"

/* Less mapped memory than this is a flag or a result, not a kernel's data. */
#define LEAST_MAPPED_BYTES (1024.0 * 1024)
/* A kernel that takes longer than this many passes over the link is more likely computing. */
#define MOST_REREADS 50.0
/* The link works in both directions at once, so a kernel moves at most this many times its rate. */
#define MOST_LINK_SHARE 2.0
/* Assumed where the GPU is not known. */
#define USUAL_MEMORY_OVER_LINK 50.0

static const struct fix prefer_gpu = {
    .cuda = {"Move the pages to the GPU. Remove cudaMemAdviseSetAccessedBy and any preferred "
             "location on the CPU, which keep them on the host. Before the CPU reads a result, "
             "remove any preference for the GPU too, and prefetch it back.",
             IN_HOST_FUNCTION,
             GPU_LOCATION CPU_LOCATION
             "cudaMemAdvise(y, bytes, cudaMemAdviseUnsetAccessedBy, gpu);\n"
             "cudaMemAdvise(y, bytes, cudaMemAdviseUnsetPreferredLocation, gpu);\n"
             "cudaMemPrefetchAsync(y, bytes, gpu, 0);\n"
             "kernel<<<blocks, threads>>>(n, x, y);\n"
             "cudaMemPrefetchAsync(y, bytes, cpu, 0);  // before the CPU reads it"},
};

static const struct fix device_memory = {
    .cuda =
        {"Copy data that is used more than once to device memory: cudaMalloc and one cudaMemcpy "
         "before the first launch."},
};

static void estimate_resident(const struct subject *on, struct finding *found, double upload_bytes)
{
    const struct kernel_facts *kernel = on->kernel;
    double speedup =
        or_else(kernel->device.peak_bandwidth / link_rate(&kernel->device), USUAL_MEMORY_OVER_LINK);
    /* What it moves in device memory takes its time too. */
    double own = or_zero(time_for_work(kernel, (struct work_left){.dram = 1}));
    set_kernel_gain(on, found, GAIN_ESTIMATE, fmin(1, 1 / speedup + own));
    double upload_ns = time_for(upload_bytes, link_rate(&kernel->device));
    struct gain *total = &found->total_gain;
    if (!(upload_ns > 0) || !known(total->best_ns) || !known(total->now_ns))
        return;
    *total = gain_of((double)total->now_ns,
                     fmin((double)total->now_ns, (double)total->best_ns + upload_ns));
    add_sentence(on->arena, &found->gain_remark,
                 "The data must still cross the link once (about %s)%s.", TIME(upload_ns),
                 kernel->calls > 1 ? "" : ", so data that is used only once gains little");
    if (!(kernel->device.link_bandwidth > 0 && kernel->device.peak_bandwidth > 0))
        add_sentence(on->arena, &found->gain_remark,
                     "The speeds of this GPU's link and memory are assumed.");
}

static void state_host_memory(const struct subject *on, struct finding *found)
{
    found->kernel = on->kernel->name;
    add_sentence(on->arena, &found->headline,
                 "%s works on host memory across the link, which more blocks cannot make faster.",
                 on->kernel->short_name);
    if (on->run->unified.remote_bytes > 0)
        set_fix(on, found, &prefer_gpu);
    else
        set_fix(on, found, &device_memory);
    found->sites = sites_of_kinds(on->run->profile, on->arena, KIND(ACTIVITY_REMOTE_MAP));
    if (!found->sites.count)
        found->sites = launch_lines(on);
}

static bool test_kernel(const struct subject *on, struct finding *found)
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
        is_too_short(kernel))
        return false;
    found->confidence = share >= BUSY_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    state_host_memory(on, found);
    if (bytes > 0)
        add_sentence(on->arena, &found->evidence, "A launch moves %s to or from host memory.",
                     BYTES(bytes));
    add_sentence(on->arena, &found->evidence, "That traffic runs at %s, and the link delivers %s.",
                 RATE(rate), link_rate_words(on->run, on->arena));
    if (kernel->device.peak_bandwidth > 0)
        add_sentence(on->arena, &found->evidence, "Device memory would give up to %s.",
                     RATE(kernel->device.peak_bandwidth));
    add_figure(on->arena, found, "host_bytes", bytes);
    found->clause = arena_printf(on->arena, "it works across the host link, at %s", RATE(rate));
    add_figure(on->arena, found, "host_bytes_per_second", rate);
    estimate_resident(on, found,
                      fmin(bytes, on->run->pinned_bytes > 0 ? on->run->pinned_bytes : NAN));
    found->check = CHECK_COUNTERS;
    return true;
}

/* Pinned memory that is never copied, beside a kernel that takes as long as reading it would. */
static bool reads_pinned_memory(const struct run_facts *run)
{
    double copied = or_zero(sum_known(run->transfers.htod_bytes, run->transfers.dtoh_bytes));
    double share = run->kernels.count ? time_for(run->pinned_bytes, link_rate(&run->device)) /
                                            run->kernels.items[0].mean_ns
                                      : NAN;
    return copied < run->pinned_bytes * NOTABLE_SHARE && share >= BUSY_SHARE &&
           share <= MOST_LINK_SHARE;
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
    bool only_pinned =
        run->transfers.calls == 0 && run->device_bytes < run->pinned_bytes * NOTABLE_SHARE;
    if (run->pinned_bytes >= LEAST_MAPPED_BYTES && (only_pinned || reads_pinned_memory(run)))
        return run->pinned_bytes;
    return run->api.maps_host && run->transfers.calls == 0 && isnan(run->pinned_bytes) ? NAN : 0;
}

static bool test_run(const struct subject *on, struct finding *found)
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
    /* Kernels that are done sooner than the link could deliver the data did not read it there. */
    bool reads_little = time_for(bytes, rate) > run->kernel_ns * MOST_LINK_SHARE;
    if (reads_little && !run->unified.remote_is_certain)
        return false;
    struct kernel_facts whole = *kernel;
    whole.paging.wait_ns = 0; /* its faults only made the mappings */
    struct subject top = {run, &whole, on->arena};
    bool fits_link = share >= BUSY_SHARE && share <= MOST_LINK_SHARE;
    found->confidence =
        fits_link && run->unified.remote_is_certain && run->device.link_bandwidth > 0
            ? CONFIDENCE_HIGH
            : CONFIDENCE_MEDIUM;
    if (reads_little)
        found->confidence = CONFIDENCE_LOW;
    state_host_memory(&top, found);
    const char **evidence = &found->evidence;
    if (run->unified.remote_is_certain)
        add_sentence(on->arena, evidence,
                     "The GPU mapped %s of host memory instead of migrating it.", BYTES(bytes));
    else if (run->unified.remote_bytes > 0)
        add_sentence(on->arena, evidence,
                     "%s was mapped instead of migrated. The source does not say whether the GPU "
                     "mapped host memory, or the CPU mapped GPU memory.",
                     BYTES(bytes));
    else if (bytes > 0)
        add_sentence(on->arena, evidence,
                     "The program has %s of pinned host memory, and does not copy it.",
                     BYTES(bytes));
    else
        add_sentence(on->arena, evidence,
                     "The program maps host memory for the GPU, and copies "
                     "nothing. A launch takes %s.",
                     TIME(kernel->mean_ns));
    if (bytes > 0)
        add_sentence(
            on->arena, evidence, "Reading that once takes %s at %s, and a launch takes %s.",
            TIME(time_for(bytes, rate)), link_rate_words(run, on->arena), TIME(kernel->mean_ns));
    if (share > MOST_LINK_SHARE)
        add_sentence(on->arena, evidence, "So a launch uses only a part of it%s.",
                     reads_little ? ", and moving all of it may cost more than it saves" : "");
    add_figure(on->arena, found, "host_bytes", bytes);
    add_figure(on->arena, found, "kernel_ns", kernel->total_ns);
    estimate_resident(&top, found, bytes);
    found->check = CHECK_TRACE;
    return true;
}

const struct cause cause_host_memory = {
    .name = "host-memory",
    .clause = "it works across the host link",
    .scope = SCOPE_KERNEL,
    .test_run = test_run,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_page_faults, &cause_partial_warps, &cause_low_occupancy, &cause_tail_wave),
    COUNTERS("sysmem_read_bytes", "sysmem_write_bytes", "dram_read_throughput",
             "dram_write_throughput"),
    .fixed_by = VARY_MODE | VARY_LAUNCH,
    FIXES(&prefer_gpu, &device_memory),
};
