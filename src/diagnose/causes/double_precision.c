/* Arithmetic in double precision is the limit. */
#include <string.h>

#include "base/text.h"
#include "diagnose/causes/shared/family.h"
#include "diagnose/causes/shared/limits.h"
#include "diagnose/source_names.h"

/* FP64 is the limit if its pipe is this busy, relative to the busiest arithmetic unit. The rest of
 * the issue slots go to the other half of each constant, and to conversions. */
#define FP64_OVER_BUSIEST 0.5
/* The pipe has a long latency, so it can be the limit at this share already. */
#define BUSY_FP64 0.45
/* With this much FP64 work, a busy pipe for conversions converts between float and double. */
#define SOME_FP64 0.05
#define BUSY_CONVERSIONS 0.5
/* Only the FP64 pipe of a GPU with few such units is this many times as busy as issue. */
#define SLOW_PIPE_RATIO 12.0
/* The issue rate that a kernel reaches in floats. */
#define USUAL_ISSUE_SHARE 0.6

static const struct fix use_floats = {
    .cuda = {"Use float {where}, if 7 digits are enough: the results will change, and nothing here "
             "shows by how much. Change the variables, constants and functions that feed that "
             "arithmetic too, or conversions take the gain.",
             IN_KERNEL},
    .python = {"Use float32 {where}, if its precision is enough. Arrays are float64 by default."},
    .library = {"Call the library with float if its precision is enough, such as cublasSgemm in "
                "place of cublasDgemm."},
    .python_library = {"Use float32 if its precision is enough. Arrays are float64 by default."},
};

static const struct fix float_constants = {
    .cuda = {"Avoid doubles {where}: write constants as 2.0f, not 2.0, and call the "
             "functions for float. One double makes the whole expression double.",
             IN_KERNEL},
    .python = {"Avoid doubles {where}: a plain constant is a float64, and makes "
               "the whole expression one."},
};

/* Doubles in a kernel that takes none come from its own constants and variables. */
static bool takes_doubles(const struct kernel_facts *kernel)
{
    const char *types = strpbrk(kernel->name, "<(");
    return types && strstr(types, "double");
}

/* The data centre's GPUs run FP64 at half the rate of FP32, and the others at 1/32 or 1/64. */
static bool has_slow_fp64(const struct device *device)
{
    const int64_t maxwell = 5, newest_fast = 10;
    return known(device->cc_major) &&
           (device->cc_minor != 0 || device->cc_major == maxwell || device->cc_major > newest_fast);
}

static bool multiplies_doubles(const struct kernel_facts *kernel)
{
    return kernel->kind.precision == PRECISION_FP64 &&
           (kernel->kind.family == FAMILY_MATRIX_PRODUCT ||
            kernel->kind.family == FAMILY_CONVOLUTION);
}

static bool test_run(const struct subject *on, struct finding *found)
{
    struct family family = family_of(on, multiplies_doubles);
    if (!family.longest.kernel)
        return false;
    add_sentence(on->arena, &found->headline, "FP64 %s %s.", family_words(&family),
                 family_share(&family));
    set_fix(&family.longest, found, &use_floats);
    found->experiment = NULL;
    weigh_family(&family, found, true);
    return true;
}

/* Says why FP64 is the limit; 0 if it is not. */
static enum confidence find_evidence(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const double *busy = kernel->counters.busy;
    struct limit top = busiest_pipe(kernel);
    if (!(top.share >= NEAR_LIMIT_SHARE || busy[UNIT_FP64] >= BUSY_FP64) ||
        limit_of(kernel).unit < UNIT_ISSUE)
        return 0;
    if (busy[UNIT_FP64] >= top.share * FP64_OVER_BUSIEST) {
        add_sentence(on->arena, &found->evidence, "The FP64 pipe is busy for %s of the time.",
                     SHARE(busy[UNIT_FP64]));
        return busy[UNIT_FP64] >= NEAR_LIMIT_SHARE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    }
    if (busy[UNIT_FP64] >= SOME_FP64 && busy[UNIT_SPECIAL] >= BUSY_CONVERSIONS) {
        add_sentence(on->arena, &found->evidence,
                     "The FP64 pipe is busy for %s of the time, and the pipe that converts between "
                     "float and double for %s.",
                     SHARE(busy[UNIT_FP64]), SHARE(busy[UNIT_SPECIAL]));
        return CONFIDENCE_MEDIUM;
    }
    if (!isnan(busy[UNIT_FP64]) || top.unit < UNIT_PIPES || !has_slow_fp64(&kernel->device) ||
        !(top.share >= busy[UNIT_ISSUE] * SLOW_PIPE_RATIO) || is_library_kernel(kernel))
        return 0;
    add_sentence(
        on->arena, &found->evidence,
        "A pipe is nearly full while only %s of the issue slots are used. On this GPU only "
        "FP64 is so slow.",
        SHARE(busy[UNIT_ISSUE]));
    return CONFIDENCE_MEDIUM;
}

/* Only where FP64 is far slower do counters show what remains: the same instructions, in floats. */
static double time_in_floats(const struct kernel_facts *kernel)
{
    double issuing = kernel->counters.busy[UNIT_ISSUE] / USUAL_ISSUE_SHARE;
    return has_slow_fp64(&kernel->device) && issuing > 0
               ? fmax(issuing, time_for_work(kernel, (struct work_left){.dram = 1, .l2 = 1}))
               : NAN;
}

/* Without counters, the types of its parameters are a hint on a GPU with few FP64 units. */
static bool suspect_by_types(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!takes_doubles(kernel) || !has_slow_fp64(&kernel->device) ||
        busiest_unit(kernel).share >= 0 || is_library_kernel(kernel))
        return false;
    add_sentence(on->arena, &found->headline,
                 "%s may be limited by arithmetic in double precision.", kernel->short_name);
    found->evidence = "It takes doubles, and this GPU computes with them 32 or 64 times as slowly "
                      "as with floats.";
    set_fix(on, found, &use_floats);
    weigh_problem(on, found, NAN);
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    if (!is_judged(on->kernel))
        return false;
    if (suspect_by_types(on, found))
        return true;
    found->confidence = find_evidence(on, found);
    if (!found->confidence || is_in_major_family(on, multiplies_doubles))
        return false;
    add_sentence(on->arena, &found->headline, "%s is limited by arithmetic in double precision.",
                 on->kernel->short_name);
    add_figure(on->arena, found, "fp64_share", on->kernel->counters.busy[UNIT_FP64]);
    bool converts =
        on->kernel->counters.busy[UNIT_SPECIAL] > on->kernel->counters.busy[UNIT_FP64] ||
        (strstr(on->kernel->name, "float") && !takes_doubles(on->kernel));
    converts &= !is_library_kernel(on->kernel);
    set_fix(on, found, converts ? &float_constants : &use_floats);
    if (found->sites.count && found->sites.items->site->kernel && !on->run->is_python &&
        line_calls(found->sites.items->site, "pow"))
        add_sentence(on->arena, &found->advice,
                     "pow works in doubles unless both arguments are floats: write x * x for a "
                     "square, and powf otherwise.");
    if (found->sites.count &&
        line_calls(found->sites.items->site, "curand_normal_double|curand_uniform_double"))
        add_sentence(on->arena, &found->advice, "As floats, the random numbers will be others.");
    bool takes_only_scalars = takes_doubles(on->kernel) && !is_library_kernel(on->kernel) &&
                              !has_mark(on->kernel->name, "double[*234>]|double const[*]");
    found->experiment = converts || takes_only_scalars ? found->experiment : NULL;
    weigh_problem(on, found, time_in_floats(on->kernel));
    return true;
}

const struct cause cause_double_precision = {
    .name = "double-precision",
    .clause = "it is limited by arithmetic in double precision",
    .scope = SCOPE_KERNEL,
    .test_run = test_run,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_compute_bound, &cause_latency_bound),
    COUNTERS(OF_PEAK("sm__pipe_fp64_cycles_active"), OF_PEAK("sm__inst_executed_pipe_xu")),
    .fixed_by = VARY_PATTERN,
    .experiment = "float",
    .costs = COST(COST_FP64) | COST(COST_CONVERSIONS),
    STALLS("short_scoreboard", "tex_throttle", "math_pipe_throttle"),
    FIXES(&float_constants, &use_floats),
};
