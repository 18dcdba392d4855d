/* Makes the PTX of a -G build one that ptxas optimises, and does two things that nvcc -O would have
 * done before. */
#include <string.h>

#include "base/text.h"
#include "experiment/ptx/constants.h"
#include "experiment/ptx/unroll.h"

/* Of an unrolled loop. */
#define MOST_INSTRUCTIONS 3000

/* A loop for debugging opens with its test. 0 unless that compares with a constant. */
static int64_t bound_of(const struct constants *constants, const struct ptx_instruction *last)
{
    const struct ptx_instruction *one =
        &constants->model.function->instructions.items[last->target];
    while (one < last && ptx_is(one->opcode, "mov"))
        one++;
    struct constant bound = constant_at(constants, ptx_operand(one, 2));
    return ptx_is(one->opcode, "setp") && bound.is_known ? bound.value : 0;
}

/* #pragma unroll 1 leaves its mark between the loop's label and its first instruction. A call hides
 * the loop's size, and ptxas fails on copies of some inline assembly, as of CUB's votes. */
static bool stays_rolled(const struct ptx *ptx, const struct ptx_instruction *first,
                         const struct ptx_instruction *last)
{
    static const char *const marks[] = {NO_UNROLLING, "// begin inline asm"};
    size_t start = first[-1].span.end;
    for (const struct ptx_instruction *one = first; one < last; one++)
        if (ptx_is(one->opcode, "call"))
            return true;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (memmem(ptx->text + start, last->span.end - start, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static void optimize_function(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *function, struct ptx_change *change)
{
    const struct ptx_instruction *all = function->instructions.items;
    struct constants constants = constants_of(arena, function);
    constants_follow(&constants);
    FOR_EACH (one, function->instructions) {
        struct constant divisor = constant_divisor(&constants, one);
        if (divisor.is_known)
            change_division(arena, change, one, divisor.value);
    }
    for (size_t i = function->instructions.count; i--;)
        if (all[i].target && all[i].target < i &&
            !stays_rolled(ptx, &all[all[i].target], &all[i]) &&
            change_unroll(arena, ptx, function, &all[i], bound_of(&constants, &all[i]),
                          MOST_INSTRUCTIONS, change))
            i = all[i].target;
    names_free(&constants.model.registers);
}

struct ptx_change ptx_optimize(struct arena *arena, const struct ptx *ptx,
                               const struct ptx_function *kernel)
{
    struct ptx_change change = {0};
    const char *line = ptx->text + ptx->target.start;
    size_t length = ptx->target.end - ptx->target.start;
    const char *word = ptx->debug ? memmem(line, length, "debug", strlen("debug")) : NULL;
    const char *comma = word ? memrchr(line, ',', (size_t)(word - line)) : NULL;
    if (!comma)
        return change;
    change_replace(arena, &change,
                   (struct ptx_span){(size_t)(comma - ptx->text),
                                     (size_t)(word - ptx->text) + strlen("debug")},
                   "");
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    if (reach.open) /* it may call any of them */
        FOR_EACH (function, ptx->functions)
            optimize_function(arena, ptx, function, &change);
    else
        FOR_EACH (function, reach)
            optimize_function(arena, ptx, *function, &change);
    return change;
}
