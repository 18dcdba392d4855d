/* An arithmetic pipe or instruction issue is saturated. */
#include "diagnose/causes/shared/family.h"
#include "diagnose/causes/shared/lanes.h"
#include "diagnose/causes/shared/limits.h"
#include "diagnose/causes/shared/tree_sum.h"
#include "diagnose/source_names.h"

/* Major compute capabilities: the first with tensor cores, and the first with TF32. */
#define VOLTA 7
#define AMPERE 8
/* Tensor cores that are busy for less of the time are unused. */
#define IDLE_TENSOR_SHARE 0.01

/* An exact division or root has one instruction of the special functions' pipe among eight or more,
 * and that pipe has an eighth of the issue rate. So its load over that of issue is about the share
 * of the instructions that they take. They are the limit from this share. */
#define MANY_SPECIALS 0.25
/* With fast math, each call of sinf or the like is one such instruction among very few. */
#define FAST_SPECIALS 0.5
#define LONG_FUNCTIONS_SHARE 0.5
/* Expensive instructions are named if their lines have this share of the samples. */
#define COSTLY_SHARE 0.15

#define MATH_FUNCTIONS "exp*(|pow*(|log*(|sin*(|cos*(|tan*(|erf*(|[*][*]"
/* On floats, each takes dozens of ordinary instructions, and only a few with fast math. */
#define LONG_FUNCTIONS \
    "sin|sinf|cos|cosf|tan|tanf|sincos|sincosf|pow|powf|log|logf|log2|log2f|log10|log10f"
#define EXACT_MATH (COST(COST_DIVISIONS) | COST(COST_ROOTS))

static const struct fix less_arithmetic = {
    .cuda = {"Only less arithmetic helps: a smaller problem or a narrower type."},
};

static const struct fix fast_math = {
    .cuda = {"Compile {kernel} with --use_fast_math, if a few bits of error are acceptable. Or "
             "make fewer exact divisions and roots {where}: multiply by a reciprocal, or use "
             "__fdividef and rsqrtf.",
             IN_KERNEL},
    .python = {"Compile {kernel} with fast math (Numba: fastmath=True), if a few bits of error are "
               "acceptable. Or make fewer divisions and roots {where}.",
               IN_KERNEL},
};

static const struct fix fewer_double_divisions = {
    .cuda = {"Make fewer divisions and roots of doubles {where}: multiply by a reciprocal, or use "
             "rsqrt. Floats are faster still, if their precision is enough.",
             IN_KERNEL},
};

static const struct fix fast_functions = {
    .cuda = {"Compile {kernel} with --use_fast_math, if you do not yet and a few bits of error are "
             "acceptable. It replaces exact divisions, roots and functions such as expf. Then sinf "
             "of a large angle, and powf of a negative number, go wrong.",
             IN_KERNEL},
    .python = {"Compile {kernel} with fast math (Numba: fastmath=True), if a few bits of error are "
               "acceptable.",
               IN_KERNEL},
};

static const struct fix no_integer_division = {
    .cuda = {"Avoid the integer / and % {where}: make the divisor a compile-time constant, or "
             "step the indices instead of dividing.",
             IN_KERNEL},
};

static const struct fix fewer_instructions = {
    .cuda = {"Only fewer instructions help {kernel}: look on its hottest lines for work that "
             "repeats in a loop, or that several threads repeat.",
             IN_KERNEL},
};

static const struct fix use_tensor_cores = {
    .cuda = {"Let the library use the tensor cores, if 10 bits of mantissa are enough: call "
             "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH) on Ampere or later, or "
             "cublasGemmEx with 16-bit inputs."},
    .python = {"Use the tensor cores, with 16-bit arrays or the framework's setting for TF32, and "
               "check that the results are still good enough."},
};

static bool multiplies_without_tensor_cores(const struct kernel_facts *kernel)
{
    return kernel->kind.tensor_cores == TENSOR_UNUSED && kernel->kind.precision != PRECISION_FP64;
}

/* A product with few rows is limited by memory, which only counters show. */
static bool multiplies_on_tensor_cores(const struct kernel_facts *kernel)
{
    struct limit limit = limit_of(kernel);
    return kernel->kind.tensor_cores == TENSOR_USED && kernel->kind.precision != PRECISION_FP64 &&
           !(limit.unit == UNIT_DRAM && limit.share >= NEAR_LIMIT_SHARE);
}

static void find_unused_tensor_cores(const struct family *family, struct finding *found)
{
    const struct subject *on = &family->longest;
    const struct device *device = &on->kernel->device;
    bool has_them = !(real_of(device->cc_major) < VOLTA);
    add_sentence(on->arena, &found->headline, "FP32 %s%s %s.", family_words(family),
                 has_them ? " without tensor cores" : "", family_share(family));
    found->clause = "it multiplies matrices without tensor cores";
    found->experiment = device->cc_major >= AMPERE ? "tf32" : NULL;
    set_fix(on, found, has_them ? &use_tensor_cores : &less_arithmetic);
    weigh_family(family, found, has_them);
    found->worth = has_them ? WORTH_CHANGING : WORTH_UNKNOWN;
    if (busiest_pipe(on->kernel).share >= SATURATED_SHARE)
        found->confidence = CONFIDENCE_HIGH;
}

static void find_busy_tensor_cores(const struct family *family, struct finding *found)
{
    const struct subject *on = &family->longest;
    add_sentence(on->arena, &found->headline, "The tensor cores are already in use: %s on them %s.",
                 family_words(family), family_share(family));
    found->clause = "it multiplies matrices on the tensor cores";
    set_fix(on, found, &less_arithmetic);
    found->experiment = NULL;
    weigh_family(family, found, false);
    if (is_near_peak(on->kernel->counters.busy[UNIT_TENSOR]))
        found->worth = WORTH_NOTHING;
}

static bool test_run(const struct subject *on, struct finding *found)
{
    struct family plain = family_of(on, multiplies_without_tensor_cores);
    struct family tensor = family_of(on, multiplies_on_tensor_cores);
    if (plain.longest.kernel)
        find_unused_tensor_cores(&plain, found);
    else if (tensor.longest.kernel)
        find_busy_tensor_cores(&tensor, found);
    return found->headline != NULL;
}

/* Whether the kernel has lines with these costs, and they are hot or were not sampled. */
static bool is_costly(const struct subject *on, unsigned costs)
{
    return kernel_cost(on->run->profile, on->kernel->name, costs) > 0 &&
           !(kernel_cost_share(on->run->profile, on->kernel->name, costs) < COSTLY_SHARE);
}

/* Where no division or root is exact, fast math has only these left to replace. */
static bool may_call_math(const struct subject *on)
{
    struct sites hot = sites_in_kernel(on->run->profile, on->arena, on->kernel->name);
    FOR_EACH (line, hot)
        if (!line_lacks(line->site, MATH_FUNCTIONS))
            return true;
    return !hot.count;
}

/* Of the kernel's time, on the hot lines that call them on floats. */
static double share_of_long_functions(const struct subject *on)
{
    struct sites hot = sites_in_kernel(on->run->profile, on->arena, on->kernel->name);
    double share = 0;
    FOR_EACH (line, hot)
        if (line->site->fp64 == 0 && line_calls(line->site, LONG_FUNCTIONS))
            share += line->share;
    return share;
}

/* No trial can replace these, so one of fast-math that gains nothing does not refute the advice. */
static bool find_long_functions(const struct subject *on, struct finding *found, bool at_limit)
{
    const struct kernel_facts *kernel = on->kernel;
    const double *busy = kernel->counters.busy;
    if (!at_limit || is_library_kernel(kernel) ||
        !(busy[UNIT_SPECIAL] < busy[UNIT_ISSUE] * FAST_SPECIALS))
        return false;
    double share = share_of_long_functions(on);
    if (share < LONG_FUNCTIONS_SHARE)
        return false;
    found->brief = "math functions";
    add_sentence(
        on->arena, &found->headline,
        "%s spends much of its time in exact math functions, which --use_fast_math replaces.",
        kernel->short_name);
    add_sentence(on->arena, &found->evidence, "The lines that call them have %s of its time.",
                 SHARE(share));
    set_fix(on, found, &fast_functions);
    found->experiment = NULL;
    found->worth = WORTH_CHANGING;
    found->stake_ns = integer_of(kernel->total_ns * kernel->in_span * UNKNOWN_SAVING);
    return true;
}

/* Finds the instructions that a fix can remove. They hold a kernel up by their long chains too,
 * before any pipe is full. */
static bool find_costly_instructions(const struct subject *on, struct finding *found, bool at_limit)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double special = share_of(counters->busy[UNIT_SPECIAL], counters->busy[UNIT_ISSUE]);
    bool counted = known(kernel_cost(on->run->profile, kernel->name, EXACT_MATH));
    bool waits_for_data = counters->stalls[STALL_MEMORY] > 1 - counters->stalls[STALL_MEMORY] ||
                          busiest_unit(kernel).unit < UNIT_ISSUE;
    if (is_library_kernel(kernel) || special < MANY_SPECIALS / 2 ||
        (!at_limit && (waits_for_data || !(special >= MANY_SPECIALS))))
        return false;
    if (is_costly(on, EXACT_MATH)) {
        found->costs = EXACT_MATH;
        found->brief = "divisions and roots";
    } else if (is_costly(on, COST(COST_INTEGER_DIVISIONS))) {
        found->costs = COST(COST_INTEGER_DIVISIONS);
        found->brief = "integer divisions";
    } else if (special >= MANY_SPECIALS && (!counted || (at_limit && may_call_math(on)))) {
        found->brief = "special functions";
    } else {
        return false;
    }
    add_sentence(on->arena, &found->headline, "%s spends much of its time in %s.",
                 kernel->short_name,
                 found->costs ? found->brief
                 : counted    ? "special functions"
                              : "divisions, roots or special functions");
    double share =
        found->costs ? kernel_cost_share(on->run->profile, kernel->name, found->costs) : NAN;
    if (share > 0)
        add_sentence(on->arena, &found->evidence, "The lines with them have %s of its time.",
                     SHARE(share));
    if (special > 0)
        add_sentence(on->arena, &found->evidence,
                     "The pipe for special functions, which each of them needs, is at %s, and "
                     "instruction issue at %s.",
                     SHARE(counters->busy[UNIT_SPECIAL]), SHARE(counters->busy[UNIT_ISSUE]));
    set_fix(on, found,
            found->costs == EXACT_MATH ? &fast_math
            : found->costs             ? &no_integer_division
                                       : &fast_functions);
    /* Fast math leaves doubles as they are. */
    bool of_doubles = found->costs == EXACT_MATH && found->sites.count &&
                      found->sites.items->site->fp64 > 0 &&
                      found->sites.items->site->conversions <= 0;
    if (of_doubles)
        set_fix(on, found, &fewer_double_divisions);
    /* A kernel whose special functions alone fill their pipe already uses the fast ones. */
    bool is_fast = !found->costs && special > 1;
    if (is_fast)
        set_fix(on, found, &fewer_instructions);
    found->experiment = is_fast || of_doubles                ? NULL
                        : found->fix == &no_integer_division ? "mask,specialize"
                                                             : "fast-math";
    found->worth = is_fast ? WORTH_UNKNOWN : WORTH_CHANGING;
    found->stake_ns = integer_of(is_fast ? 0 : kernel->total_ns * kernel->in_span * UNKNOWN_SAVING);
    return true;
}

static void find_full_pipe(const struct subject *on, struct finding *found, struct limit limit)
{
    const struct kernel_facts *kernel = on->kernel;
    const double *busy = kernel->counters.busy;
    double useful = fmax(busy[UNIT_TENSOR], fmax(busy[UNIT_FP32], busy[UNIT_FP16]));
    add_sentence(on->arena, &found->headline, "%s is %s by arithmetic: %s is at %s of its peak.",
                 kernel->short_name, is_near_peak(limit.share) ? "limited" : "held up",
                 limit.unit == UNIT_TENSOR ? "the tensor pipe" : unit_name(limit.unit),
                 SHARE(limit.share));
    if (busy[UNIT_TENSOR] < IDLE_TENSOR_SHARE && useful >= LATENCY_HIDDEN_ISSUE &&
        limit.unit != UNIT_MULTIPLY && !(busy[UNIT_L1] < NOTABLE_SHARE) &&
        !(busy[UNIT_SPECIAL] >= NOTABLE_SHARE))
        add_sentence(
            on->arena, &found->evidence,
            "The tensor cores are unused. If it multiplies matrices, a library can use them.");
    bool is_tuned = useful >= NEAR_LIMIT_SHARE && limit.unit != UNIT_MULTIPLY;
    bool waits = main_stall(kernel) == STALL_BARRIER && !is_near_peak(limit.share);
    set_fix(on, found,
            is_tuned || is_library_kernel(kernel) ? &less_arithmetic
            : waits                               ? &fewer_barriers
                                                  : &fewer_instructions);
    found->worth = is_tuned && is_near_peak(limit.share) ? WORTH_NOTHING : WORTH_UNKNOWN;
    found->experiment = NULL;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    struct limit limit = limit_of(on->kernel);
    bool at_limit = limit.share >= NEAR_LIMIT_SHARE && limit.unit >= UNIT_ISSUE;
    if (!is_judged(on->kernel) ||
        (at_limit && (is_in_major_family(on, multiplies_without_tensor_cores) ||
                      is_in_major_family(on, multiplies_on_tensor_cores))))
        return false;
    if (!find_long_functions(on, found, at_limit) &&
        !find_costly_instructions(on, found, at_limit)) {
        /* Divergence fills the pipes, but leaves costly instructions as a problem of their own. */
        if (!at_limit || is_divergent(on->kernel))
            return false;
        find_full_pipe(on, found, limit);
    }
    weigh_limit(on, found, limit, true);
    advise_on_tree_sum(on, found);
    add_figure(on->arena, found, "share_of_peak", limit.share);
    return true;
}

const struct cause cause_compute_bound = {
    .name = "compute-bound",
    .clause = "it is limited by arithmetic",
    .kind = KIND_LIMIT,
    EXPLAINS(&cause_latency_bound),
    .scope = SCOPE_KERNEL,
    .test_run = test_run,
    .test_kernel = test_kernel,
    COUNTERS(OF_PEAK("smsp__issue_active"), OF_PEAK("sm__pipe_fma_cycles_active"),
             OF_PEAK("sm__pipe_alu_cycles_active"), OF_PEAK("sm__inst_executed_pipe_xu"),
             "half_precision_fu_utilization", "tensor_precision_fu_utilization",
             "integer_multiply_fu_utilization"),
    .is_in_instructions = true,
    .experiment = "fast-math,tf32,mask,coarsen,specialize",
    FIXES(&fast_functions, &fast_math, &fewer_double_divisions, &no_integer_division,
          &fewer_instructions, &fewer_barriers, &block_reduce, &less_arithmetic, &use_tensor_cores),
};
