/* Makes the exact divisions and square roots of floats approximate, and flushes denormal numbers.
 */
#include "experiment/code_fix.h"
#include "gpu/line_cost.h"

#define INSTRUCTIONS_SAVED 8 /* by each one */

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    struct ptx_change made =
        ptx_approximate(evidence->arena, kernel->code.ptx, kernel->code.function);
    /* Only nvcc has a flag for that alone. */
    return ptx_only_flushes(&made) && !made.reason && code_language(kernel) != CODE_CUDA
               ? (struct ptx_change){0}
               : made;
}

/* Those that the changed instructions call for. */
static const char *intrinsics_for(struct code_kernels kernels, struct arena *arena)
{
    unsigned costs = 0;
    FOR_EACH (kernel, kernels)
        FOR_EACH (one, kernel->change.changed)
            costs |= ptx_costs((*one)->opcode, "");
    const char *divisions = "__fdividef(a, b) for a / b",
               *roots =
                   "rsqrtf(x) for 1 / sqrtf(x), and x * rsqrtf(x) for the root of a positive x";
    if (!(costs & COST(COST_ROOTS)))
        return divisions;
    return costs & COST(COST_DIVISIONS) ? arena_printf(arena, "%s, %s", divisions, roots) : roots;
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    bool only_flushes = true;
    FOR_EACH (kernel, changed)
        only_flushes &= ptx_only_flushes(&kernel->change);
    if (only_flushes) {
        plan->change = arena_printf(arena, "Denormal numbers were taken as 0 in %s.", where);
        plan->advice = arena_printf(
            arena, "Compile with -ftz=true: %s now spends instructions on denormal numbers.",
            where);
        add_sentence(arena, &plan->remark, "Floats below 1.2e-38 then become 0 in the whole file.");
        return;
    }
    plan->change =
        arena_printf(arena, "Divisions and square roots in %s were made approximate.", where);
    const struct ptx_instruction *hazard = NULL;
    const struct ptx *seen = NULL;
    FOR_EACH (kernel, changed)
        if (!hazard && kernel->code.ptx != seen)
            hazard = ptx_beyond_approximation(arena, seen = kernel->code.ptx);
    enum code_language language = code_language(changed.items);
    if (language == CODE_TRITON) {
        plan->advice = arena_printf(
            arena,
            "In %s, write libdevice.fast_dividef(a, b) for a / b, and tl.sqrt for tl.sqrt_rn.",
            where);
        return;
    }
    if (language == CODE_NUMBA) {
        plan->advice =
            arena_printf(arena,
                         hazard ? "In %s, write cuda.libdevice.fast_fdividef(a, b) for a / b."
                                : "Give %s the decorator @cuda.jit(fastmath=True).",
                         where);
        return;
    }
    const char *edits = intrinsics_for(changed, arena);
    if (!hazard) {
        plan->advice =
            arena_printf(arena, "Compile with --use_fast_math, or in %s write %s.", where, edits);
        return;
    }
    plan->advice = arena_printf(arena, "In %s, write %s.", where, edits);
    add_sentence(arena, &plan->remark, "--use_fast_math changes more%s, which was not checked.",
                 code_place(arena, hazard));
}

const struct code_fix code_fast_math = {
    FIX_FAST_MATH, describe, .change = change, .costs = COST(COST_DIVISIONS) | COST(COST_ROOTS),
    .nothing =
        "The program's kernels have no division, root or exponential of floats that could be "
        "faster."};

static double promise_ns(const struct evidence *evidence)
{
    return code_promise_ns(evidence, &code_fast_math, INSTRUCTIONS_SAVED);
}

const struct outside_fix fix_fast_math = {code_make_plan, code_took_effect, promise_ns,
                                          .tolerance = 1e-3, .prepare = code_prepare};
