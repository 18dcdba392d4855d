/* Makes a loop that was written for one block or one thread run over the whole grid, and fills the
 * GPU with it. */
#include <inttypes.h>

#include "base/index.h"
#include "compare/launches.h"
#include "experiment/code_fix.h"
#include "experiment/targets.h"
#include "model/kernel_name.h"

#define USUAL_BLOCK 256

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    const struct kernel_facts *facts = kernel->facts;
    if (facts->threads != (double)facts->row.block_x || facts->occupancy.blocks_per_sm <= 0 ||
        facts->device.sm_count <= 0)
        return (struct ptx_change){0};
    struct ptx_change change =
        ptx_share_with_grid(evidence->arena, kernel->code.ptx, kernel->code.function);
    return change.refusal || change.edits.count
               ? change
               : ptx_stride_over_grid(evidence->arena, kernel->code.ptx, kernel->code.function);
}

static bool is_for_one_thread(const struct code_kernel *kernel)
{
    return kernel->change.changed.items[0]->target != NO_TARGET;
}

static void advise(struct arena *arena, struct code_kernels changed, const char *where,
                   struct fix_plan *plan)
{
    size_t serial = 0;
    FOR_EACH (kernel, changed)
        serial += is_for_one_thread(kernel);
    plan->code = CODE_FOR_SM_COUNT;
    if (serial) {
        add_sentence(
            arena, &plan->advice, "Let the grid share %s of %s, as below. " SHARED_LOOP_RULES,
            serial < changed.count ? "each loop that ignores threadIdx" : "the loop", where);
        plan->code = LOOP_FOR_GRID "\n// On the host:\n" CODE_FOR_SM_COUNT;
    }
    if (serial < changed.count)
        add_sentence(arena, &plan->advice,
                     "Throughout %s, and in its own copy of any function that it calls, write "
                     "(blockIdx.x * blockDim.x + threadIdx.x) for each threadIdx.x, and "
                     "(blockDim.x * gridDim.x) for each blockDim.x that is there now.",
                     where);
    add_sentence(arena, &plan->advice, "Then fill the GPU%s.", serial ? "" : ", as below");
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    plan->change = arena_printf(arena, "The blocks of %s shared its loop.", where);
    advise(arena, changed, where, plan);
    plan->language = "cuda";
    FOR_EACH (kernel, changed) {
        const struct kernel_facts *facts = kernel->facts;
        struct activity launch = facts->row;
        launch.block_x = is_for_one_thread(kernel) ? USUAL_BLOCK : launch.block_x;
        int64_t each = occupancy_of_kernel(&facts->device, &launch).blocks_per_sm;
        struct target target = {hash_text(0, facts->name), shape_of_kernel(&facts->row)};
        target.better = (struct shape){{(uint32_t)(each * facts->device.sm_count), 1, 1},
                                       {(uint32_t)launch.block_x, 1, 1},
                                       target.own.dynamic_shared};
        fix_plan_target(plan, &target);
        plan->code =
            arena_printf(arena, "%s\n%s<<<%" PRId64 " * sms, %" PRId64 ">>>(...);", plan->code,
                         kernel_name_in_code(facts->short_name), each, launch.block_x);
    }
}

static const char *objection(const struct evidence *evidence, struct code_kernels changed)
{
    (void)evidence;
    FOR_EACH (kernel, changed)
        if (is_for_one_thread(kernel) && !kernel->change.changed.items[0]->file)
            return "Only its source lines show that a kernel has no more than one loop. Compile "
                   "with -lineinfo.";
    return NULL;
}

const struct code_fix code_grid_stride = {
    FIX_GRID_STRIDE,
    describe,
    .change = change,
    .objection = objection,
    .least_share = 0.1,
    .needs_source = true,
    .nothing = "No main kernel in CUDA C++ has a loop for one block or one thread."};

/* No sweep is needed to see that one thread is too few. */
static double promise_ns(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_grid_stride);
    double ns = 0;
    FOR_EACH (kernel, code.changed)
        ns += is_for_one_thread(kernel) && !is_too_short(kernel->facts) ? kernel->ns : 0;
    return code.obstacle ? 0 : ns;
}

const struct outside_fix fix_grid_stride = {code_make_plan, code_and_launch_took_effect, promise_ns,
                                            .prepare = code_prepare, .rivals = FIX_BIT(FIX_LAUNCH)};
