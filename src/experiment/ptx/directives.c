/* Changes to how ptxas compiles a kernel, which leave its instructions alone. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "experiment/ptx/flow.h"

#define LIMITS "maxntid minnctapersm maxnctapersm maxnreg"

const char *ptx_bare(struct arena *arena, const struct ptx *ptx)
{
    struct ptx_change change = {0};
    FOR_EACH (span, ptx->line_information)
        change_replace(arena, &change, *span, "");
    return ptx_edited(arena, ptx, change.edits);
}

/* Gives the next of these directives from span->end on, with its numbers. */
static bool next_directive(const struct ptx *ptx, const struct ptx_function *kernel,
                           const char *names, struct ptx_span *span)
{
    for (size_t at = span->end; at < kernel->directives.end; at++) {
        if (ptx->text[at] != '.' || !ptx_is(ptx->text + at + 1, names))
            continue;
        size_t end = at + 1 + strcspn(ptx->text + at + 1, " \t\n");
        *span = (struct ptx_span){at, end + strspn(ptx->text + end, "0123456789, \t")};
        return true;
    }
    return false;
}

bool ptx_has_directive(const struct ptx *ptx, const struct ptx_function *kernel, const char *names)
{
    return next_directive(ptx, kernel, names, &(struct ptx_span){.end = kernel->directives.start});
}

/* What a block does while it waits for another. */
static bool may_poll(const struct ptx_instruction *one)
{
    if (ptx_has(one->opcode, "shared local"))
        return false;
    return ptx_is(one->opcode, "atom") ||
           (ptx_is(one->opcode, "ld") && ptx_has(one->opcode, "volatile acquire relaxed cv"));
}

/* Whether the instruction is in a loop that stores nothing and computes on no floats. */
static bool is_in_idle_loop(const struct ptx_function *function, size_t at)
{
    const struct ptx_instruction *all = function->instructions.items;
    for (size_t last = at; last < function->instructions.count; last++) {
        if (all[last].target > at)
            continue;
        for (size_t i = all[last].target; i < last; i++)
            if (ptx_is(all[i].opcode, "st") || ptx_has(all[i].opcode, "f32 f64"))
                return false;
        return true;
    }
    return false;
}

struct ptx_change ptx_bound(struct arena *arena, const struct ptx *ptx,
                            const struct ptx_function *kernel, int64_t threads, int64_t blocks,
                            bool fewer_blocks)
{
    struct ptx_change change = {0};
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    if (ptx_has_directive(ptx, kernel, "reqntid"))
        change_refuse(&change, NULL, "its compiler has fixed its block, and sets its registers");
    FOR_EACH (function, reach) {
        FOR_EACH (one, (*function)->instructions) {
            if (ptx_is(one->opcode, "setmaxnreg"))
                change_refuse(&change, one, "it shares out its registers itself");
            if (fewer_blocks && may_poll(one) &&
                is_in_idle_loop(*function, (size_t)(one - (*function)->instructions.items)))
                change_refuse(&change, one,
                              "its blocks may wait for each other, and with more registers they "
                              "might not all fit on the GPU at once");
        }
    }
    struct ptx_span span = {.end = kernel->directives.start};
    while (next_directive(ptx, kernel, LIMITS, &span))
        change_replace(arena, &change, span, "");
    change_replace(arena, &change,
                   (struct ptx_span){kernel->directives.end, kernel->directives.end},
                   arena_printf(arena, "\n.maxntid %" PRId64 "\n.minnctapersm %" PRId64 "\n",
                                threads, blocks));
    if (kernel->instructions.count) /* which has the line of its definition */
        *LIST_PUSH(arena, change.changed) = kernel->instructions.items;
    return change;
}
