/* Kernels are so short that launching them takes the time. */
#include "diagnose/cause.h"

/* Timed by events, an empty kernel takes nearly this long. */
#define BARE_LAUNCH_NS 10e3

static const struct fix graph = {
    .cuda = {"Do more in each launch: move the loop into the kernel, or fuse "
             "kernels. Where that cannot be done, launch them as a graph.",
             IN_HOST_FUNCTION,
             "cudaGraph_t graph;\n"
             "cudaGraphExec_t batch;\n"
             "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);  // a created stream\n"
             "for (int step = 0; step < steps; step++)\n"
             "    kernel<<<blocks, threads, 0, stream>>>(n, x, y);\n"
             "cudaStreamEndCapture(stream, &graph);\n"
             "cudaGraphInstantiate(&batch, graph, 0);\n"
             "cudaGraphLaunch(batch, stream);  // as often as needed"},
};

static const struct fix fuse = {
    .cuda = {"Give each launch more to do: more data, or several steps fused.", IN_KERNEL,
             "float sum = x[i] + y[i];    // what one kernel would write\n"
             "y[i] = fmaxf(sum, 0.0f);    // and the next would read back"},
};

struct short_kernels {
    const struct kernel_facts *most_launched;
    double calls, ns;
};

/* Kernels that take no longer than twice their launch: at least a third of each is overhead. */
static struct short_kernels find_short_kernels(const struct run_facts *run, double cost_ns)
{
    struct short_kernels found = {0};
    FOR_EACH (kernel, run->kernels) {
        if (!(kernel->mean_ns <= fmin(2 * cost_ns, SHORT_KERNEL_NS) && kernel->calls > 0))
            continue;
        found.calls += kernel->calls;
        found.ns += kernel->total_ns;
        if (!found.most_launched || kernel->calls > found.most_launched->calls)
            found.most_launched = kernel;
    }
    return found;
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct api_facts *api = &run->api;
    /* Watching launches for counters makes each of them dearer. */
    bool measured = api->launch_cost_ns > 0 && !run->replayed;
    double cost = measured ? api->launch_cost_ns : USUAL_LAUNCH_NS;
    struct short_kernels brief = find_short_kernels(run, cost);
    /* Kernels of a graph have no launch call of their own. */
    bool in_graphs = api->graph_launches > 0 &&
                     (api->launches < brief.calls / 2 || api->graph_launches * 2 < brief.calls);
    if (brief.calls < MANY_CALLS || !brief.most_launched || in_graphs)
        return false;
    double launch_ns = brief.calls * cost, mean = brief.ns / brief.calls;
    /* Launching overlaps the kernels before it, so the slower of the two sets the pace. */
    double now = run->busy_ns - brief.ns + fmax(launch_ns, brief.ns);
    if (!(launch_ns >= now * MAJOR_SHARE))
        return false;
    found->confidence = measured && mean <= cost ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    found->kernel = brief.most_launched->name;
    found->stake_ns = integer_of(launch_ns);
    add_sentence(on->arena, &found->headline,
                 "%s too short to pay for being launched, so launching sets the pace.",
                 brief.most_launched->calls > brief.calls / 2
                     ? arena_printf(on->arena, "%s is", brief.most_launched->short_name)
                     : "The kernels are");
    add_sentence(on->arena, &found->evidence,
                 "%s launches ran for %s each, and a launch %s the CPU %s: %s of launching for %s "
                 "of work.",
                 COUNT(brief.calls), TIME(mean), measured ? "cost" : "usually costs", TIME(cost),
                 TIME(launch_ns), TIME(brief.ns));
    if (api->synchronizations >= brief.calls / 2)
        add_sentence(on->arena, &found->evidence,
                     "The program also synchronises %s times, which keeps launches from queueing.",
                     COUNT(api->synchronizations));
    add_figure(on->arena, found, "launches", brief.calls);
    add_figure(on->arena, found, "mean_kernel_ns", mean);
    add_figure(on->arena, found, "launch_cost_ns", cost);
    set_fix(on, found, &graph);
    double best = time_left(now, now - fmin(run->busy_ns, now));
    found->gain_kind = GAIN_ESTIMATE;
    found->kernel_gain = gain_of(brief.ns, NAN);
    found->total_gain = gain_of(now, best);
    add_sentence(
        on->arena, &found->gain_remark,
        "That is for a graph. Fusing also saves much of the %s in the kernels, which is their own "
        "start and end.",
        TIME(brief.ns));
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
    set_fix(on, found, &fuse);
    return true;
}

static bool is_fixed(const struct run_facts *before, const struct run_facts *after)
{
    return after->api.launches < before->api.launches * FIXED_SHARE;
}

static const char *describe_change(const struct run_facts *before, const struct run_facts *after,
                                   struct arena *arena)
{
    return arena_printf(arena, "The launch calls fell from %s to %s.", COUNT(before->api.launches),
                        COUNT(after->api.launches));
}

const struct cause cause_launch_overhead = {
    .name = "launch-overhead",
    .clause = "it is almost as short as an empty kernel",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    .test_kernel = test_kernel,
    .is_fixed = is_fixed,
    .describe_change = describe_change,
    .check = CHECK_TRACE,
    .expect = "After the fix it shows far fewer launch calls.",
    FIXES(&graph, &fuse),
};
