/* Registers, shared memory or small blocks keep few warps on each SM. */
#include "diagnose/causes/shared/shape.h"

/* Up to this occupancy it is the cause too, if the warps mainly wait for memory. */
#define MODEST_OCCUPANCY 0.38
/* Blocks that end as fast as they start are too small if they have fewer threads. */
#define SMALL_BLOCK 128

static const struct fix less_shared = {
    .cuda = {"Use less shared memory in each block of {kernel}, or share it among more threads."},
};

static const struct fix whole_warps = {
    .cuda = {"Launch {kernel} with blocks of 128 or 256 threads, and fewer blocks in "
             "proportion." KEEP_THE_WORK},
};

static const struct fix launch_bounds = {
    .cuda = {"Cap the registers of {kernel} with __launch_bounds__, and check with `nvcc -Xptxas "
             "-v` that they do not spill.",
             IN_KERNEL},
};

static const struct fix keep_fewer_values = {
    .cuda = {"{kernel} already uses local memory, so a cap on its registers would spill more. "
             "Keep fewer values in each thread: split the kernel, or unroll less."},
};

static const struct fix split_kernel = {
    .cuda =
        {"Do not cap the registers of {kernel}. Keep fewer values in each thread instead: split "
         "the kernel, or unroll less."},
};

static const struct fix block_by_occupancy = {
    .cuda = {"Launch {kernel} with more or larger blocks, or cut the registers and shared memory "
             "of each." KEEP_THE_WORK},
};

static void explain_occupancy(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct activity *row = &kernel->row;
    double resident = real_of(kernel->occupancy.blocks_per_sm);
    const char *limit = "an SM holds no more blocks, however small";
    set_fix(on, found, &whole_warps);
    if (kernel->occupancy.limit == LIMIT_REGISTERS) {
        limit = arena_printf(on->arena, "each thread takes %s registers",
                             COUNT(real_of(row->registers)));
        bool spills = kernel->counters.spills > 0 ||
                      (row->local_bytes > 0 && row->registers == MOST_REGISTERS);
        set_fix(on, found, spills ? &keep_fewer_values : &launch_bounds);
    } else if (kernel->occupancy.limit == LIMIT_SHARED) {
        limit = arena_printf(on->arena, "each block takes %s of shared memory",
                             BYTES(real_of(add_known(row->static_shared, row->dynamic_shared))));
        set_fix(on, found, &less_shared);
    }
    add_sentence(on->arena, &found->evidence,
                 "An SM holds %s block%s of %s threads, %s of the warps that it could, because %s.",
                 COUNT(resident), PLURAL(resident), COUNT(kernel->threads),
                 SHARE(kernel->occupancy.theoretical), limit);
}

static bool find_small_blocks(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!(kernel->threads < SMALL_BLOCK) || !waits_for_blocks(kernel))
        return false;
    found->confidence = shows_all_units(kernel) ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "The blocks of %s are too small to keep the SMs full of warps.",
                 kernel->short_name);
    add_sentence(on->arena, &found->evidence,
                 "Its %s blocks of %s threads end as fast as the GPU can start them.",
                 COUNT(kernel->blocks), COUNT(kernel->threads));
    add_shape_figures(on, found);
    set_fix(on, found, &whole_warps);
    weigh_problem(on, found,
                  fmax(kernel->threads / ENOUGH_THREADS, time_for_work(kernel, ALL_WORK)));
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double theoretical = kernel->occupancy.theoretical, pipe = busiest_pipe(kernel).share;
    double occupancy = or_else(theoretical, counters->occupancy);
    if (!shape_matters(kernel) || is_library_kernel(kernel))
        return false;
    found->experiment = kernel->occupancy.limit == LIMIT_REGISTERS ? "launch,registers" : "launch";
    if (find_small_blocks(on, found))
        return true;
    bool modest = theoretical <= MODEST_OCCUPANCY && main_stall(kernel) == STALL_MEMORY;
    /* Room for more blocks is of no use to a grid that fits on the GPU already. */
    if (!(occupancy > 0 && (occupancy <= LOW_OCCUPANCY || modest)) || kernel->occupancy.waves < 1 ||
        hides_latency(kernel))
        return false;
    bool idle_measured = counters->dram_share >= 0 && pipe >= 0;
    found->confidence = idle_measured && theoretical <= LOW_OCCUPANCY && pipe < LATENCY_HIDDEN_ISSUE
                            ? CONFIDENCE_HIGH
                        : idle_measured || occupancy <= LOW_OCCUPANCY / 2 ? CONFIDENCE_MEDIUM
                                                                          : CONFIDENCE_LOW;
    add_sentence(on->arena, &found->headline, "%s %s too few warps on each SM to hide latency.",
                 kernel->short_name, found->confidence == CONFIDENCE_LOW ? "may keep" : "keeps");
    if (theoretical > 0)
        explain_occupancy(on, found);
    else
        set_fix(on, found, &block_by_occupancy);
    if (counters->occupancy >= 0)
        add_sentence(on->arena, &found->evidence, "Achieved occupancy is %s.",
                     SHARE(counters->occupancy));
    if (!idle_measured)
        add_sentence(on->arena, &found->evidence,
                     "A kernel with many independent loads in each thread does well even so.");
    add_shape_figures(on, found);
    weigh_problem(
        on, found,
        theoretical > 0 || idle_measured ? fmax(occupancy, time_for_work(kernel, ALL_WORK)) : NAN);
    return true;
}

static bool explains_gain(const struct kernel_facts *kernel)
{
    const struct point *own = kernel->others.own, *best = kernel->others.best;
    double threads = real_of(point_threads(best));
    return !kernel->others.after_cliff && !(kernel->counters.busy[UNIT_ISSUE] >= SATURATED_SHARE) &&
           (real_of(best->blocks_per_sm) * threads >
                real_of(own->blocks_per_sm) * kernel->threads ||
            (kernel->threads < SMALL_BLOCK && threads > kernel->threads));
}

static bool may_have(const struct kernel_facts *kernel, const struct activity *changed)
{
    return is_short_of_registers(kernel) && changed->registers <= kernel->row.registers;
}

const struct cause cause_low_occupancy = {
    .name = "low-occupancy",
    .clause = "too few of its warps fit on an SM",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .explains_gain = explains_gain,
    EXPLAINS(&cause_latency_bound),
    COUNTERS("achieved_occupancy", "dram__throughput.avg.pct_of_peak_sustained_elapsed",
             "smsp__issue_active.avg.pct_of_peak_sustained_elapsed"),
    .experiment = "launch,registers,pack",
    .otherwise = &split_kernel,
    .may_have = may_have,
    .fixed_by = VARY_LAUNCH,
    FIXES(&block_by_occupancy, &less_shared, &whole_warps, &launch_bounds, &keep_fewer_values,
          &split_kernel),
};
