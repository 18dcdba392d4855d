/* Puts in the values of the arguments that a kernel divides by, or that count a short loop. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "experiment/ptx/constants.h"
#include "experiment/ptx/unroll.h"

/* Of a loop's bound. The compiler unrolls a longer loop only in part, as it does now. */
#define LARGEST_BOUND 64
/* Of an unrolled loop, before ptxas drops the copies that cannot run. */
#define MOST_INSTRUCTIONS 8000
#define MOST_CANDIDATES 64

/* A register that gets an argument whose value is known. */
struct candidate {
    struct fixed_argument argument;
    const struct ptx_instruction *load;
    const char *name;
};

struct candidates {
    LIST_OF(struct candidate);
};

/* The parameter that the name stands for, also as a register with its address. -1 if none. */
static int64_t parameter_at(const struct ptx_function *kernel, const char *address,
                            struct arena *arena)
{
    const char *prefix = arena_printf(arena, "%s_param_", kernel->name), *name;
    if (!ptx_next_name(&address, &name))
        return -1;
    size_t length = (size_t)(address - name);
    for (size_t i = 0; *name == '%' && i < kernel->instructions.count; i++) {
        const struct ptx_instruction *one = &kernel->instructions.items[i];
        if (strncmp(written_by(one), name, length) == 0 && !written_by(one)[length])
            name = ptx_is(one->opcode, "mov") ? ptx_operand(one, 1) : "";
    }
    return text_starts(name, prefix) ? strtoll(name + strlen(prefix), NULL, 10) : -1;
}

/* -1 if it varies, or was not seen. */
static int64_t steady_word(const struct argument_words *words, int64_t parameter, int64_t offset)
{
    int64_t value = -1;
    FOR_EACH (word, *words) {
        if (word->parameter != parameter || word->offset != offset)
            continue;
        if (word->varies || (value >= 0 && value != word->value))
            return -1;
        value = word->value;
    }
    return value;
}

static int64_t value_at(const struct argument_words *words, struct fixed_argument at)
{
    if (!words)
        return LARGEST_BOUND;
    return at.bytes == sizeof(uint32_t) || steady_word(words, at.parameter, at.offset + 4) == 0
               ? steady_word(words, at.parameter, at.offset)
               : -1;
}

static struct candidates find_candidates(struct arena *arena, struct constants *constants,
                                         const struct argument_words *words)
{
    struct candidates found = {0};
    const struct ptx_function *kernel = constants->model.function;
    FOR_EACH (one, kernel->instructions) {
        if (!ptx_is(one->opcode, "ld") || !ptx_has(one->opcode, "param") || one->predicate ||
            !ptx_has(one->opcode, "u32 s32 b32 " ADDRESS_TYPES))
            continue;
        const char *plus = strchr(address_of(one), '+');
        struct fixed_argument at = {parameter_at(kernel, address_of(one), arena),
                                    plus ? strtoll(plus + 1, NULL, 0) : 0,
                                    ptx_has(one->opcode, ADDRESS_TYPES) ? 8 : 4};
        FOR_NAMES (number, &constants->model.registers, written_by(one)) {
            const char *name = constants->model.registers.items[number];
            at.value = at.parameter < 0 ? -1 : value_at(words, at);
            if (found.count < MOST_CANDIDATES &&
                constants_set(constants, name,
                              (struct constant){true, at.value, (uint64_t)1 << found.count}))
                *LIST_PUSH(arena, found) = (struct candidate){at, one, name};
            at.offset += at.bytes;
        }
    }
    return found;
}

/* For each instruction that repeats a loop by a test of the argument, sets `bounds` to its value.
 * False if there is none. */
static bool find_loops(struct arena *arena, const struct ptx_function *kernel,
                       const struct candidate *bound, int64_t *bounds)
{
    bool found = false;
    if (bound->argument.value < 2 || bound->argument.value > LARGEST_BOUND)
        return false;
    struct names counts = followers(arena, kernel, bound->name, "u32 s32 b32 pred " ADDRESS_TYPES);
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        const struct ptx_instruction *one = &kernel->instructions.items[i];
        if (one->target <= i && one->predicate && names_meet(&counts, one->predicate)) {
            bounds[i] = bound->argument.value;
            found = true;
        }
    }
    names_free(&counts);
    return found;
}

/* A bound may be a radius, which takes twice as many rounds. nvcc has joined the rounds of an
 * innermost loop already. */
static void unroll_loops(struct arena *arena, const struct ptx *ptx,
                         const struct ptx_function *kernel, const int64_t *bounds,
                         struct ptx_change *change)
{
    const struct ptx_instruction *all = kernel->instructions.items;
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        bool is_outer = false;
        for (size_t inner = all[i].target; bounds[i] && inner < i; inner++)
            is_outer |= bounds[inner] > 0;
        change_unroll(arena, ptx, kernel, &all[i], is_outer ? 2 * bounds[i] + 1 : bounds[i],
                      MOST_INSTRUCTIONS, change);
    }
}

/* nvcc marks each loop that it has unrolled in part. */
static void allow_unrolling(struct arena *arena, const struct ptx *ptx,
                            const struct ptx_function *kernel, struct ptx_change *change)
{
    const char *end =
        ptx->text + kernel->instructions.items[kernel->instructions.count - 1].span.end;
    for (const char *at = ptx->text + kernel->directives.end;
         (at = memmem(at, (size_t)(end - at), NO_UNROLLING, strlen(NO_UNROLLING))); at++) {
        size_t start = (size_t)(at - ptx->text);
        change_replace(arena, change, (struct ptx_span){start, start + strlen(NO_UNROLLING)}, "");
    }
}

/* A launch with another value, which the log missed, must not run with this one. */
static const char *setting_of(struct arena *arena, const struct candidate *one)
{
    int bits = 8 * (int)one->argument.bytes;
    return arena_printf(arena,
                        " { .reg .pred p_; .reg .b%d v_; cvt.u%d.u%d v_, %s; setp.ne.u%d p_, v_, "
                        "%" PRId64 "; @p_ trap; cvt.u%d.u32 %s, %" PRId64 "; }",
                        bits, bits, bits, one->name, bits, one->argument.value, bits, one->name,
                        one->argument.value);
}

static void add_argument(struct arena *arena, const struct ptx *ptx,
                         const struct ptx_function *kernel, struct ptx_change *change,
                         struct fixed_argument one)
{
    one.is_member = strstr(
        ptx->text, arena_printf(arena, "%s_param_%" PRId64 "[", kernel->name, one.parameter));
    FOR_EACH (other, change->arguments)
        if (other->parameter == one.parameter && other->offset == one.offset)
            return;
    *LIST_PUSH(arena, change->arguments) = one;
}

struct ptx_change ptx_specialize(struct arena *arena, const struct ptx *ptx,
                                 const struct ptx_function *kernel,
                                 const struct argument_words *words)
{
    struct ptx_change change = {0};
    struct constants constants = constants_of(arena, kernel);
    struct candidates all = find_candidates(arena, &constants, words);
    uint64_t chosen = 0;
    int64_t *bounds = arena_alloc(arena, kernel->instructions.count + 1, sizeof *bounds);
    for (size_t i = 0; i < all.count; i++)
        chosen |= (uint64_t)find_loops(arena, kernel, &all.items[i], bounds) << i;
    if (chosen)
        allow_unrolling(arena, ptx, kernel, &change);
    constants_follow(&constants);
    FOR_EACH (one, kernel->instructions) {
        struct constant divisor = constant_divisor(&constants, one);
        chosen |= divisor.sources;
        if (divisor.sources || bounds[one - kernel->instructions.items])
            *LIST_PUSH(arena, change.changed) = one;
        if (divisor.sources)
            change_division(arena, &change, one, divisor.value);
    }
    const char *settings = ""; /* for one load, which may fill several registers */
    for (size_t i = 0; i < all.count; i++) {
        const struct candidate *one = &all.items[i];
        if (chosen >> i & 1) {
            add_argument(arena, ptx, kernel, &change, one->argument);
            settings = arena_printf(arena, "%s%s", settings, setting_of(arena, one));
        }
        if (*settings && (i + 1 == all.count || one[1].load != one->load)) {
            change_add_after(arena, &change, one->load, settings);
            settings = "";
        }
    }
    if (words) /* else the bounds are made up */
        unroll_loops(arena, ptx, kernel, bounds, &change);
    names_free(&constants.model.registers);
    return change;
}
