/* The GPU is idle while the CPU does other work. */
#include "diagnose/causes/shared/idle.h"

/* A shorter pause that happens only once is not worth a line. */
#define LONG_PAUSE_NS 100e6

static const char loader_code[] =
    "loader = DataLoader(dataset, batch_size, num_workers=8, pin_memory=True,\n"
    "                    persistent_workers=True)\n"
    "for x, y in loader:\n"
    "    x = x.to(\"cuda\", non_blocking=True)";

static const struct fix overlap = {
    .cuda = {"Do the host's work while the GPU runs: launch first, and wait only where the result "
             "is needed.",
             IN_HOST_FUNCTION,
             "kernel<<<blocks, threads>>>(n, d_x, d_y);  // returns at once\n"
             "// do the host's work here: on the last result, or for the next step\n"
             "cudaMemcpy(y, d_y, bytes, cudaMemcpyDeviceToHost);  // waits"},
    .python =
        {"Move the CPU work out of the loop's thread. If it loads data, use worker processes. "
         "If it computes with NumPy or Python loops, do it on the GPU.",
         IN_PYTHON, loader_code},
};

static const struct fix shorten = {
    .cuda =
        {"The host's work takes longer than the GPU's, so overlap alone is not enough. Move it "
         "into a kernel, or spread it over more threads. A CPU profiler such as perf shows where "
         "its time goes.",
         IN_KERNEL,
         "y[i] = fmaxf(x[i], 0.0f);  // the body of the host's loop, one element a thread"},
    .python = {"Prepare the data in parallel. If the CPU work loads data, use worker processes. If "
               "it computes with NumPy or Python loops, do it on the GPU.",
               IN_PYTHON, loader_code},
};

static const struct fix query_once = {
    .cuda = {"Make that call once, before the loop, and keep its result.", IN_HOST_FUNCTION,
             "cudaDeviceProp properties;\n"
             "cudaGetDeviceProperties(&properties, 0);  // once"},
};

/* The smallest range that holds most of the host's work, or else the one with the most. */
static const struct range_time *main_range(const struct time_account *time, double host_ns)
{
    const struct range_time *best = NULL;
    FOR_EACH (range, time->ranges) {
        bool most = range->host_work_ns > host_ns / 2;
        bool best_has_most = best && best->host_work_ns > host_ns / 2;
        if (range->host_work_ns < host_ns * NOTABLE_SHARE || (best_has_most && !most))
            continue;
        if (!best || (best_has_most ? range->idle_ns + range->gpu_ns < best->idle_ns + best->gpu_ns
                                    : range->host_work_ns > best->host_work_ns))
            best = range;
    }
    return best;
}

static double host_work_after(const struct activity *row, const void *context)
{
    return facts_judged(context, row)->host_next_ns;
}

static void describe_place(const struct subject *on, struct finding *found, double host_ns)
{
    const struct run_facts *run = on->run;
    const struct range_time *range = main_range(run->time, host_ns);
    const struct activity *before = NULL;
    FOR_EACH (row, run->profile->activities) {
        if (host_work_after(row, run) > (before ? host_work_after(before, run) : host_ns / 2))
            before = row;
    }
    if (range)
        add_sentence(on->arena, &found->evidence, "%s of that is under the NVTX range \"%s\".",
                     SHARE(fmin(1, range->host_work_ns / host_ns)), range->name);
    else if (before)
        add_sentence(on->arena, &found->evidence, "Most of it comes after a call of %s.",
                     before->name);
    found->sites = sites_on_host(run->profile, on->arena, host_work_after, run);
    if (found->sites.count)
        add_sentence(on->arena, &found->evidence,
                     "The lines below are the last CUDA calls before that work.");
}

/* A call such as cudaGetDeviceProperties gives the GPU no work, and can still be slow. */
static const struct activity *slow_query(const struct run_facts *run, double host_ns)
{
    FOR_EACH (row, run->profile->activities) {
        if (row->kind == ACTIVITY_API && row->name && part_of(row) == NO_PART &&
            facts_judged(run, row)->ns > host_ns / 2)
            return row;
    }
    return NULL;
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct gpu_time *gpu = run->time->main;
    double host_ns = run->idle.host_ns, stretches = gpu->host_stretches;
    bool once = !recurs(run, stretches);
    bool is_stage = run->idle.round_trip_ns >= run->span_ns / 2;
    if (!is_notable(run, host_ns) || (once && !is_stage && host_ns < LONG_PAUSE_NS))
        return false;
    /* A GPU with work queued does not notice the waits and launches around that work either. */
    double saved_ns = host_ns + (host_ns > run->idle.wait_ns ? run->idle.wait_ns : 0);
    weigh_idle(on, found, saved_ns, stretches);
    add_sentence(on->arena, &found->headline,
                 "The GPU is idle for %s of the time while the CPU does other work%s.",
                 SHARE(host_ns / run->span_ns),
                 host_ns > run->span_ns / 2 ? ", so faster kernels would gain little" : "");
    add_sentence(on->arena, &found->evidence,
                 "The host's own work accounts for %s of that: %s time%s, for %s on average.",
                 TIME(host_ns), COUNT(stretches), PLURAL(stretches),
                 TIME(share_of(host_ns, stretches)));
    if (once && is_stage)
        found->confidence = CONFIDENCE_MEDIUM;
    if (once)
        add_sentence(on->arena, &found->evidence, "It does not repeat%s.",
                     is_stage ? ", but it lies between a download and an upload"
                              : ", so it may be set-up or a check of the result");
    describe_place(on, found, host_ns);
    add_figure(on->arena, found, "host_work_ns", host_ns);
    add_figure(on->arena, found, "host_stretches", stretches);
    double gpu_ns = run->span_ns - saved_ns;
    bool hides = host_ns <= gpu_ns * SAME_TIME_RATIO;
    const struct activity *query = slow_query(run, host_ns);
    set_fix(on, found, query ? &query_once : hides ? &overlap : &shorten);
    if (query)
        add_sentence(on->arena, &found->evidence, "Calls of %s take %s.", query->name,
                     TIME(facts_judged(run, query)->ns));
    else if (!hides)
        add_sentence(on->arena, &found->gain_remark,
                     "That needs the host's work to be %s faster. Overlap alone gains at most %s.",
                     RATIO(host_ns / gpu_ns), RATIO(run->span_ns / host_ns));
    return true;
}

const struct cause cause_host_bound = {
    .name = "host-bound",
    .clause = "the GPU waits for the CPU",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    .is_fixed = is_span_shorter,
    .check = CHECK_TRACE,
    .expect = "After the fix it shows less idle time under the host's own work.",
    FIXES(&overlap, &shorten, &query_once),
};
