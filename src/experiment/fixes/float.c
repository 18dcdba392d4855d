/* Turns double arithmetic on float data into float arithmetic. */
#include "experiment/code_fix.h"
#include "gpu/line_cost.h"

#define INSTRUCTIONS_SAVED 4 /* by each one, even on a GPU with fast doubles */

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    static const char *const how[] = {
        [CODE_CUDA] = "write constants as 2.0f, not 2.0, and declare variables as float",
        [CODE_NUMBA] =
            "write constants as numba.float32(2.0), and convert integers in the same way",
        [CODE_TRITON] = "use tl.float32 for tl.float64"};
    const char *where = code_plan_words(evidence, changed, plan);
    plan->change =
        arena_printf(evidence->arena, "The double arithmetic in %s was done in floats.", where);
    plan->advice =
        arena_printf(evidence->arena, "In %s, %s.", where, how[code_language(changed.items)]);
    bool rounds_arguments = false;
    FOR_EACH (kernel, changed)
        rounds_arguments |= kernel->change.rounds_arguments;
    if (rounds_arguments)
        add_sentence(evidence->arena, &plan->advice,
                     "Convert each argument that is a double as well, before it is used.");
}

const struct code_fix code_float = {FIX_FLOAT,
                                    describe,
                                    .edit = ptx_narrow,
                                    .least_share = 0.05,
                                    .costs = COST(COST_FP64) | COST(COST_CONVERSIONS),
                                    .nothing = "The main kernels do no arithmetic on doubles."};

static double promise_ns(const struct evidence *evidence)
{
    return code_promise_ns(evidence, &code_float, INSTRUCTIONS_SAVED);
}

const struct outside_fix fix_float = {code_make_plan, code_took_effect, promise_ns,
                                      .tolerance = 1e-3, .prepare = code_prepare};
