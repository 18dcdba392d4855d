/* Compiles kernels with other launch bounds: more registers where a limit makes one spill or where
 * it waits for its loads, and fewer where they keep blocks off the SMs. */
#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/causes/shared/shape.h"
#include "diagnose/contrast/experiment.h"
#include "experiment/code_fix.h"
#include "experiment/ptxas.h"
#include "model/kernel_name.h"

#define REGISTER_STEP 8 /* they are handed out so many at a time */
#define SPILL_SAVING 0.4
#define OTHER_SAVING 0.1

/* The arguments of __launch_bounds__. Without blocks, there is nothing to try. */
struct bounds {
    int64_t threads, blocks;
};

/* Any launch stays valid with these, and a thread may have up to so many registers. */
static const struct bounds any_block = {1024, 1};
#define ANY_BLOCK_REGISTERS 64

static bool is_held_back(struct arena *arena, const struct code_kernel *kernel)
{
    const struct activity *row = &kernel->facts->row;
    const char *limit = ptxas_option(arena, kernel->code.module, "maxrregcount");
    if (ptx_has_directive(kernel->code.ptx, kernel->code.function, "maxntid maxnreg reqntid"))
        return row->local_bytes > 0;
    return limit && row->registers > strtol(limit, NULL, 10) - REGISTER_STEP;
}

/* Without bounds, the compiler saves registers so that many blocks fit, and starts fewer loads at
 * once. That is for nothing if the grid does not fill the GPU. */
static bool could_load_more(const struct code_kernel *kernel)
{
    const struct kernel_facts *facts = kernel->facts;
    return facts->occupancy.waves <= FEW_BLOCKS_SHARE && facts->mean_ns >= SHORT_KERNEL_NS &&
           !(busiest_unit(facts).share >= NEAR_LIMIT_SHARE) &&
           facts->row.registers <= ANY_BLOCK_REGISTERS - REGISTER_STEP &&
           !ptx_has_directive(kernel->code.ptx, kernel->code.function, "maxntid maxnreg reqntid");
}

static int64_t more_blocks(const struct code_kernel *kernel)
{
    const struct kernel_facts *facts = kernel->facts;
    if (!is_short_of_registers(facts) || facts->threads != (double)kernel->most_threads)
        return 0;
    int64_t now = facts->occupancy.blocks_per_sm, blocks = now + (now + 2) / 3;
    struct activity unlimited = facts->row;
    unlimited.registers = UNKNOWN;
    int64_t most = occupancy_of_kernel(&facts->device, &unlimited).blocks_per_sm;
    blocks = blocks < most ? blocks : most;
    return blocks > now ? blocks : 0;
}

static struct bounds bounds_to_ask(struct arena *arena, const struct code_kernel *kernel)
{
    if (is_library_kernel(kernel->facts) || code_language(kernel) == CODE_NUMBA)
        return (struct bounds){0}; /* the user cannot write the bounds */
    if (is_held_back(arena, kernel))
        return (struct bounds){kernel->most_threads, 1};
    return could_load_more(kernel) ? any_block
                                   : (struct bounds){kernel->most_threads, more_blocks(kernel)};
}

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    struct bounds bounds = bounds_to_ask(evidence->arena, kernel);
    return bounds.blocks ? ptx_bound(evidence->arena, kernel->code.ptx, kernel->code.function,
                                     bounds.threads, bounds.blocks, bounds.blocks == 1)
                         : (struct ptx_change){0};
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    bool limits_blocks = false;
    FOR_EACH (kernel, changed) {
        struct bounds asked = bounds_to_ask(arena, kernel);
        limits_blocks |= asked.threads < any_block.threads;
        const char *name = kernel->facts->short_name;
        const char *bounds = arena_printf(arena, "__launch_bounds__(%" PRId64 ", %" PRId64 ")",
                                          asked.threads, asked.blocks);
        add_sentence(arena, &plan->change, "%s was compiled with %s.", name, bounds);
        add_sentence(arena, &plan->advice, "Declare %s with %s%s.", name, bounds,
                     asked.blocks == 1 ? ", so that the compiler uses more registers" : "");
        if (!plan->code)
            plan->code = arena_printf(arena, "__global__ void %s %s(...)", bounds,
                                      kernel_name_in_code(name));
    }
    plan->rounding = (struct rounding){WIDE_FLOATS, 1}; /* other pairs may be fused */
    plan->language = "cuda";
    if (limits_blocks)
        add_sentence(arena, &plan->remark, "A launch with larger blocks than that then fails.");
}

const struct code_fix code_registers = {
    FIX_REGISTERS, describe, .change = change, .least_share = 0.1,
    .nothing = "No main kernel is held back by a limit on its registers, or kept off the SMs by "
               "their number."};

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    const char *problem = code_took_effect(evidence, before, after, plan);
    if (problem)
        return problem;
    FOR_EACH (kernel, plan->kernels) {
        struct activity was = profile_kernel_row(before, *kernel),
                        is = profile_kernel_row(after, *kernel);
        if (was.registers == is.registers || !known(was.registers) || !known(is.registers))
            continue;
        add_sentence(evidence->arena, &plan->change,
                     "A thread has %" PRId64 " registers instead of %" PRId64 ".", is.registers,
                     was.registers);
        return NULL;
    }
    return "With other launch bounds, the compiler chose as many registers as before.";
}

static double promise_ns(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_registers);
    double ns = 0;
    FOR_EACH (kernel, code.changed)
        if (uses_local_memory(kernel->facts) && bounds_to_ask(evidence->arena, kernel).blocks == 1)
            ns += kernel->ns * SPILL_SAVING;
        else if (!launch_advice(evidence->findings,
                                kernel->facts->name)) /* which may fill the GPU */
            ns += kernel->ns * OTHER_SAVING;
    return code_plan_promise_ns(&code, &code_registers, ns);
}

const struct outside_fix fix_registers = {code_make_plan, took_effect, promise_ns,
                                          .prepare = code_prepare};
