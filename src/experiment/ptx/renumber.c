#include "experiment/ptx/renumber.h"

#include <string.h>

#include "base/text.h"
#include "experiment/indexing.h"

#define PLACE_IN_BLOCK "mov.u32 a_, %tid.y; mov.u32 b_, %ntid.x; mov.u32 c_, %tid.x; "
#define NUMBER_IN_BLOCK PLACE_IN_BLOCK "mad.lo.u32 a_, a_, b_, c_; mov.u32 b_, %ntid.y; "

/* The launch stays, so the threads are regrouped as a block with exchanged sizes would be. */
static const struct replacement exchanged[] = {{"%tid.x", NUMBER_IN_BLOCK "div.u32 a_, a_, b_;"},
                                               {"%tid.y", NUMBER_IN_BLOCK "rem.u32 a_, a_, b_;"},
                                               {NULL}};
static const struct replacement in_grid[] = {
    {"%tid.x", "mov.u32 a_, %ctaid.x; mov.u32 b_, %ntid.x; mov.u32 c_, %tid.x; "
               "mad.lo.u32 a_, a_, b_, c_;"},
    {"%ntid.x", "mov.u32 a_, %nctaid.x; mov.u32 b_, %ntid.x; mul.lo.u32 a_, a_, b_;"},
    {NULL}};

const struct ptx_instruction *reader_of(struct ptx_functions reach, const char *marks)
{
    FOR_EACH (function, reach)
        FOR_EACH (one, (*function)->instructions)
            FOR_EACH (operand, one->operands)
                if (has_mark(*operand, marks))
                    return one;
    return NULL;
}

static void replace(struct arena *arena, const struct ptx_instruction *one, bool in_kernel,
                    const struct replacement *row, struct ptx_change *change)
{
    FOR_EACH (operand, one->operands) {
        if (!text_equal(*operand, row->name))
            continue;
        /* A function may serve other kernels too. */
        if (!in_kernel || one->predicate || !ptx_is(one->opcode, "mov"))
            change_refuse(change, one, "a function or inline assembly asks for its thread's place");
        *LIST_PUSH(arena, change->changed) = one;
        change_replace(arena, change, (struct ptx_span){one->span.start, one->span.end + 1},
                       arena_printf(arena, "{ .reg .b32 a_, b_, c_; %s %s %s, a_; }", row->code,
                                    one->opcode, ptx_operand(one, 0)));
    }
}

static bool is_block_barrier(const struct ptx_instruction *one)
{
    return ptx_is(one->opcode, "bar barrier") && ptx_has(one->opcode, "sync") &&
           !ptx_has(one->opcode, "warp") && one->operands.count == 1;
}

static bool has_barrier(const struct ptx_function *kernel)
{
    FOR_EACH (one, kernel->instructions)
        if (is_block_barrier(one))
            return true;
    return false;
}

/* Whether it holds whichever threads of the block make up a warp. */
static bool is_for_whole_block(const struct ptx_instruction *one)
{
    return is_block_barrier(one) || (ptx_is(one->opcode, "ld st atom red cvta") &&
                                     !ptx_has(one->opcode, "volatile relaxed acquire release") &&
                                     ptx_has(one->opcode, "shared"));
}

/* Any numbering is right only if the threads have nothing to do with each other. A library's code
 * finds a thread's rank from all three axes, and the user could not change that. */
void refuse_teamwork(struct ptx_functions reach, bool keeps_blocks, struct ptx_change *change)
{
    const struct ptx_instruction *own_rank =
        reader_of(reach, "%tid$|%tid.z|%laneid|%warpid|%lanemask");
    bool may_share = keeps_blocks && has_barrier(reach.items[0]);
    if (reach.open)
        change_refuse(change, NULL, "it calls code that is not at hand");
    FOR_EACH (function, reach)
        FOR_EACH (one, (*function)->instructions)
            if ((joins_threads(one) && !(may_share && is_for_whole_block(one))) || one == own_rank)
                change_refuse(change, one, "the threads of its warps or blocks work together");
}

struct ptx_change renumber(struct arena *arena, struct ptx_functions reach,
                           const struct replacement *replacements, bool keeps_blocks)
{
    struct ptx_change change = {0};
    refuse_teamwork(reach, keeps_blocks, &change);
    FOR_EACH (function, reach)
        FOR_EACH (one, (*function)->instructions)
            for (const struct replacement *row = replacements; row->name; row++)
                replace(arena, one, function == reach.items, row, &change);
    return change;
}

struct ptx_change ptx_swap_xy(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *kernel)
{
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    return reader_of(reach, "%tid.x") && reader_of(reach, "%tid.y")
               ? renumber(arena, reach, exchanged, true)
               : (struct ptx_change){0};
}

/* A read of the array, at a place that is not the thread's own, if the kernel also stores there. */
static const struct ptx_instruction *shared_read(const struct ptx_function *kernel,
                                                 const struct names *array, const struct names *own)
{
    const struct ptx_instruction *read = NULL;
    bool stores = false;
    FOR_EACH (one, kernel->instructions) {
        const char *address = ptx_operand(one, ptx_is(one->opcode, "ld atom"));
        if (*address != '[' || ptx_has(one->opcode, "param local") || !names_meet(array, address))
            continue;
        if (ptx_is(one->opcode, "st"))
            stores = true;
        else if (!read && !names_meet(own, address))
            read = one;
    }
    return stores ? read : NULL;
}

/* One thread or warp does such things in order. Blocks would race, and might win in every trial. */
static void refuse_races(struct arena *arena, const struct ptx_function *kernel,
                         struct ptx_change *change)
{
    struct names own = followers(arena, kernel, "%tid.x", "u32 s32 b32 " ADDRESS_TYPES), seen = {0};
    FOR_EACH (one, kernel->instructions) {
        const char *symbol = ptx_operand(one, !ptx_is(one->opcode, "st red"));
        if (strchr(symbol, '%') || !names_add(arena, &seen, symbol))
            continue;
        struct names array = followers(arena, kernel, symbol, ADDRESS_TYPES);
        const struct ptx_instruction *read = shared_read(kernel, &array, &own);
        if (read)
            change_refuse(change, read, "a thread may read what another one writes");
        names_free(&array);
    }
    names_free(&own);
    names_free(&seen);
}

struct ptx_change ptx_stride_over_grid(struct arena *arena, const struct ptx *ptx,
                                       const struct ptx_function *kernel)
{
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    if (!reader_of(reach, "%tid.x") || !reader_of(reach, "%ntid.x") ||
        reader_of(reach, "ctaid|tid.y"))
        return (struct ptx_change){0};
    struct ptx_change change = renumber(arena, reach, in_grid, false);
    if (change.refusal)
        return change;
    const struct ptx *changed = ptx_parse(arena, ptx_edited(arena, ptx, change.edits));
    struct indexing found = indexing_of(changed, ptx_function_named(changed, kernel->name));
    if (found.axes[AXIS_X].by_block)
        change_refuse(&change, NULL, "a thread has data of its own, besides that of its loop");
    if (found.axes[AXIS_X].carries)
        change_refuse(&change, NULL, "it stores what it keeps from one element to the next");
    if (found.may_overrun)
        change_refuse(&change, NULL, "its compiled code may overrun an array with more threads");
    refuse_races(arena, kernel, &change);
    return change;
}
