/* Compiles the PTX of kernels that were built with -G again, with optimisation. */
#include "experiment/code_fix.h"

#define LIKELY_SAVING 0.7

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    const char *where = code_plan_words(evidence, changed, plan);
    /* An optimised build fuses multiplications with additions, which -G keeps apart. */
    plan->rounding = (struct rounding){WIDE_FLOATS, MOST_SLACK};
    plan->change = arena_printf(evidence->arena, "The code of %s was compiled without -G.", where);
    plan->advice = arena_printf(
        evidence->arena, "Remove -G from the build of %s. -lineinfo keeps the lines, at no cost.",
        where);
    add_sentence(evidence->arena, &plan->remark,
                 "Only the compiler's last step ran again, so a rebuild may gain more.");
}

const struct code_fix code_optimize = {FIX_OPTIMIZE, describe, .edit = ptx_optimize,
                                       .for_debug = true,
                                       .nothing = "No kernel of the program was built with -G."};

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    const char *problem = code_took_effect(evidence, before, after, plan);
    if (!problem && profile_kernel_row(after, plan->kernels.items[0]).debug_build == 1)
        return FIX_IGNORED;
    return problem;
}

static double promise_ns(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_optimize);
    return code.obstacle ? 0 : LIKELY_SAVING * code_kernels_ns(code.changed);
}

const struct outside_fix fix_optimize = {code_make_plan, took_effect, promise_ns,
                                         .prepare = code_prepare};
