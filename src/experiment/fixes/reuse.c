/* Keeps the device and pinned memory that the program frees, and hands it out again. */
#include "experiment/fix.h"
#include "model/fix_records.h"
#include "timeline/calls.h"

#define FEWEST_ALLOCATIONS 3
/* The wait in the first may cover the set-up, and that in the last what follows the loop. */
#define FREES_AT_THE_ENDS 2

/* The calls in the judged span that allocate or free, other than from a pool or managed memory. */
static struct judged_activity allocating(const struct evidence *evidence)
{
    struct judged_activity sum = {0};
    FOR_EACH (row, evidence->facts->profile->activities) {
        if (!row_calls(row, CALL_ALLOCATES | CALL_FREES) ||
            row_calls(row, CALL_ASYNC | CALL_ON_MANAGED))
            continue;
        const struct judged_activity *part = facts_judged(evidence->facts, row);
        sum.calls += row_calls(row, CALL_FREES) ? part->calls : 0;
        sum.idle_ns += part->idle_ns;
    }
    return sum;
}

static double promise_ns(const struct evidence *evidence)
{
    struct judged_activity calls = allocating(evidence);
    return calls.calls >= FEWEST_ALLOCATIONS ? calls.idle_ns : 0;
}

static const char *make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    plan->alteration.kernels_reach_host =
        evidence->logs && copy_logs_have(evidence->logs, ENTRY_HOST_MEMORY);
    plan->change = "Freed memory was kept and handed out again.";
    plan->advice = evidence->facts->is_python
                       ? "Keep freed memory for the next step: do not empty the allocator's cache "
                         "or pool in the loop."
                       : "Allocate these buffers once, before the loop, and free them after it. "
                         "Keep a wait where another stream or the CPU goes on with one. "
                         "Give a library such as Thrust a caching allocator.";
    return allocating(evidence).calls > 0 ? NULL
                                          : "The program frees no device or pinned memory while it "
                                            "works, so there is nothing to reuse.";
}

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    (void)before;
    struct arena *arena = evidence->arena;
    int64_t reused = fix_recorded(after, RECORD_BLOCK_REUSED).calls,
            waited = fix_recorded(after, RECORD_FREE_WAITED).calls;
    plan->change = arena_printf(arena, "%s allocation%s got a block that had been freed.",
                                format_count(reused).text, PLURAL(reused));
    const char *taken = sites_listed(fix_repeated_sites(after, RECORD_BLOCK_REUSED, arena), arena);
    const char *freed = sites_listed(
        fix_repeated_sites(after, RECORD_FREE_KEPT "|" RECORD_FREE_WAITED, arena), arena);
    if (taken && freed && !evidence->facts->is_python)
        add_sentence(arena, &plan->remark, "The allocations are at %s, and their frees at %s.",
                     taken, freed);
    if (waited > FREES_AT_THE_ENDS)
        add_sentence(arena, &plan->remark,
                     "The trial kept all the frees' waits, so call cudaDeviceSynchronize() once "
                     "for each group of them.");
    else if (waited)
        add_sentence(arena, &plan->remark,
                     "Wait once before the loop and once after it, as the frees did.");
    return reused ? NULL : "The program never asks for memory of a size that it has freed.";
}

const struct outside_fix fix_reuse = {make_plan, took_effect, promise_ns};
