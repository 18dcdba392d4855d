/* Gives each block its own copy of a histogram, in shared memory. */
#include "experiment/code_fix.h"
#include "gpu/line_cost.h"

/* The same steps as in ptx/privatize.c, so that the gain is the same. */
#define OWN_SUMS                                                                                 \
    "__shared__ T own[%d];  // first in the kernel, with the type that atomicAdd adds\n"         \
    "unsigned nOwn = sizeof own / sizeof *own, nBlock = blockDim.x * blockDim.y * blockDim.z;\n" \
    "unsigned inBlock = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);\n"  \
    "for (auto k = inBlock; k < nOwn; k += nBlock) own[k] = 0;\n"                                \
    "__syncthreads();  // then, in place of each atomicAdd(&array[I], V):\n"                     \
    "{ size_t at_ = I; at_ < nOwn ? atomicAdd(own + at_, V) : atomicAdd(array + at_, V); }\n"    \
    "__syncthreads();  // last in the kernel\n"                                                  \
    "for (auto k = inBlock; k < nOwn; k += nBlock) if (own[k]) atomicAdd(&array[k], own[k]);"

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    code_allow_other_order(changed, plan);
    plan->change = arena_printf(arena, "Each block of %s added in shared memory first.", where);
    plan->advice = arena_printf(
        arena,
        "In %s, let each block add in shared memory first, with an `own` for each array. "
        "Take the whole array as a flat one of T, which no other pointer there may use. Every "
        "thread must reach the end, so turn any early return into an if.",
        where);
    plan->code = arena_printf(arena, OWN_SUMS, PRIVATE_ELEMENTS);
    plan->language = "cuda";
}

const struct code_fix code_privatize = {
    FIX_PRIVATIZE,
    describe,
    .edit = ptx_privatize,
    .least_share = 0.1,
    .needs_source = true,
    .costs = COST(COST_ATOMICS),
    .nothing = "No main kernel in CUDA C++ calls atomicAdd in global memory, with an index or on "
               "an integer."};

static double promise_ns(const struct evidence *evidence)
{
    struct code_plan code = code_plan_of(evidence, &code_privatize);
    return code_plan_promise_ns(&code, &code_privatize, 0);
}

const struct outside_fix fix_privatize = {code_make_plan, code_took_effect, promise_ns,
                                          .prepare = code_prepare,
                                          .rivals = FIX_BIT(FIX_AGGREGATE)};
