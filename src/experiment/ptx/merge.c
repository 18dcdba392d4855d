/* Makes one block of several. The last may stand for fewer, as the launch's dynamic shared memory
 * says: see merged_shape. A launch that was not changed has none, and still does all its work. */
#include "base/text.h"
#include "experiment/ptx/lockstep.h"
#include "experiment/ptx/renumber.h"

struct shape merged_shape(struct shape own, enum axis axis, uint32_t factor)
{
    struct shape merged = own;
    merged.grid[axis] = (own.grid[axis] + factor - 1) / factor;
    merged.dynamic_shared = 1 + merged.grid[axis] * factor - own.grid[axis];
    return merged;
}

static const char *old_grid_code(struct arena *arena, const char *grid, const char *factor)
{
    return arena_printf(arena,
                        ".reg .b32 %s; { .reg .b32 a_, b_, c_; .reg .pred p_; "
                        "mov.u32 a_, %s; mov.u32 b_, %s; mov.u32 c_, %%dynamic_smem_size; "
                        "mad.lo.u32 b_, a_, b_, 1; sub.u32 b_, b_, c_; setp.ne.u32 p_, c_, 0; "
                        "selp.b32 %s, b_, a_, p_; }",
                        OLD_GRID, grid, factor, OLD_GRID);
}

/* A block that holds a lock might now wait for one that wants it. */
static void refuse_waiting(struct arena *arena, struct ptx_functions reach,
                           struct ptx_change *change)
{
    const struct ptx_instruction *odd =
        reader_of(reach, "ctaid$|cluster|%smid|%clock|%globaltimer|_smem_size");
    if (odd)
        change_refuse(change, odd, "it asks where or when its block runs");
    FOR_EACH (function, reach)
        FOR_EACH (one, (*function)->instructions)
            if (uses_result(arena, *function, one))
                change_refuse(change, one, USES_ATOMIC_RESULT);
}

struct ptx_change ptx_pack(struct arena *arena, const struct ptx *ptx,
                           const struct ptx_function *kernel)
{
    static const struct replacement packed[] = {{"%ctaid.x", "mov.u32 a_, %umprof_block;"},
                                                {"%nctaid.x", "mov.u32 a_, " OLD_GRID ";"},
                                                {NULL}};
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    if (!reader_of(reach, "%ctaid.x"))
        return (struct ptx_change){0};
    struct ptx_change change = renumber(arena, reach, packed, false);
    refuse_waiting(arena, reach, &change);
    if (reader_of(reach, "%ntid.z") || ptx_has_directive(ptx, kernel, "maxntid reqntid"))
        change_refuse(&change, NULL, HAS_ONE_BLOCK_SIZE);
    change_add_first(
        arena, &change, kernel,
        arena_printf(arena,
                     "%s .reg .b32 %%umprof_block; { .reg .b32 a_, b_, c_; .reg .pred p_; "
                     "mov.u32 a_, %%ctaid.x; mov.u32 b_, %%ntid.z; mov.u32 c_, %%tid.z; "
                     "mad.lo.u32 %%umprof_block, a_, b_, c_; "
                     "setp.ge.u32 p_, %%umprof_block, %s; @p_ ret; }",
                     old_grid_code(arena, "%nctaid.x", "%ntid.z"), OLD_GRID));
    return change;
}

struct ptx_change ptx_coarsen(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *kernel, enum axis axis)
{
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    const struct ptx_instruction *reader =
        reader_of(reach, arena_printf(arena, "%%ctaid.%c", "xyz"[axis]));
    if (!reader)
        return (struct ptx_change){0};
    struct ptx_change change = {0};
    refuse_teamwork(reach, false, &change);
    refuse_waiting(arena, reach, &change);
    *LIST_PUSH(arena, change.changed) = reader;
    lockstep_edit(arena, ptx, kernel, axis,
                  old_grid_code(arena, arena_printf(arena, "%%nctaid.%c", "xyz"[axis]),
                                arena_printf(arena, "%d", COARSE_BLOCKS)),
                  &change);
    return change;
}
