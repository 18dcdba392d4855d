/* Kernels are so short that launching them takes the time. */
#include "base/text.h"
#include "diagnose/causes/shared/idle.h"
#include "diagnose/observation.h"
#include "diagnose/places.h"
#include "model/kernel_name.h"

/* Timed by events, an empty kernel takes nearly this long. */
#define BARE_LAUNCH_NS 10e3
/* A kernel's start and end are never all of its time. */
#define MOST_FLOOR_SHARE 0.9
/* What remains between the kernels of a graph. */
#define GRAPH_GAP_NS 0.5e3
/* A profiler may record only a few steps of a loop. */
#define LEAST_LOOP_LAUNCHES 20.0
/* For an estimate, a launch fills at least this share of the GPU: other limits come first. */
#define LEAST_FILLED 0.25

#define SAME_ARGUMENTS                                                                   \
    " A replay keeps the recorded arguments, so where those change, capture each batch " \
    "anew and use cudaGraphExecUpdate."

static const struct fix merge = {
    .cuda = {"Do more in each launch of {kernel}: move the loop into it if no thread needs "
             "another's result, or give it all the pieces at once if they also write apart. "
             "Otherwise launch them as a CUDA graph." SAME_ARGUMENTS},
    .library = {"Pass all the pieces to the library at once, with a batched call such as "
                "cublasGemmStridedBatchedEx. If the steps depend on each other, launch them as a "
                "CUDA graph."},
};

static const struct fix graph = {
    .cuda = {"Fuse the kernels of a step, or launch them as one graph: record the step once "
             "between cudaStreamBeginCapture and cudaStreamEndCapture, and replay it with "
             "cudaGraphLaunch. All its work, a library's too, must be on a stream other than "
             "0." SAME_ARGUMENTS},
    .python = {"Give each operation more work, with whole arrays in place of Python loops. Or fuse "
               "the operations of a step into one kernel."},
};

/* The kernel with the most launches in the span, over all its shapes. */
static struct main_call most_launched(const struct run_facts *run)
{
    struct main_call most = {0};
    FOR_EACH (kernel, run->kernels) {
        if (kernel->calls * kernel->in_span > most.calls)
            most = (struct main_call){kernel->name, kernel->calls * kernel->in_span};
    }
    most.calls = 0;
    FOR_EACH (row, run->profile->activities) {
        if (row->kind == ACTIVITY_KERNEL && is_on_main_gpu(run, row) &&
            text_equal(row->name, most.name)) {
            most.calls += facts_judged(run, row)->calls;
            most.ns += facts_judged(run, row)->ns;
        }
    }
    return most;
}

static double count_short_kernels(const struct run_facts *run)
{
    double count = 0;
    FOR_EACH (row, run->profile->activities) {
        const struct judged_activity *judged = facts_judged(run, row);
        if (row->kind == ACTIVITY_KERNEL && is_on_main_gpu(run, row) &&
            judged->ns < judged->calls * SHORT_KERNEL_NS)
            count += judged->calls;
    }
    return count;
}

static void describe_launches(const struct subject *on, struct finding *found, double mean_ns)
{
    const struct run_facts *run = on->run;
    const struct idle_facts *idle = &run->idle;
    double waits = idle->waits;
    double pace_ns = mean_ns + idle->launch_ns / idle->launches;
    if (mean_ns < SHORT_KERNEL_NS)
        add_sentence(on->arena, &found->evidence, "%s kernels ran for %s each, and the host %s %s.",
                     COUNT(idle->launches), TIME(mean_ns),
                     run->api.listed ? "launched one every" : "can usually launch one every",
                     TIME(pace_ns));
    else
        add_sentence(on->arena, &found->evidence,
                     "Of %s kernels, %s run for under %s, and the GPU waits %s for launches.",
                     COUNT(idle->launches), COUNT(count_short_kernels(run)), TIME(SHORT_KERNEL_NS),
                     TIME(idle->launch_ns));
    if (waits >= LEAST_STEPS)
        add_sentence(on->arena, &found->evidence,
                     "It also waits for the GPU %s times%s. A graph cannot contain a wait, so "
                     "remove those first.",
                     COUNT(waits), run->is_python ? ", as .item() does" : "");
    add_figure(on->arena, found, "launches", idle->launches);
    add_figure(on->arena, found, "mean_kernel_ns", mean_ns);
    add_figure(on->arena, found, "launch_cost_ns", pace_ns);
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct idle_facts *idle = &run->idle;
    /* Kernels of a graph have no launch call of their own. */
    bool in_graphs = run->api.graph_launches > 0 && run->api.launches < idle->launches / 2;
    double least = run->time->timed && run->time->repeats ? LEAST_LOOP_LAUNCHES : MANY_CALLS;
    if (idle->launches < least || !(idle->launch_ns > 0) || in_graphs ||
        polls_between_launches(run))
        return false;
    struct main_call most = most_launched(run);
    double mean_ns = run->time->main->judged.parts[PART_KERNELS] / idle->launches;
    bool merges = most.calls >= idle->launches * (1 - NOTABLE_SHARE) && !run->is_python;
    double by_graph_ns = idle->launch_ns - (run->time->timed ? GRAPH_GAP_NS * idle->launches : 0);
    double saved_ns = by_graph_ns;
    if (merges && mean_ns < 2 * USUAL_LAUNCH_NS)
        saved_ns = idle->launch_ns + fmin(KERNEL_FLOOR_NS * most.calls, most.ns * MOST_FLOOR_SHARE);
    else
        merges = false;
    if (!is_notable(run, saved_ns))
        return false;
    weigh_idle(on, found, fmax(saved_ns, idle->launch_ns), idle->launches);
    if (waits_come_first(run))
        found->stake_ns = found->extent_ns = integer_of(fmin(saved_ns, idle->wait_ns));
    found->kernel = most.name;
    add_sentence(on->arena, &found->headline, "%s so short that launching limits the speed.",
                 merges ? arena_printf(on->arena, "%s is", kernel_short_name(on->arena, most.name))
                 : mean_ns < SHORT_KERNEL_NS ? "The kernels are"
                                             : "Many kernels are");
    describe_launches(on, found, mean_ns);
    /* Tracing alone can leave a GPU idle that was just busy. */
    if (saved_ns < run->span_ns / 2 && found->confidence == CONFIDENCE_HIGH)
        found->confidence = CONFIDENCE_MEDIUM;
    struct subject merged = {run, merges ? kernel_in(run, most.name) : NULL, on->arena};
    set_fix(&merged, found, merges ? &merge : &graph);
    found->experiment = merges || run->is_python ? NULL : found->experiment;
    found->sites = sites_of_parts(on, PART(PART_LAUNCHING));
    if (merged.kernel && found->sites.count && !found->sites.items->site->file)
        found->sites = launch_lines(&merged);
    /* Either fix also removes the waits between the launches. */
    set_total_gain(on, found, GAIN_ESTIMATE,
                   saved_ns + (idle->launch_ns > idle->wait_ns ? idle->wait_ns : 0));
    if (merges) {
        double by_graph = run->span_ns / time_left(run->span_ns, fmax(0, by_graph_ns));
        found->least_ratio = by_graph;
        /* Merged, the pieces may also fill the rest of the GPU. */
        double filled =
            merged.kernel ? fmax(LEAST_FILLED, fmin(1, merged.kernel->occupancy.waves)) : 1;
        double rest_ns = most.ns - (saved_ns - idle->launch_ns);
        found->most_ratio =
            run->span_ns / time_left(real_of(found->total_gain.best_ns), rest_ns * (1 - filled));
        add_sentence(on->arena, &found->gain_remark, "A graph alone gains about %s.",
                     ROUGH(by_graph));
    }
    if (run->time->timed)
        add_sentence(on->arena, &found->gain_remark,
                     "Tracing makes each launch slower, so the gain may be smaller without it.");
    return true;
}

/* A study times one launch at a time, so it has no launch calls to count. */
static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!kernel->is_median || !(kernel->mean_ns < BARE_LAUNCH_NS))
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    found->stake_ns = integer_of(kernel->total_ns);
    add_sentence(on->arena, &found->headline, "%s is too short for its launch shape to matter.",
                 kernel->short_name);
    add_sentence(on->arena, &found->evidence, "Launching even an empty kernel takes about %s.",
                 TIME(USUAL_LAUNCH_NS));
    found->gain_remark =
        "A few microseconds for each launch that is saved, and nothing from another shape.";
    found->experiment = NULL;
    set_fix(on, found, &merge);
    return true;
}

const struct cause cause_launch_overhead = {
    .name = "launch-overhead",
    .clause = "it waits to be launched",
    .scope = SCOPE_RUN,
    .experiment = "graph",
    .otherwise = &merge,
    .test_run = test_run,
    .test_kernel = test_kernel,
    FIXES(&merge, &graph),
};
