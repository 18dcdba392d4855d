/* Lays the warps of a two-dimensional block along its other axis. */
#include "base/text.h"
#include "experiment/code_fix.h"
#include "model/kernel_name.h"

/* Where counters are refused, only a trial shows along which axis its memory runs. */
#define BLIND_SAVING 0.1

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    const struct activity *row = &kernel->facts->row;
    return row->block_x > 1 && row->block_y > 1
               ? ptx_swap_xy(evidence->arena, kernel->code.ptx, kernel->code.function)
               : (struct ptx_change){0};
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    plan->change = arena_printf(arena, "The warps of %s were laid along y.", where);
    plan->advice = arena_printf(
        arena,
        "Throughout %s, and in its own copy of any function that it calls, exchange threadIdx.x "
        "with threadIdx.y, and blockDim.x with blockDim.y. Leave blockIdx and the grid as they "
        "are. In every launch, exchange the first two sizes of the block.",
        where);
    struct buffer code = {0};
    FOR_EACH (kernel, changed)
        buffer_printf(&code, "%s%s<<<grid, dim3(block.y, block.x, block.z)>>>(...);",
                      code.length ? "\n" : "", kernel_name_in_code(kernel->facts->short_name));
    plan->code = buffer_keep(&code, arena);
    plan->language = "cuda";
}

const struct code_fix code_swap_xy = {
    FIX_SWAP_XY,
    describe,
    .change = change,
    .least_share = 0.1,
    .needs_source = true,
    .nothing = "No main kernel in CUDA C++ uses both threadIdx.x and threadIdx.y."};

static double promise_ns(const struct evidence *evidence)
{
    bool tried_counters = false;
    FOR_EACH (run, evidence->experiment->runs)
        tried_counters |= profile_has_role(*run, ROLE_COUNTERS);
    if (!tried_counters)
        return 0;
    struct code_plan code = code_plan_of(evidence, &code_swap_xy);
    double ns = 0;
    FOR_EACH (kernel, code.changed)
        ns += isnan(kernel->facts->counters.load_sectors) ? kernel->ns * BLIND_SAVING : 0;
    return code_plan_promise_ns(&code, &code_swap_xy, ns);
}

const struct outside_fix fix_swap_xy = {code_make_plan, code_took_effect, promise_ns,
                                        .prepare = code_prepare, .rivals = FIX_BIT(FIX_LAUNCH)};
