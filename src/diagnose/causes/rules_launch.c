/* Rules on launching: launches that failed, that cost more than their kernels, or that were timed
 * together with CUDA's start-up. */
#include <string.h>

#include "diagnose/rules.h"

static const struct {
    const char *part; /* of the error's name, in the runtime's or the driver's spelling */
    bool ran;
    const char *advice;
} launch_errors[] = {
    {"Resources", false,
     "The block needs more registers than an SM has: use fewer threads a block."},
    {"NoKernelImage", false, "Build for this GPU, with nvcc -arch=native."},
    {"NO_BINARY", false, "Build for this GPU, with nvcc -arch=native."},
    {"DeviceFunction", false, "Build for this GPU, with nvcc -arch=native."},
    {"Ptx", false,
     "The driver is older than the toolkit: build with nvcc -arch=native, or update it."},
    {"Cooperative", false, "A cooperative grid must be resident all at once: launch fewer blocks."},
    {"Timeout", true, "The display's watchdog ended the kernel: split it into shorter launches."},
    {"Illegal", true, "Look for an index past the end of an array, or a host pointer."},
    {"Misaligned", true, "Look for a pointer that was cast to a wider type."},
    {"Assert", true, "An assertion in the kernel failed."},
    {"Failure", true, "Look for an index past the end of an array, in shared memory too."},
    {"LAUNCH_FAILED", true, "Look for an index past the end of an array, in shared memory too."},
    {"", false,
     "A block has at most 1024 threads, and 48 KiB of shared memory unless the kernel "
     "opts in to more; no dimension may be 0."},
};

static void describe_failure(const struct subject *on, struct finding *found)
{
    const struct activity *call = on->run->api.failure;
    size_t row = 0;
    while (!strcasestr(call->error, launch_errors[row].part))
        row++;
    bool ran = launch_errors[row].ran;
    double count = real_of(call->calls), others = on->run->kernel_calls;
    found->confidence = CONFIDENCE_HIGH;
    found->headline =
        ran ? "A kernel died while it ran, so its time and its results mean nothing."
            : "A launch was refused, so the kernel never ran, however fast it seemed.";
    add_sentence(on->arena, &found->evidence, "%s call%s of %s returned %s.", COUNT(count),
                 PLURAL(count), call->name, call->error);
    if (!ran && others > 0)
        add_sentence(on->arena, &found->evidence, "%s other launch%s did run.", COUNT(others),
                     others == 1 ? "" : "es");
    add_figure(on->arena, found, "failed_calls", count);
    set_fix(found, FIX_CHECK_LAUNCH,
            arena_printf(on->arena, "%s Check every launch.", launch_errors[row].advice));
    confirm_by_trace(on, found, "After the fix it lists no failed call.");
    if (ran) {
        found->confirm = arena_printf(on->arena, "compute-sanitizer %s", on->run->program);
        found->expect = "It names the kernel and the access.";
    }
}

bool rule_launch_failed(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    found->outlook = "A right result. The time will rise, as the work is not being done now.";
    if (run->api.failure) {
        describe_failure(on, found);
        return true;
    }
    /* Faults and migrations show that a kernel ran, and that only its record was lost. */
    if (!(run->api.launches > 0 && run->lists_kernels && !run->kernels.count) ||
        run->unified.paging.fault_groups > 0 || run->unified.htod_bytes > 0)
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    found->headline = "The program launches kernels, but none seems to have run.";
    add_sentence(on->arena, &found->evidence,
                 "There %s %s launch call%s and no kernel. The log does not keep what the calls "
                 "returned, and a profiler that cannot trace this GPU looks the same.",
                 run->api.launches == 1 ? "is" : "are", COUNT(run->api.launches),
                 PLURAL(run->api.launches));
    add_figure(on->arena, found, "launches", run->api.launches);
    set_fix(found, FIX_CHECK_LAUNCH,
            "Check every launch. The usual causes are more than 1024 threads in a block, and code "
            "that was not built for this GPU.");
    confirm_by_trace(on, found, "It names each call that failed, with its error.");
    return true;
}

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

bool rule_launch_overhead(const struct subject *on, struct finding *found)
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
    set_fix(found, FIX_GRAPH,
            "Do more in each launch: move the loop into the kernel, or fuse "
            "kernels. Where that cannot be done, launch them as a graph.");
    double best = time_left(now, now - fmin(run->busy_ns, now));
    found->kernel_gain = (struct gain){integer_of(brief.ns), UNKNOWN};
    found->total_gain = (struct gain){integer_of(now), integer_of(best)};
    if (now >= best * KNEE_RATIO)
        add_sentence(on->arena, &found->outlook,
                     "A graph leaves the kernels as they are and gains up to %s end to end.",
                     RATIO(now / best));
    add_sentence(on->arena, &found->outlook,
                 "Fusing saves the launches and much of the %s in the kernels, which is their own "
                 "start and end.",
                 TIME(brief.ns));
    confirm_by_trace(on, found, "After the fix it shows far fewer launch calls.");
    return true;
}

static void advise_warm_up(const struct subject *on, struct finding *found, const char *advice)
{
    set_fix(found, FIX_WARM_UP, advice);
    confirm_by_trace(on, found, "It shows the first launch apart from the rest.");
}

static bool find_timed_startup(const struct subject *on, struct finding *found)
{
    const struct startup_facts *startup = &on->run->startup;
    if (!startup->what)
        return false;
    double work = startup->kernel->mean_ns * startup->launches;
    if (!(startup->ns >= work * STARTUP_SHARE))
        return false;
    found->confidence = startup->range ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    found->kernel = startup->kernel->name;
    /* A range may only be a label, so it must not outrank what is wrong with the work itself. */
    found->stake_ns = integer_of(startup->range ? fmin(startup->ns, on->run->busy_ns * MAJOR_SHARE)
                                                : startup->ns);
    add_sentence(on->arena, &found->headline,
                 "The program's own timing of %s includes %s, which happens only once.",
                 startup->kernel->short_name, startup->what);
    add_sentence(on->arena, &found->evidence, "%s of start-up fell %s, along with %s launch%s.",
                 TIME(startup->ns),
                 startup->range
                     ? arena_printf(on->arena, "inside the NVTX range \"%s\"", startup->range)
                     : "between two cudaEventRecord calls",
                 COUNT(startup->launches), startup->launches == 1 ? "" : "es");
    add_figure(on->arena, found, "startup_ns", startup->ns);
    advise_warm_up(on, found, "Launch each kernel once before the timer starts.");
    add_sentence(on->arena, &found->outlook,
                 "The measured time falls by up to %s, to the kernel's own. Neither the kernel nor "
                 "the whole program gets faster.",
                 RATIO((startup->ns + work) / work));
    return true;
}

bool rule_startup(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    double jit_ns = run->startup.jit_ns;
    if (find_timed_startup(on, found))
        return true;
    /* A program whose timers can be seen has kept it out of them. */
    if (run->startup.has_timers || !(jit_ns >= CONTEXT_NS && jit_ns > run->busy_ns))
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    found->stake_ns = integer_of(jit_ns);
    found->headline = "The driver compiles the kernels when the program runs, and any timer around "
                      "the first launch includes that.";
    add_sentence(on->arena, &found->evidence, "JIT compilation took %s, and the GPU worked for %s.",
                 TIME(jit_ns), TIME(run->busy_ns));
    add_figure(on->arena, found, "startup_ns", jit_ns);
    advise_warm_up(on, found,
                   "Build for this GPU, with nvcc -arch=native, and launch each kernel "
                   "once before the timer starts.");
    add_sentence(on->arena, &found->outlook,
                 "Nothing for the kernels, and up to %s end to end on "
                 "each run that misses the driver's cache.",
                 TIME(jit_ns));
    return true;
}
