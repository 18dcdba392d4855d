#include "experiment/ptx/constants.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define OTHER_TYPES "f16 f16x2 bf16 bf16x2 f32 f64 pred u8 s8 b8 u16 s16 b16 hi sat cc"

__extension__ typedef unsigned __int128 wide;

struct constants constants_of(struct arena *arena, const struct ptx_function *function)
{
    struct constants constants = {model_of(arena, function)};
    constants.of = arena_alloc(arena, constants.model.registers.count + 1, sizeof *constants.of);
    return constants;
}

bool constants_set(struct constants *constants, const char *name, struct constant constant)
{
    size_t number = names_find(&constants->model.registers, name);
    if (constants->model.definitions[number] != 1 || constant.value < 0 ||
        constant.value > INT32_MAX)
        return false;
    constants->of[number] = constant;
    return true;
}

struct constant constant_at(const struct constants *constants, const char *operand)
{
    char *end;
    long long number = strtoll(operand, &end, 0);
    return end > operand && !*end ? (struct constant){number >= 0 && number <= INT32_MAX, number}
                                  : constants->of[names_find(&constants->model.registers, operand)];
}

/* Negative if it is not known. */
static int64_t result_of(const char *opcode, int64_t a, int64_t b)
{
    return ptx_is(opcode, "mov cvt")         ? a
           : ptx_is(opcode, "add")           ? a + b
           : ptx_is(opcode, "sub")           ? a - b
           : ptx_is(opcode, "mul")           ? a * b
           : ptx_is(opcode, "shl") && b < 32 ? a << b
           : ptx_is(opcode, "shr") && b < 32 ? a >> b
           : ptx_is(opcode, "div") && b      ? a / b
                                             : -1;
}

void constants_follow(struct constants *constants)
{
    FOR_EACH (one, constants->model.function->instructions) {
        struct constant a = constant_at(constants, ptx_operand(one, 1)),
                        b = constant_at(constants,
                                        one->operands.count > 2 ? ptx_operand(one, 2) : "0");
        if (a.is_known && b.is_known && !one->predicate && !ptx_has(one->opcode, OTHER_TYPES))
            constants_set(constants, written_by(one),
                          (struct constant){true, result_of(one->opcode, a.value, b.value),
                                            a.sources | b.sources});
    }
}

struct constant constant_divisor(const struct constants *constants,
                                 const struct ptx_instruction *one)
{
    struct constant divisor = constant_at(constants, ptx_operand(one, 2));
    return ptx_is(one->opcode, "div rem") && ptx_has(one->opcode, "u32 s32 u64 s64") &&
                   !one->predicate && divisor.is_known && divisor.value > 0
               ? divisor
               : (struct constant){0};
}

static wide factor_for(int64_t divisor, int shift)
{
    return ((wide)1 << shift) / (wide)divisor + 1;
}

/* Leaves n_ / divisor in q_, by the method of Granlund and Montgomery (1994). */
static const char *quotient_code(struct arena *arena, int64_t divisor, int bits, bool is_signed)
{
    if (divisor == 1 || (!is_signed && !(divisor & (divisor - 1))))
        return arena_printf(arena, "shr.u%d q_, n_, %d;", bits, __builtin_ctzll((uint64_t)divisor));
    const char *round_up =
        !is_signed
            ? ""
            : arena_printf(arena, " shr.u%d t_, n_, %d; add.s%d q_, q_, t_;", bits, bits - 1, bits);
    char sign = is_signed ? 's' : 'u';
    int shift = 0;
    while (factor_for(divisor, bits + shift) * (wide)divisor - ((wide)1 << (bits + shift)) >
           (wide)1 << (shift + is_signed))
        shift++;
    wide whole = factor_for(divisor, bits + shift);
    uint64_t factor = (uint64_t)whole & UINT64_MAX >> (64 - bits);
    if (!(whole >> (bits - is_signed)))
        return arena_printf(arena, "mul.hi.%c%d q_, n_, %#" PRIx64 "; shr.%c%d q_, q_, %d;%s", sign,
                            bits, factor, sign, bits, shift, round_up);
    /* The factor's highest bit does not fit, and n_ is added for that. */
    if (is_signed)
        return arena_printf(arena, "mad.hi.s%d q_, n_, %#" PRIx64 ", n_; shr.s%d q_, q_, %d;%s",
                            bits, factor, bits, shift, round_up);
    return arena_printf(arena,
                        "mul.hi.u%d t_, n_, %#" PRIx64 "; sub.u%d q_, n_, t_; shr.u%d q_, q_, 1; "
                        "add.u%d q_, q_, t_; shr.u%d q_, q_, %d;",
                        bits, factor, bits, bits, bits, bits, shift - 1);
}

void change_division(struct arena *arena, struct ptx_change *change,
                     const struct ptx_instruction *one, int64_t divisor)
{
    int bits = ptx_has(one->opcode, "u64 s64") ? 64 : 32;
    const char *last = ptx_is(one->opcode, "div")
                           ? arena_printf(arena, "mov.b%d %s, q_;", bits, written_by(one))
                           : arena_printf(arena, "mad.lo.s%d %s, q_, %" PRId64 ", n_;", bits,
                                          written_by(one), -divisor);
    change_replace(
        arena, change, (struct ptx_span){one->span.start, one->span.end + 1},
        arena_printf(arena, "{ .reg .b%d n_, q_, t_; mov.b%d n_, %s; %s %s }", bits, bits,
                     ptx_operand(one, 1),
                     quotient_code(arena, divisor, bits, ptx_has(one->opcode, "s32 s64")), last));
}
