/* The GPU is idle while the CPU does other work. */
#include <string.h>

#include "diagnose/causes/shared/idle.h"

/* Between two samples of a thread. */
#define LONGEST_TICK_NS 1e7
/* A shorter pause that happens only once is not worth a line. */
#define LONG_PAUSE_NS 100e6
/* With this many loads of code for each pause, the host's work is preparing that code. */
#define LOADS_PER_STRETCH 0.25

static const struct fix overlap = {
    .cuda = {"Do the host's work while the GPU runs: launch first, and wait only where the result "
             "is needed."},
    .python = {"Do the CPU's work while the GPU runs: start the GPU's work first, and read its "
               "result last. If the CPU computes with NumPy or Python loops, do that on the GPU."},
};

static const struct fix shorten = {
    .cuda = {"Overlap alone cannot hide the host's work. Move it into a kernel, or spread it over "
             "more threads."},
    .python = {"If the CPU computes there with NumPy or Python loops, do that on the GPU, on whole "
               "arrays. If it loads data, do that once, or in worker processes."},
};

static const struct fix query_once = {
    .cuda = {"Make that call once, before the loop, and keep its result.", IN_HOST_FUNCTION,
             "cudaDeviceProp properties;\n"
             "cudaGetDeviceProperties(&properties, 0);  // once"},
};

static const struct fix load_once = {
    .cuda = {"Create contexts, modules and the plans and handles of libraries once, before the "
             "loop, and reuse them."},
    .python = {"Define and compile each kernel or jitted function once, outside the loop. Keep the "
               "shapes and types of its arguments the same, so that it is not compiled again."},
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

struct sampled_run {
    const struct profile *profile;
    const struct time_account *time;
};

static double idle_in_samples(const struct activity *row, const void *context)
{
    const struct sampled_run *run = context;
    return row->kind == ACTIVITY_SAMPLE
               ? run->time->activities[row - run->profile->activities.items].charged_ns
               : 0;
}

static double idle_before_calls(const struct activity *row, const void *context)
{
    const struct judged_activity *judged = facts_judged(context, row);
    return known(row->site_id) && recurs(context, judged->calls)
               ? judged->charged_ns - judged->idle_ns
               : 0;
}

/* Where the CPU was seen while the GPU was idle, if that covers much of its work. A sample of a
 * compiled program reaches back only to the last call, so it covers less of short pauses. */
static struct sites sampled_lines(const struct subject *on, double pause_ns)
{
    const struct profile *later = on->run->profile->sampled;
    struct sampled_run run = {on->run->profile, on->run->time};
    if (later)
        run = (struct sampled_run){later, time_account_of(later, on->arena)};
    double sampled_ns = 0;
    FOR_EACH (row, run.profile->activities)
        sampled_ns += idle_in_samples(row, &run);
    double reach = on->run->is_python ? 1 : fmin(1, pause_ns / 2 / LONGEST_TICK_NS);
    return sampled_ns >= on->run->idle.host_ns * reach * MAJOR_SHARE
               ? sites_on_host(run.profile, on->arena, idle_in_samples, &run)
               : (struct sites){0};
}

/* The call that most of the host's work follows, or NULL. */
static const struct activity *call_before_work(const struct run_facts *run, double host_ns)
{
    const struct activity *before = NULL;
    FOR_EACH (row, run->profile->activities) {
        if (host_work_after(row, run) > (before ? host_work_after(before, run) : host_ns / 2))
            before = row;
    }
    return before;
}

/* False if there are none. */
static bool show_lines(const struct subject *on, struct finding *found, struct sites lines,
                       const char *meaning)
{
    found->sites = lines;
    if (lines.count)
        add_sentence(on->arena, &found->evidence, "%s", meaning);
    return lines.count > 0;
}

static void describe_place(const struct subject *on, struct finding *found, double host_ns,
                           double stretches)
{
    const struct run_facts *run = on->run;
    const struct range_time *range = main_range(run->time, host_ns);
    if (range)
        add_sentence(on->arena, &found->evidence, "%s of that is under the NVTX range \"%s\".",
                     SHARE(fmin(1, range->host_work_ns / host_ns)), range->name);
    if (show_lines(on, found, sampled_lines(on, share_of(host_ns, stretches)),
                   run->is_python ? "The lines are where Python was meanwhile."
                                  : "The lines are where the CPU was meanwhile."))
        return;
    /* Without samples, the calls beside the gaps are the nearest lines. */
    if (run->is_python) {
        show_lines(on, found, sites_on_host(run->profile, on->arena, idle_before_calls, run),
                   "The lines are the first CUDA calls after that work.");
        return;
    }
    const struct activity *before = range ? NULL : call_before_work(run, host_ns);
    if (before)
        add_sentence(on->arena, &found->evidence, "Most of it comes after a call of %s.",
                     before->name);
    show_lines(on, found, sites_on_host(run->profile, on->arena, host_work_after, run),
               "The lines are the last CUDA calls before that work.");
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

static void advise_optimising(const struct subject *on, struct finding *found)
{
    if (!found->sites.count || !found->sites.items->site->file)
        return;
    const char *file = basename(found->sites.items->site->file);
    if (profile_property(on->run->profile,
                         arena_printf(on->arena, PROPERTY_UNOPTIMISED "%s", file)))
        found->advice =
            arena_printf(on->arena,
                         "First compile with -O2: the host code of %s is not optimised, "
                         "which is nvcc's default. %s",
                         file, found->advice);
}

static void advise(const struct subject *on, struct finding *found, double saved_ns)
{
    const struct run_facts *run = on->run;
    const struct gpu_time *gpu = run->time->main;
    double host_ns = run->idle.host_ns, gpu_ns = run->span_ns - saved_ns;
    /* The host can do its work earlier only in the time that it now spends blocked. */
    double hidden_ns = fmin(host_ns, gpu->blocked_ns + gpu->late_after_waits_ns);
    const struct activity *query = slow_query(run, host_ns);
    if (query) {
        set_fix(on, found, &query_once);
        add_sentence(on->arena, &found->evidence, "Calls of %s take %s.", query->name,
                     TIME(facts_judged(run, query)->ns));
    } else if (run->idle.loads >= gpu->host_stretches * LOADS_PER_STRETCH && run->idle.loads > 0) {
        set_fix(on, found, &load_once);
        add_sentence(on->arena, &found->evidence,
                     "The loop makes %s calls that load or unload code or a context.",
                     COUNT(run->idle.loads));
    } else if (host_ns <= hidden_ns * SAME_TIME_RATIO) {
        set_fix(on, found, &overlap);
    } else {
        set_fix(on, found, &shorten);
        advise_optimising(on, found);
        /* Work that moves into a kernel needs its downloads no longer. */
        double copies_ns = fmin(or_zero(run->copies.dtoh_ns), run->copies.exposed_ns);
        found->most_ratio =
            run->span_ns / fmax(gpu_ns - copies_ns - run->idle.copy_ns, 2 * run->work_ns);
        add_sentence(on->arena, &found->gain_remark,
                     "That needs the host's work to be %s faster. Overlap alone gains %s.",
                     ROUGH((host_ns + fmax(0, gpu_ns - hidden_ns)) / gpu_ns),
                     bound_words(on, hidden_ns + saved_ns - host_ns));
    }
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct gpu_time *gpu = run->time->main;
    double host_ns = run->idle.host_ns, stretches = fmax(gpu->host_stretches, run->idle.loads / 2);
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
    add_sentence(
        on->arena, &found->evidence,
        "The host's own work accounts for %s of the idle time: %s time%s, for %s on average.",
        TIME(host_ns), COUNT(stretches), PLURAL(stretches), TIME(share_of(host_ns, stretches)));
    if (once && is_stage)
        found->confidence = CONFIDENCE_MEDIUM;
    found->is_setup = run->time->timed && !run->time->repeats && !is_stage &&
                      host_ns < run->span_ns * MAJOR_SHARE;
    if (once)
        add_sentence(on->arena, &found->evidence, "It does not repeat%s.",
                     is_stage ? ", but it lies between a download and an upload"
                              : ", so it may be set-up or a check of the result");
    if (is_outside_timers(run, stretches))
        set_outside_timers(on, found);
    describe_place(on, found, host_ns, stretches);
    add_figure(on->arena, found, "host_work_ns", host_ns);
    add_figure(on->arena, found, "host_stretches", stretches);
    advise(on, found, saved_ns);
    return true;
}

const struct cause cause_host_bound = {
    .name = "host-bound",
    .clause = "the GPU waits for the CPU",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    .is_in_host_code = true,
    .check = CHECK_TRACE,
    FIXES(&overlap, &shorten, &query_once, &load_once),
};
