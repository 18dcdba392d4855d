/* No unit is near its peak: too few bytes or instructions are in flight. */
#include "diagnose/causes/shared/family.h"
#include "diagnose/causes/shared/shape.h"
#include "diagnose/causes/shared/tree_sum.h"

/* It is certain where no unit is above this share of its peak, and one reason has this share of the
 * warps' time. */
#define CLEARLY_IDLE 0.40
#define CLEAR_STALL 0.60
/* A full GPU whose units are all below this share waits for something that they do not show. */
#define ALL_IDLE 0.10
/* What a thread of such a block may move: two floats in, and one out. */
#define USUAL_THREAD_BYTES 12.0

#define STALLED(reason) "smsp__warp_issue_stalled_" reason "_per_warp_active.pct"

static const struct fix more_loads = {
    .cuda =
        {"Keep more bytes in flight {where}: give each thread several elements, and start their "
         "loads before using any. Load 16 bytes at a time, where addresses are aligned to that.",
         IN_KERNEL},
};

static const struct fix wider_loads = {
    .cuda =
        {"Wait for memory less often {where}: load 16 bytes at a time where addresses are aligned "
         "to that, and keep what is used again in registers or shared memory.",
         IN_KERNEL},
};

static const struct fix more_walks = {
    .cuda = {"Let each thread of {kernel} follow several chains at once, run more threads, or "
             "store the elements in the order in which they are visited.",
             IN_KERNEL},
};

static const struct fix more_chains = {
    .cuda = {"Give each thread of {kernel} several independent chains of work, by unrolling its "
             "hottest loop, or run more warps on each SM.",
             IN_KERNEL},
};

static const struct fix find_reason = {
    .cuda = {"Find out what the warps of {kernel} wait for before you change it: memory, barriers, "
             "atomics or earlier instructions. The command below tells them apart.",
             IN_KERNEL},
};

static const struct fix *fix_for(const struct kernel_facts *kernel, enum stall stall)
{
    if (follows_pointers(kernel))
        return &more_walks;
    if (stall == STALL_COUNT && !waits_for_blocks(kernel))
        return &find_reason;
    if (stall == STALL_BARRIER || stall == STALL_FENCE)
        return &fewer_barriers;
    return stall == STALL_MEMORY || stall == STALL_DRAIN || stall == STALL_COUNT ? &more_loads
                                                                                 : &more_chains;
}

static bool may_saturate_memory(const struct subject *on)
{
    const struct kernel_facts *kernel = on->kernel;
    double bytes = fmin(kernel->blocks * kernel->threads * USUAL_THREAD_BYTES,
                        sum_known(on->run->device_bytes, on->run->managed_bytes));
    return rate_of(bytes, kernel->mean_ns) >= kernel->device.peak_bandwidth * NEAR_LIMIT_SHARE;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double top = busiest_unit(kernel).share;
    bool measured = shows_all_units(kernel), tiny_blocks = waits_for_blocks(kernel);
    enum stall stall = tiny_blocks ? STALL_COUNT : main_stall(kernel);
    /* Traffic to the host has a limit that is not among the units. */
    bool uses_host = sum_known(counters->host_read_rate, counters->host_write_rate) >=
                     link_rate(&kernel->device) * BUSY_SHARE;
    if (kernel->mean_ns < SHORT_KERNEL_NS)
        top = without_floor(kernel, top);
    if (top >= NEAR_LIMIT_SHARE || !(measured || tiny_blocks) || uses_host ||
        waits_for_rereads(kernel) || !shape_matters(kernel) ||
        kernel->kind.tensor_cores != TENSOR_UNKNOWN || is_in_major_family(on, passes_over_memory))
        return false;
    if (top < ALL_IDLE && stall == STALL_COUNT && !tiny_blocks)
        return false;
    bool clear = !follows_pointers(kernel) &&
                 (tiny_blocks || (stall != STALL_COUNT && counters->stalls[stall] >= CLEAR_STALL));
    found->confidence = measured && counters->busy[UNIT_L1] >= 0 && top <= CLEARLY_IDLE && clear &&
                                !is_library_kernel(kernel)
                            ? CONFIDENCE_HIGH
                            : CONFIDENCE_MEDIUM;
    if (!measured && may_saturate_memory(on))
        found->confidence = CONFIDENCE_LOW;
    add_sentence(on->arena, &found->headline,
                 "%s %s too little work in flight to reach any limit of the GPU.",
                 kernel->short_name, found->confidence == CONFIDENCE_LOW ? "may have" : "has");
    if (tiny_blocks)
        add_sentence(
            on->arena, &found->evidence,
            "Its %s blocks end as fast as the GPU can start them, so each does too little.",
            COUNT(kernel->blocks));
    if (follows_pointers(kernel))
        add_sentence(on->arena, &found->evidence,
                     "Its loads are scattered and come one at a time, as when each address depends "
                     "on the last load.");
    if (counters->occupancy >= 0)
        add_sentence(on->arena, &found->evidence, "Achieved occupancy is %s.",
                     SHARE(counters->occupancy));
    add_shape_figures(on, found);
    found->costs = stall == STALL_BARRIER ? COST(COST_BARRIERS) : 0;
    set_fix(on, found, fix_for(kernel, stall));
    found->experiment = found->fix == &more_loads ? "coarsen" : NULL;
    double remaining = measured && top >= ALL_IDLE ? top / REACHABLE_MEMORY_SHARE : NAN;
    /* A short kernel spends much of its time filling and emptying the GPU, whatever its code. */
    bool is_short = kernel->mean_ns < SHORT_KERNEL_NS && !tiny_blocks;
    if (is_short && found->confidence == CONFIDENCE_HIGH)
        found->confidence = CONFIDENCE_MEDIUM;
    weigh_problem(on, found, is_short ? sqrt(remaining) : remaining);
    advise_on_tree_sum(on, found);
    return true;
}

const struct cause cause_latency_bound = {
    .name = "latency-bound",
    .clause = "it has too little work in flight",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    COUNTERS("stall_memory_dependency", STALLED("barrier"), STALLED("branch_resolving"),
             STALLED("drain"), STALLED("lg_throttle"), STALLED("math_pipe_throttle"),
             STALLED("membar"), STALLED("mio_throttle"), STALLED("no_instruction"),
             STALLED("not_selected"), STALLED("short_scoreboard"), STALLED("sleeping"),
             STALLED("tex_throttle"), STALLED("wait")),
    .experiment = "registers,local-sum,pack,coarsen,specialize",
    .otherwise = &wider_loads,
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    FIXES(&more_loads, &wider_loads, &more_walks, &more_chains, &fewer_barriers, &find_reason),
};
