/* L1, shared memory, L2 or the constant cache is saturated while device memory is not. */
#include "diagnose/causes/shared/limits.h"

/* Keeping a few outputs in each thread's registers leaves about this share of the time. */
#define USUAL_REMAINING 0.33
/* Shared memory is the main user of L1 if it takes this share of the SMs' cycles. */
#define MAINLY_SHARED 0.4

#define LIBRARY_ADVICE                                                                        \
    "The library's kernel works at the speed of the cache. Only less work helps: a narrower " \
    "type, or one call in place of several on the same data."

static const struct fix reuse_in_registers = {
    .cuda = {"Load less for each result: let each thread compute several outputs from values that "
             "it keeps in registers, load 16 bytes at a time, and sum within a warp by shuffles. "
             "For a matrix product, call cuBLAS.",
             IN_KERNEL,
             "float sums[4] = {};\n"
             "for (int k = 0; k < n; k++) {\n"
             "    float value = x[k * width + i];  // loaded once, used four times\n"
             "    for (int row = 0; row < 4; row++)\n"
             "        sums[row] += value * x[row * n + k];\n"
             "}\n"
             "for (int row = 0; row < 4; row++)\n"
             "    y[row * width + i] = sums[row];"},
    .python = {"Load less for each result: let each thread compute several outputs. For a matrix "
               "product or a convolution, call the library's (a @ b)."},
    .library = {LIBRARY_ADVICE},
};

static const struct fix reuse_in_block = {
    .cuda = {"Go to L2 less often: keep running sums in registers and store them once, and load "
             "data that a block uses many times into shared memory.",
             IN_KERNEL,
             "float sum = 0;\n"
             "for (int k = 0; k < n; k++)\n"
             "    sum += x[k * width + i];  // not y[i] += ...\n"
             "y[i] = sum;"},
    .python = {"Go to L2 less often: keep running sums in local variables and store them once, and "
               "load data that a block uses many times into shared memory."},
    .library = {LIBRARY_ADVICE},
};

static const struct fix uniform_constants = {
    .cuda = {"Constant memory serves one address to a warp at a time. Keep a table that threads "
             "index differently in shared or global memory."},
    .library = {LIBRARY_ADVICE},
};

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    struct limit limit = limit_of(kernel);
    if (!(limit.share >= NEAR_LIMIT_SHARE) || limit.unit == UNIT_DRAM || limit.unit >= UNIT_ISSUE ||
        !is_judged(kernel))
        return false;
    double shared =
        counters->shared_wavefronts / (counters->cycles * real_of(kernel->device.sm_count));
    bool in_l1 = limit.unit == UNIT_L1 || limit.unit == UNIT_LOAD_STORE;
    const char *cache = !in_l1                    ? unit_name(limit.unit)
                        : shared >= MAINLY_SHARED ? "shared memory"
                        : shared >= 0             ? "the L1 cache"
                                                  : "the L1 cache or shared memory";
    add_sentence(on->arena, &found->headline, "%s is limited by %s, not by device memory.",
                 kernel->short_name, cache);
    found->clause = arena_printf(on->arena, "it is limited by %s, at %s of the peak", cache,
                                 SHARE(limit.share));
    weigh_limit(on, found, limit, true);
    if (isnan(counters->load_efficiency) && isnan(counters->load_sectors) &&
        !is_library_kernel(kernel)) {
        found->confidence = CONFIDENCE_MEDIUM;
        add_sentence(
            on->arena, &found->evidence,
            "Scattered accesses or bank conflicts may be the reason: they were not counted.");
    }
    add_figure(on->arena, found, "share_of_peak", limit.share);
    set_fix(on, found,
            in_l1                   ? &reuse_in_registers
            : limit.unit == UNIT_L2 ? &reuse_in_block
                                    : &uniform_constants);
    if (is_library_kernel(kernel)) {
        found->gain_remark = "The time is proportional to the data.";
        return true;
    }
    set_kernel_gain(on, found, GAIN_ESTIMATE,
                    fmax(USUAL_REMAINING, time_for_work(kernel, (struct work_left){.dram = 1})));
    found->gain_remark = "That is a typical gain. It grows with the uses of each loaded value.";
    return true;
}

const struct cause cause_cache_bound = {
    .name = "cache-bound",
    .clause = "it is limited by a cache or by shared memory",
    .kind = KIND_LIMIT,
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    COUNTERS(OF_PEAK("l1tex__throughput"), OF_PEAK("lts__throughput"),
             OF_PEAK("sm__inst_executed_pipe_lsu"), OF_PEAK("idc__request_cycles_active")),
    .check = CHECK_COUNTERS,
    .expect = "After the fix the kernel makes fewer load requests.",
    FIXES(&reuse_in_registers, &reuse_in_block, &uniform_constants),
};
