/* Which kernels a warp or the grid may take over from one thread. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "experiment/ptx/team.h"
#include "gpu/occupancy.h"

#define MOST_LOOPS 32

/* All the loops that hold no other. */
static struct shared_loops innermost_loops(struct arena *arena, const struct ptx_function *kernel,
                                           struct ptx_change *change)
{
    struct shared_loops loops = {0};
    struct model model = model_of(arena, kernel);
    struct kernel_arrays arrays = kernel_arrays_of(arena, kernel);
    const struct ptx_instruction *all = kernel->instructions.items;
    for (size_t i = 0; i < kernel->instructions.count && !change->refusal; i++) {
        if (all[i].target > i ||
            (loops.count && loops.items[loops.count - 1].loop.last >= all + all[i].target))
            continue;
        struct loop loop = loop_ending_at(kernel, i);
        struct rounds rounds =
            loop.first ? rounds_of(arena, &model, arrays, loop)
                       : (struct rounds){.refusal = "its loop can end early, or calls a function",
                                         all + i};
        if (rounds.refusal)
            change_refuse(change, rounds.reason, rounds.refusal);
        else if (loops.count == MOST_LOOPS)
            change_refuse(change, NULL, "it has too many loops");
        else
            *LIST_PUSH(arena, loops) = rounds;
    }
    kernel_arrays_free(arrays);
    names_free(&model.registers);
    return loops;
}

/* The last instruction before `end`, and from `first` on, with this opcode and second source. */
static const struct ptx_instruction *last_with(const struct ptx_instruction *first,
                                               const struct ptx_instruction *end,
                                               const char *opcode, const char *source)
{
    while (end-- > first)
        if (text_equal(end->opcode, opcode) && text_equal(ptx_operand(end, 2), source))
            return end;
    return NULL;
}

/* Whether the register is a counter of the loop, and is otherwise only tested for 0. */
static bool only_counts(const struct ptx_function *kernel, const struct rounds *rounds,
                        const char *name)
{
    bool counts = false;
    FOR_EACH (counter, rounds->counters)
        counts |= text_equal(counter->name, name);
    FOR_EACH (one, kernel->instructions)
        if (reads_register(one, name) && (one < rounds->loop.first || one > rounds->loop.last))
            counts &= ptx_is(one->opcode, "setp") && text_equal(ptx_operand(one, 2), "0");
    return counts;
}

/* Whether the comparison only lets the next instruction branch past the loop. */
static bool only_skips(const struct ptx_function *kernel, const struct ptx_instruction *comparison,
                       struct loop loop)
{
    const struct ptx_instruction *branch = comparison + 1;
    FOR_EACH (one, kernel->instructions)
        if (reads_register(one, written_by(comparison)) != (one == branch))
            return false;
    return !branch->is_negated && branch->target != NO_TARGET &&
           kernel->instructions.items + branch->target > loop.last;
}

/* Where the compiler unrolls a loop that need not start at 0, another loop first takes the odd
 * rounds. That one now takes all but whole turns of the warp, so a short row is shared only once.
 */
static void widen_odd_rounds(struct arena *arena, const struct ptx_function *kernel,
                             const struct rounds *odd, const struct rounds *unrolled,
                             struct ptx_change *change)
{
    int64_t pieces = unrolled->pieces;
    const char *mask = arena_printf(arena, "%" PRId64, pieces - 1);
    const struct ptx_instruction *all = kernel->instructions.items,
                                 *count = last_with(all, odd->loop.first, "and.b32", mask),
                                 *skip = last_with(odd->loop.last, unrolled->loop.first,
                                                   "setp.lt.u32", mask);
    if (odd->pieces > 1 || pieces == 1 || pieces & (pieces - 1) || !count || !skip ||
        !only_counts(kernel, odd, written_by(count)) || !only_skips(kernel, skip, unrolled->loop))
        return;
    const struct ptx_instruction *both[] = {count, skip};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        change_replace(arena, change, both[i]->span,
                       arena_printf(arena, "%s %s, %s, %" PRId64, both[i]->opcode,
                                    written_by(both[i]), ptx_operand(both[i], 1),
                                    pieces * WARP_SIZE - 1));
}

static struct ptx_change share_loops(struct arena *arena, const struct ptx *ptx,
                                     const struct ptx_function *kernel, const struct team *team,
                                     struct shared_loops *loops)
{
    bool has_loop = false;
    FOR_EACH (one, kernel->instructions)
        has_loop |= one->starts_loop;
    if (!has_loop)
        return (struct ptx_change){0};
    struct ptx_change change =
        renumber(arena, ptx_reach(arena, ptx, kernel), team->replacements, false);
    change.changed.count = 0;
    FOR_EACH (one, kernel->instructions) {
        if (ptx_is(one->opcode, "call brx sust sured cp") || ptx_has(one->opcode, "local"))
            change_refuse(&change, one, USES_STACK);
        if (uses_result(arena, kernel, one))
            change_refuse(&change, one, USES_ATOMIC_RESULT);
    }
    *loops = innermost_loops(arena, kernel, &change);
    if (!change.refusal)
        team_take_over(arena, ptx, kernel, team, *loops, &change);
    return change;
}

/* Whether the compiler may have copied it out of the loop, for the rounds that are left over. */
static bool is_copy_from(struct loop loop, const struct ptx_instruction *copy)
{
    FOR_EACH_IN (one, loop)
        if (text_equal(one->opcode, copy->opcode) && one->line == copy->line &&
            text_equal(one->file, copy->file))
            return true;
    return false;
}

static size_t writes_in(struct loop loop)
{
    size_t writes = 0;
    FOR_EACH_IN (one, loop)
        writes += writes_memory(one);
    return writes;
}

/* Blocks cannot wait for each other. So beside one loop there may only be the rounds that unrolling
 * it leaves over, and loads from arrays that it does not write. */
static const struct ptx_instruction *
beyond_one_loop(struct arena *arena, const struct ptx_function *kernel, struct shared_loops loops)
{
    const struct ptx_instruction *found = NULL;
    struct kernel_arrays arrays = kernel_arrays_of(arena, kernel);
    struct loop longest = loops.items->loop;
    FOR_EACH (rounds, loops)
        longest = writes_in(rounds->loop) > writes_in(longest) ? rounds->loop : longest;
    size_t left_over = 0;
    FOR_EACH (one, kernel->instructions) {
        if (one >= longest.first && one <= longest.last)
            continue;
        bool is_foreign =
            *address_of(one) && !ptx_has(one->opcode, "param const") && !is_copy_from(longest, one);
        bool meets = is_foreign && writes_memory(one);
        for (const struct ptx_instruction *write = longest.first;
             is_foreign && write < longest.last; write++)
            meets |= writes_memory(write) && may_be_one_array(arrays_at(arrays, address_of(one)),
                                                              arrays_at(arrays, address_of(write)));
        left_over += writes_memory(one);
        if (meets || (one->starts_loop && !is_in_shared_loop(loops, one)) ||
            (writes_memory(one) && left_over >= writes_in(longest))) {
            found = one;
            break;
        }
    }
    kernel_arrays_free(arrays);
    return found;
}

struct ptx_change ptx_share_with_grid(struct arena *arena, const struct ptx *ptx,
                                      const struct ptx_function *kernel)
{
    struct shared_loops loops = {0};
    if (reader_of(ptx_reach(arena, ptx, kernel), "tid|ctaid|%clock|%globaltimer"))
        return (struct ptx_change){0};
    struct ptx_change change = share_loops(arena, ptx, kernel, &team_grid, &loops);
    if (change.refusal || !loops.count)
        return change;
    FOR_EACH (rounds, loops)
        FOR_EACH (total, rounds->totals)
            change_refuse(&change, total->update, "its loop gathers a total from all rounds");
    const struct ptx_instruction *more = beyond_one_loop(arena, kernel, loops);
    if (more)
        change_refuse(&change, more, "it does more than run one loop");
    if (ptx_has_directive(ptx, kernel, "maxntid reqntid"))
        change_refuse(&change, NULL, HAS_ONE_BLOCK_SIZE);
    return change;
}

/* With other rounding, a loop around a sum might never end. */
static void refuse_converging(struct arena *arena, const struct ptx_function *kernel,
                              struct ptx_change *change)
{
    struct ptx_change sums = {0};
    FOR_EACH (sum, change->updates[COMBINES_SUM])
        if (ptx_has((*sum)->opcode, "f32 f64"))
            *LIST_PUSH(arena, sums.changed) = *sum;
    const struct ptx_instruction *end = converging_loop(arena, kernel, &sums, "f32 f64");
    if (end)
        change_refuse(change, end, "with other rounding, its outer loop might never end");
}

static struct ptx_span body_of(const struct ptx_function *kernel)
{
    const struct ptx_instruction *last =
        &kernel->instructions.items[kernel->instructions.count - 1];
    return (struct ptx_span){kernel->directives.end, last->span.end + 1};
}

struct ptx_change ptx_share_with_warp(struct arena *arena, const struct ptx *ptx,
                                      const struct ptx_function *kernel)
{
    struct shared_loops loops = {0};
    if (reader_of(ptx_reach(arena, ptx, kernel), "id.y|id.z|%clock|%globaltimer"))
        return (struct ptx_change){0};
    struct ptx_change kept = ptx_keep_sums(arena, ptx, kernel);
    bool keeps_sums = kept.edits.count && !kept.refusal;
    const struct ptx *source =
        keeps_sums ? ptx_parse(arena, ptx_edited(arena, ptx, kept.edits)) : ptx;
    const struct ptx_function *function = ptx_function_named(source, kernel->name);
    struct ptx_change change = share_loops(arena, source, function, &team_warp, &loops);
    for (size_t i = 1; i < loops.count; i++)
        widen_odd_rounds(arena, function, &loops.items[i - 1], &loops.items[i], &change);
    refuse_converging(arena, function, &change);
    if (ptx_has_directive(ptx, kernel, "reqntid"))
        change_refuse(&change, NULL, HAS_ONE_BLOCK_SIZE);
    if (!keeps_sums || change.refusal)
        return change;
    /* The text before and after the body is as it was. */
    const char *text = ptx_edited(arena, source, change.edits);
    struct ptx_span body = body_of(kernel);
    size_t length = body.end - body.start + strlen(text) - strlen(ptx->text);
    change.edits = (struct ptx_edits){0};
    change_replace(arena, &change, body, arena_strndup(arena, text + body.start, length));
    return change;
}
