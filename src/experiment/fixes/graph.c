/* Launches short kernels as CUDA graphs. cupti/alter/graphs.h has the rule. */
#include "experiment/fix.h"
#include "gpu/kernel_family.h"
#include "model/fix_records.h"

/* The first two runs of launches come before the graph, so fewer would show no gain. */
#define FEWEST_LAUNCHES 200
/* After a wait, the GPU is idle while a batch is held back. With fewer, that hides its gain. */
#define LAUNCHES_FOR_A_WAIT (4 * LAUNCHES_IN_BATCH)

static const char code[] =
    "cudaStream_t stream; cudaStreamCreate(&stream);  // unless they have one other than 0\n"
    "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);  // once, before the loop\n"
    "/* the launches, each with <<<grid, block, shared, stream>>> */\n"
    "cudaGraph_t graph; cudaStreamEndCapture(stream, &graph);\n"
    "cudaGraphExec_t ready; cudaGraphInstantiateWithFlags(&ready, graph, 0);\n"
    "cudaGraphLaunch(ready, stream);  // each time, in their place";

static const char code_of_batches[] =
    "cudaStream_t stream; cudaStreamCreate(&stream);  // once, unless they have one but 0\n"
    "std::map<size_t, cudaGraphExec_t> ready;  // once too; needs <map> and CUDA 12\n"
    "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);  // from here, each batch\n"
    "/* its launches, each with <<<grid, block, shared, stream>>> */\n"
    "{ cudaGraph_t g; size_t n; cudaGraphExecUpdateResultInfo info;\n"
    "  cudaStreamEndCapture(stream, &g); cudaGraphGetNodes(g, nullptr, &n); auto &e = ready[n];\n"
    "  if (!e || cudaGraphExecUpdate(e, g, &info)) cudaGraphInstantiate(&e, g);\n"
    "  cudaGraphLaunch(e, stream); cudaGraphDestroy(g); }";

/* The host's time in Python or in a library would go with a graph too, but not from outside. */
static bool launches_itself(const struct run_facts *facts)
{
    double own = 0;
    FOR_EACH (row, facts->profile->activities)
        if (row->kind == ACTIVITY_KERNEL && !kernel_kind_of(row->name).library)
            own += facts_judged(facts, row)->calls;
    return !facts->is_python && own > facts->idle.launches / 2;
}

static double promise_ns(const struct evidence *evidence)
{
    const struct idle_facts *idle = &evidence->facts->idle;
    return idle->launches >= FEWEST_LAUNCHES && idle->waits < idle->launches / 2 &&
                   launches_itself(evidence->facts)
               ? idle->launch_ns
               : 0;
}

static const char *make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    const struct copy_logs *logs = evidence->logs;
    plan->alteration.logging.by_hooks = true;
    plan->change = "Launches were replayed as a graph.";
    plan->code = code;
    plan->language = "cuda";
    if (!launches_itself(evidence->facts))
        return "Python or a library makes most of the launches. A graph would save their time on "
               "the host too, which cannot be measured from outside.";
    if (!logs)
        return NULL;
    if (copy_logs_have(logs, ENTRY_HOST_MEMORY))
        return "Its kernels use managed or host memory that the CPU can read at any time, so no "
               "launch can be held back.";
    if (logs->totals.unhooked)
        return "Its launches reach the driver in a way that umprof cannot hold back.";
    if (logs->totals.undescribed)
        return "Holding a launch back needs the driver of CUDA 12.4 or later.";
    return evidence->is_timed_untraced
               ? NULL
               : "It has no loop of short launches in one process that can be timed without a "
                 "trace, and a trace would overstate the gain.";
}

static const char *advice_on_batches(struct arena *arena)
{
    return arena_printf(arena,
                        "Send these launches in batches of up to %d, as below. Each batch is "
                        "captured anew, so their arguments may change. End a batch before any "
                        "other call that uses the GPU, such as a copy, a wait or a library's.",
                        LAUNCHES_IN_BATCH);
}

static const char *advice_on_replays(struct arena *arena, double launches, int64_t graphs)
{
    return arena_printf(
        arena,
        "These launches repeat with the same arguments. Capture about %s of them in a graph, and "
        "replay that: whole rounds, after which any swapped pointers are back.%s Launch as before "
        "the rounds that remain, or that a copy or a wait interrupts. The host's other code must "
        "still run for each round.",
        COUNT(round(launches)),
        graphs > 1 ? " Any other sequence that repeats needs a graph of its own." : "");
}

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    (void)before;
    struct arena *arena = evidence->arena;
    int64_t replayed = fix_recorded(after, RECORD_LAUNCH_REPLAYED).calls,
            kept = fix_recorded(after, RECORD_LAUNCH_KEPT).calls,
            graphs = fix_recorded(after, RECORD_GRAPH_MADE).calls,
            replays = fix_recorded(after, RECORD_GRAPH_LAUNCHED).calls;
    if (fix_recorded(after, RECORD_HELD_LAUNCH_FAILED).calls)
        return "The driver refused a launch that had been held back.";
    if (!replays || replayed < kept)
        return kept ? "Most launches do not repeat in a row on one stream: their arguments change, "
                      "or other calls come between them."
                    : FIX_IGNORED;
    plan->sites = fix_recorded_sites(after, RECORD_LAUNCH_REPLAYED, arena);
    plan->change =
        arena_printf(arena, "%s of the program's %s launches were replayed in %s graph%s.",
                     format_count(replayed).text, format_count(replayed + kept).text,
                     format_count(graphs).text, PLURAL(graphs));
    add_sentence(arena, &plan->change, "The host still made each call, so yours may gain more.");
    plan->advice = plan->alteration.updates_graphs
                       ? advice_on_batches(arena)
                       : advice_on_replays(arena, (double)replayed / (double)replays, graphs);
    add_sentence(arena, &plan->advice, "One kernel that does the work of several may gain more.");
    return NULL;
}

static bool update_graphs(const struct evidence *evidence, struct fix_plan *plan)
{
    const struct idle_facts *idle = &evidence->facts->idle;
    if (plan->alteration.updates_graphs || idle->launches < LAUNCHES_FOR_A_WAIT * idle->waits)
        return false;
    plan->alteration.updates_graphs = true;
    plan->code = code_of_batches;
    return true;
}

const struct outside_fix fix_graph = {make_plan, took_effect, promise_ns,
                                      .other_way = update_graphs, .needs_promise = true};
