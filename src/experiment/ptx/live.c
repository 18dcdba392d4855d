#include "experiment/ptx/live.h"

#include <string.h>

#define WORD_BITS 64
#define BIT(number) (UINT64_C(1) << (number) % WORD_BITS)

static void add_reads(uint64_t *set, const struct names *registers, const char *operand)
{
    /* Other names have the number after the last. */
    FOR_NAMES (number, registers, operand)
        set[number / WORD_BITS] |= BIT(number);
}

static void set_before(struct liveness live, const struct ptx_function *function, size_t place,
                       const struct names *registers, uint64_t *set)
{
    const struct ptx_instruction *one = &function->instructions.items[place];
    bool goes_on = one->predicate || !ptx_is(one->opcode, "bra ret exit");
    for (size_t word = 0; word < live.words; word++)
        set[word] = (goes_on ? live.sets[(place + 1) * live.words + word] : 0) |
                    (one->target != NO_TARGET ? live.sets[one->target * live.words + word] : 0);
    FOR_NAMES (number, registers, one->predicate ? "" : written_by(one))
        set[number / WORD_BITS] &= ~BIT(number);
    add_reads(set, registers, one->predicate);
    for (size_t i = *written_by(one) != '\0'; i < one->operands.count; i++)
        add_reads(set, registers, one->operands.items[i]);
}

struct liveness liveness_of(struct arena *arena, const struct ptx_function *function,
                            const struct names *registers)
{
    size_t words = registers->count / WORD_BITS + 1, count = function->instructions.count;
    struct liveness live = {arena_alloc(arena, (count + 1) * words, sizeof *live.sets), words};
    uint64_t *set = arena_alloc(arena, words, sizeof *set);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t place = count; place--;) {
            set_before(live, function, place, registers, set);
            grew |= memcmp(set, live.sets + place * words, words * sizeof *set) != 0;
            memcpy(live.sets + place * words, set, words * sizeof *set);
        }
    }
    return live;
}

bool is_live(struct liveness live, size_t instruction, size_t number)
{
    return live.sets[instruction * live.words + number / WORD_BITS] & BIT(number);
}
