/* Managed pages go back and forth between the host and the GPU. */
#include "diagnose/causes/shared/paging.h"

/* Thrashing matters once it touches this share of the migrations, or throttles as much of the
 * fault time. */
#define THRASH_SHARE 0.05

static const struct fix prefetch_chunks = {
    .cuda = {"Work through the data in chunks that fit, finishing each before the next.",
             IN_HOST_FUNCTION,
             GPU_LOCATION "for (int at = 0; at < n; at += chunk) {  // a chunk fits in the GPU\n"
                          "    int count = min(chunk, n - at);\n"
                          "    cudaMemPrefetchAsync(x + at, count * sizeof *x, gpu, 0);\n"
                          "    cudaMemPrefetchAsync(y + at, count * sizeof *y, gpu, 0);\n"
                          "    kernel<<<blocks, threads>>>(count, x + at, y + at);\n"
                          "}"},
};

static const struct fix unshare = {
    .cuda = {"Keep the CPU off the arrays between launches. Take what it must see, such as a "
             "flag or a counter, out of managed memory, and prefetch the rest once.",
             IN_HOST_FUNCTION,
             "cudaMalloc(&d_flag, sizeof(int));  // not managed: both sides use it\n"
             "kernel<<<blocks, threads>>>(n, x, y);\n"
             "cudaMemcpy(&flag, d_flag, sizeof(int), cudaMemcpyDeviceToHost);"},
};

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

static bool test_run(const struct subject *on, struct finding *found)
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
        set_fix(on, found, &prefetch_chunks);
    } else {
        found->headline = "The CPU and the GPU take turns on the same managed pages, so the pages "
                          "go back and forth while the kernels wait.";
        set_fix(on, found, &unshare);
    }
    double wait = run->unified.paging.wait_ns;
    if (run->kernel_ns > 0) {
        const char *basis;
        double now = waiting_kernel_ns(run),
               best = or_else(resident_ns(run, &basis), time_left(now, wait));
        double saved = fmax(0, now - best - or_zero(run->unified.paging.copy_ns));
        found->kernel_gain = gain_of(now, best);
        set_total_gain(on, found, GAIN_ESTIMATE, saved);
        found->gain_remark = "The data must still cross the link once.";
    } else if (wait > 0) {
        add_sentence(on->arena, &found->gain_remark,
                     "About the %s of waiting, for the kernels and end to end.", TIME(wait));
    }
    return true;
}

const struct cause cause_thrashing = {
    .name = "thrashing",
    .clause = "its pages go back and forth",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    EXPLAINS(&cause_page_faults, &cause_host_memory),
    .fixed_by = VARY_MODE | VARY_LAUNCH,
    .check = CHECK_TRACE,
    .expect = "After the fix it shows no thrashing, and each array migrates once.",
    FIXES(&prefetch_chunks, &unshare),
};
