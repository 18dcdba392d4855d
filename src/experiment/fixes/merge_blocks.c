/* The two fixes that make one block of several: pack keeps their threads, and coarsen gives their
 * work to the threads of one. */
#include <inttypes.h>

#include "base/index.h"
#include "base/text.h"
#include "experiment/code_fix.h"
#include "experiment/targets.h"
#include "model/kernel_name.h"

#define USUAL_BLOCK 128
#define DEEPEST_BLOCK 64 /* along z */
#define LIKELY_SAVING 0.3
/* Coarsening leaves at least this share of the threads that the GPU holds. */
#define LEAST_FILL 0.25

#define OLD_SIZE_RULE "Add a parameter `unsigned oldGrid`, and write it for gridDim.%c."
#define MERGING_RIVALS                                                           \
    (FIX_BIT(FIX_LAUNCH) | FIX_BIT(FIX_GRID_STRIDE) | FIX_BIT(FIX_WARP_STRIDE) | \
     FIX_BIT(FIX_REGISTERS) | FIX_BIT(FIX_PRIVATIZE) | FIX_BIT(FIX_AGGREGATE))

static const char *objection(const struct evidence *evidence, struct code_kernels changed)
{
    struct activities launches = code_launches(evidence, changed);
    FOR_EACH (launch, launches)
        if (launch->dynamic_shared > 0 || launch->block_z > 1)
            return "Its kernels are launched with shared memory, or with blocks of three "
                   "dimensions.";
    return NULL;
}

/* In each of the kernel's launches, a block of so many layers stands for `factor` along the axis.
 */
static void merge_launches(const struct evidence *evidence, struct code_kernel *kernel,
                           enum axis axis, uint32_t factor, uint32_t layers, struct fix_plan *plan)
{
    struct activities launches = code_launches(evidence, (struct code_kernels){kernel, 1});
    FOR_EACH (launch, launches) {
        struct target target = {hash_text(0, launch->name), shape_of_kernel(launch)};
        target.better = merged_shape(target.own, axis, factor);
        target.better.block[AXIS_Z] = layers;
        fix_plan_target(plan, &target);
    }
}

/* Whole warps, and larger blocks as far as every SM still gets some. */
static uint32_t layers_for(const struct code_kernel *kernel)
{
    uint32_t layers = 1;
    while (layers < DEEPEST_BLOCK && 2 * kernel->most_threads * layers <= USUAL_BLOCK &&
           (layers * kernel->most_threads < WARP_SIZE ||
            kernel->facts->blocks / layers >= 4 * real_of(kernel->facts->device.sm_count)))
        layers *= 2;
    return layers;
}

static struct ptx_change change_to_pack(const struct evidence *evidence,
                                        const struct code_kernel *kernel)
{
    const struct kernel_facts *facts = kernel->facts;
    uint32_t layers = layers_for(kernel);
    return kernel->most_threads <= WARP_SIZE && layers > 1 && facts->row.grid_x >= layers
               ? ptx_pack(evidence->arena, kernel->code.ptx, kernel->code.function)
               : (struct ptx_change){0};
}

static void describe_pack(const struct evidence *evidence, struct code_kernels changed,
                          struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    plan->change =
        arena_printf(arena, "The small blocks of %s were packed into larger ones.", where);
    plan->advice = arena_printf(arena,
                                "Pack the blocks of %s into larger ones, as below. There, "
                                "write oldBlock for each present blockIdx.x. " OLD_SIZE_RULE,
                                where, 'x');
    plan->code =
        "unsigned oldBlock = blockIdx.x * blockDim.z + threadIdx.z;  // first in the kernel\n"
        "if (oldBlock >= oldGrid) return;\n"
        "// Each launch, with its present grid and block";
    plan->language = "cuda";
    FOR_EACH (kernel, changed) {
        uint32_t layers = layers_for(kernel);
        merge_launches(evidence, kernel, AXIS_X, layers, layers, plan);
        plan->code = arena_printf(
            arena,
            "%s\n%s<<<dim3((grid.x + %" PRIu32 ") / %" PRIu32
            ", grid.y, grid.z),\n    dim3(block.x, block.y, %" PRIu32 ")>>>(..., grid.x);",
            plan->code, kernel_name_in_code(kernel->facts->short_name), layers - 1, layers, layers);
    }
}

const struct code_fix code_pack = {FIX_PACK,
                                   describe_pack,
                                   .change = change_to_pack,
                                   .objection = objection,
                                   .least_share = 0.1,
                                   .needs_source = true,
                                   .nothing = "No main kernel in CUDA C++ has many small blocks."};

/* Along y, the threads of a warp most often read what those of the next block do. */
static enum axis axis_for(const struct code_kernel *kernel)
{
    return kernel->facts->row.grid_y >= COARSE_BLOCKS ? AXIS_Y : AXIS_X;
}

static struct ptx_change change_to_coarsen(const struct evidence *evidence,
                                           const struct code_kernel *kernel)
{
    const struct occupancy *now = &kernel->facts->occupancy;
    return now->waves * now->theoretical >= COARSE_BLOCKS * LEAST_FILL
               ? ptx_coarsen(evidence->arena, kernel->code.ptx, kernel->code.function,
                             axis_for(kernel))
               : (struct ptx_change){0};
}

static void describe_coarsen(const struct evidence *evidence, struct code_kernels changed,
                             struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    char name = "xyz"[axis_for(changed.items)];
    plan->change =
        arena_printf(arena, "Each thread of %s did the work of %d blocks.", where, COARSE_BLOCKS);
    plan->advice = arena_printf(
        arena,
        "Let each thread of %s work for %d blocks. " OLD_SIZE_RULE
        " Copy the whole body to a device function `one`, whose parameter stands for blockIdx.%c. "
        "In the kernel, the lines below replace any test that it opens with. After them, write "
        "first + r for blockIdx.%c, and make an array of each variable that depends on it, even "
        "indirectly. Give each statement that uses one its own unrolled loop over r, innermost, "
        "and load for all r before you store for any. What a later test on r guards stays under "
        "that test, for that r alone.",
        where, COARSE_BLOCKS, name, name, name);
    plan->code =
        arena_printf(arena,
                     "unsigned first = blockIdx.%c * %d;  // r runs from 0 to %d\n"
                     "if (first + %d > oldGrid || /* any r fails that whole test */) {\n"
                     "    for (auto b = first; b < min(first + %d, oldGrid); b++) one(b, ...);\n"
                     "    return; }  // Each launch, with its present grid:",
                     name, COARSE_BLOCKS, COARSE_BLOCKS - 1, COARSE_BLOCKS, COARSE_BLOCKS);
    plan->language = "cuda";
    plan->rounding = (struct rounding){WIDE_FLOATS, 1}; /* other pairs may be fused */
    plan->sites = (struct sites){0};                    /* the hot lines change too */
    FOR_EACH (kernel, changed) {
        enum axis axis = axis_for(kernel);
        char own = "xyz"[axis];
        const char *merged =
            arena_printf(arena, "(grid.%c + %d) / %d", own, COARSE_BLOCKS - 1, COARSE_BLOCKS);
        if (own != name)
            add_sentence(arena, &plan->advice, "For %s, read %c for %c.", kernel->facts->short_name,
                         own, name);
        merge_launches(evidence, kernel, axis, COARSE_BLOCKS, 1, plan);
        plan->code = arena_printf(arena, "%s\n%s<<<dim3(%s, %s, grid.z), block>>>(..., grid.%c);",
                                  plan->code, kernel_name_in_code(kernel->facts->short_name),
                                  axis == AXIS_X ? merged : "grid.x",
                                  axis == AXIS_Y ? merged : "grid.y", own);
    }
}

const struct code_fix code_coarsen = {
    FIX_COARSEN,
    describe_coarsen,
    .change = change_to_coarsen,
    .objection = objection,
    .least_share = 0.1,
    .needs_source = true,
    .nothing = "No main kernel in CUDA C++ has enough blocks to give each the work of several."};

static double promise_to_coarsen(const struct evidence *evidence)
{
    return LIKELY_SAVING * code_suited_ns(evidence, &code_coarsen);
}

static double promise_to_pack(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_pack);
    double ns = 0;
    FOR_EACH (kernel, code.changed)
        if (!is_too_short(kernel->facts))
            ns += kernel->ns * fmax(LIKELY_SAVING, kernel->facts->occupancy.idle_lanes);
    return code.obstacle ? 0 : ns;
}

const struct outside_fix fix_pack = {code_make_plan,
                                     code_and_launch_took_effect,
                                     promise_to_pack,
                                     .prepare = code_prepare,
                                     .rivals = MERGING_RIVALS | FIX_BIT(FIX_SWAP_XY) |
                                               FIX_BIT(FIX_COARSEN),
                                     .needs_promise = true};
const struct outside_fix fix_coarsen = {code_make_plan,           code_and_launch_took_effect,
                                        promise_to_coarsen,       .prepare = code_prepare,
                                        .rivals = MERGING_RIVALS, .needs_promise = true};
