/* Gives each thread's work to a warp, whose lanes share its loops. */
#include <inttypes.h>

#include "base/index.h"
#include "base/text.h"
#include "experiment/code_fix.h"
#include "experiment/targets.h"
#include "model/kernel_name.h"

/* Blocks of one warp fill only half of an SM, which keeps more of their long rows in the caches.
 * But an H200 takes this long to start each, so they are for kernels that take many times as long.
 */
#define BLOCK_START_NS 0.65
#define LONG_KERNEL_RATIO 20
#define WARPS_IN_BLOCK 4
#define LIKELY_SAVING 0.5
/* A grid gains from more threads if it has less than this share of those that the GPU holds. */
#define ROOM_FOR_MORE 0.25
/* A warp that reads 32 adjacent doubles touches eight sectors. */
#define SCATTERED_SECTORS 10

#define SHUFFLE "__shfl_xor_sync(~0U, V, d)"

static bool is_flat(const struct activity *launch)
{
    return launch->grid_y == 1 && launch->grid_z == 1 && launch->block_y == 1 &&
           launch->block_z == 1;
}

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    return is_flat(&kernel->facts->row)
               ? ptx_share_with_warp(evidence->arena, kernel->code.ptx, kernel->code.function)
               : (struct ptx_change){0};
}

/* ", as on line 12", or "" where that is not known. */
static const char *line_of_sum(struct arena *arena, const struct code_kernel *kernel)
{
    FOR_EACH (sum, kernel->change.updates[COMBINES_SUM])
        if ((*sum)->line > 0)
            return arena_printf(arena, ", as on line %" PRId64, (*sum)->line);
    return "";
}

static bool has_totals(struct code_kernels changed, enum combining kind)
{
    FOR_EACH (kernel, changed)
        if (kernel->change.updates[kind].count)
            return true;
    return false;
}

/* The changed code needs its new shape in every launch. Returns the warps in a block. */
static uint32_t reshape(const struct evidence *evidence, struct code_kernels changed,
                        struct fix_plan *plan)
{
    struct activities launches = code_launches(evidence, changed);
    const struct kernel_facts *longest = changed.items->facts;
    double starting_ns = longest->blocks * longest->threads * BLOCK_START_NS;
    uint32_t warps = longest->mean_ns > LONG_KERNEL_RATIO * starting_ns ? 1 : WARPS_IN_BLOCK;
    FOR_EACH (kernel, changed)
        warps = ptx_has_directive(kernel->code.ptx, kernel->code.function, "maxntid") ? 1 : warps;
    FOR_EACH (launch, launches)
        warps = launch->block_x % WARPS_IN_BLOCK ? 1 : warps;
    FOR_EACH (launch, launches) {
        struct target target = {hash_text(0, launch->name), shape_of_kernel(launch)};
        target.better =
            (struct shape){{target.own.grid[AXIS_X], target.own.block[AXIS_X] / warps, 1},
                           {WARP_SIZE, warps, 1},
                           target.own.dynamic_shared};
        fix_plan_target(plan, &target);
    }
    return warps;
}

static const char *code_for(struct arena *arena, struct code_kernels changed, uint32_t warps)
{
    static const char *const totals[COMBININGS][2] = {
        [COMBINES_SUM] = {"V += " SHUFFLE, "sum"},
        [COMBINES_MAX] = {"V = max(V, " SHUFFLE ")", "max"},
        [COMBINES_MIN] = {"V = min(V, " SHUFFLE ")", "min"}};
    struct buffer code = {0};
    buffer_add(&code, "int lane = threadIdx.x;\n");
    if (has_totals(changed, COMBINES_SUM))
        buffer_printf(
            &code, "if (lane) V = 0;  // just before a loop; V is each of its sums and counts%s\n",
            line_of_sum(arena, changed.items));
    buffer_add(&code, LOOP_FOR_WARP "\n");
    for (enum combining kind = COMBINES_SUM; kind < COMBININGS; kind++)
        if (has_totals(changed, kind))
            buffer_printf(&code, "for (int d = 16; d; d /= 2) %s;  // after it: each %s\n",
                          totals[kind][0], totals[kind][1]);
    buffer_add(&code, "if (!lane) ...;  // each store or atomic outside those loops");
    buffer_add(&code, "\n// Each launch, with its present sizes along x");
    if (warps > 1)
        buffer_printf(&code, ", where threads is a multiple of %" PRIu32, warps);
    FOR_EACH (kernel, changed) {
        buffer_printf(&code, "\n%s", kernel_name_in_code(kernel->facts->short_name));
        if (warps > 1)
            buffer_printf(&code,
                          "<<<dim3(blocks, threads / %" PRIu32 "), dim3(32, %" PRIu32 ")>>>(...);",
                          warps, warps);
        else
            buffer_add(&code, "<<<dim3(blocks, threads), 32>>>(...);");
    }
    return buffer_keep(&code, arena);
}

static void allow_other_order(struct code_kernels changed, struct fix_plan *plan)
{
    unsigned formats = WIDE_FLOATS;
    FOR_EACH (kernel, changed) {
        FOR_EACH (sum, kernel->change.updates[COMBINES_SUM])
            plan->adds_in_another_order |= ptx_has((*sum)->opcode, "f32 f64");
        FOR_EACH (one, kernel->code.function->instructions)
            formats |= (has_mark(one->opcode, "^cvt.rn*.f16*.f") ? 1U << FORMAT_FP16 : 0) |
                       (has_mark(one->opcode, "^cvt.rn*.bf16*.f") ? 1U << FORMAT_BF16 : 0);
    }
    code_allow_other_order(changed, plan);
    plan->rounding.formats = plan->adds_in_another_order ? formats : 0;
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    allow_other_order(changed, plan);
    plan->change = arena_printf(arena, "A warp shared the loops of each thread of %s.", where);
    plan->advice = arena_printf(
        arena,
        "Let a warp share the innermost loops of %s, as below. First, in the code that it has now, "
        "write (blockIdx.y * blockDim.y + threadIdx.y) for threadIdx.x, and (gridDim.y * "
        "blockDim.y) for blockDim.x. " SHARED_LOOP_RULES
        " Keep in a local variable what a loop stores to one place, and store it once. Put "
        "__syncwarp() before and after each loop and each other store.",
        where);
    plan->code = code_for(arena, changed, reshape(evidence, changed, plan));
    plan->language = "cuda";
}

static const char *objection(const struct evidence *evidence, struct code_kernels changed)
{
    struct activities launches = code_launches(evidence, changed);
    FOR_EACH (launch, launches)
        if (!is_flat(launch) || launches.count > MOST_TARGETS)
            return "Its kernels are launched in too many shapes.";
    return NULL;
}

const struct code_fix code_warp_stride = {
    FIX_WARP_STRIDE,
    describe,
    .change = change,
    .objection = objection,
    .least_share = 0.1,
    .needs_source = true,
    .nothing = "No main kernel in CUDA C++ has both a loop and a launch in one dimension."};

/* Elsewhere, a warp for each thread only adds work. */
static bool may_gain(const struct kernel_facts *kernel)
{
    return !is_too_short(kernel) &&
           (kernel->occupancy.waves * kernel->occupancy.theoretical < ROOM_FOR_MORE ||
            kernel->threads < WARP_SIZE ||
            fmax(kernel->counters.sectors_per_load, kernel->counters.sectors_per_store) >
                SCATTERED_SECTORS ||
            kernel->counters.lanes < 1 - LIKELY_SAVING);
}

static double promise_ns(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_warp_stride);
    double ns = 0;
    FOR_EACH (kernel, code.changed)
        ns += may_gain(kernel->facts) ? kernel->ns * LIKELY_SAVING : 0;
    return code.obstacle ? 0 : ns;
}

const struct outside_fix fix_warp_stride = {
    code_make_plan,
    code_and_launch_took_effect,
    promise_ns,
    .prepare = code_prepare,
    .rivals = FIX_BIT(FIX_LAUNCH) | FIX_BIT(FIX_GRID_STRIDE) | FIX_BIT(FIX_LOCAL_SUM) |
              FIX_BIT(FIX_REGISTERS) | FIX_BIT(FIX_PRIVATIZE) | FIX_BIT(FIX_AGGREGATE),
    .needs_promise = true};
