/* Each register that holds a double gets a twin of type f32, since newer compilers declare both
 * doubles and addresses as b64. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "experiment/ptx/flow.h"
#include "gpu/line_cost.h"

#define TWIN "%%narrow_%s"
#define INTEGERS "s8 u8 s16 u16 s32 u32 s64 u64"
#define ARITHMETIC "add sub mul fma mad div rcp sqrt rsqrt neg abs min max copysign"

static bool is_name(const char *operand)
{
    const char *rest = operand, *name;
    return ptx_next_name(&rest, &name) && name == operand && !*rest;
}

static bool is_for_huge_angles(const struct ptx_function *function, size_t at)
{
    for (size_t i = at ? at - 1 : 0; i <= at + 1 && i < function->instructions.count; i++)
        if (text_equal(ptx_operand(&function->instructions.items[i], 2), HUGE_ANGLE_FACTOR))
            return true;
    return false;
}

/* The operands that are doubles, as bits, of an instruction that has a float form. Else 0. */
static unsigned double_operands(const struct ptx_instruction *one)
{
    const char *opcode = one->opcode;
    if (!ptx_has(opcode, "f64") || (ptx_is(opcode, "rcp rsqrt") && ptx_has(opcode, "ftz")))
        return 0; /* the second gives a seed of 20 bits */
    if (ptx_is(opcode, "cvt"))
        return (strstr(opcode, ".f64.") ? 1U : 0) | (text_ends(opcode, ".f64") ? 2U : 0);
    if (ptx_is(opcode, "setp testp"))
        return 2 | 4;
    if (ptx_is(opcode, "selp"))
        return 1 | 2 | 4;
    return ptx_is(opcode, ARITHMETIC " mov") ? ~0U : 0;
}

/* The same for a move of 64 bits that is given a double. */
static unsigned carried_operands(const struct ptx_instruction *one, const struct names *doubles)
{
    bool meets = false;
    if (!ptx_is(one->opcode, "mov selp") || !ptx_has(one->opcode, "b64"))
        return 0;
    for (size_t i = 0; i < 3 && i < one->operands.count; i++) {
        const char *operand = one->operands.items[i];
        if (!is_name(operand) && !text_starts(operand, "0d"))
            return 0;
        meets |= names_meet(doubles, operand);
    }
    return meets ? 1 | 2 | 4 : 0;
}

static unsigned operands_to_narrow(const struct ptx_function *function, size_t at,
                                   const struct names *doubles)
{
    const struct ptx_instruction *one = &function->instructions.items[at];
    unsigned operands = double_operands(one) | carried_operands(one, doubles);
    return operands && !is_for_huge_angles(function, at) ? operands : 0;
}

static bool is_among(unsigned operands, size_t number)
{
    return number < 4 && operands >> number & 1;
}

static struct names find_doubles(struct arena *arena, const struct ptx_function *function)
{
    struct names doubles = {0};
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t at = 0; at < function->instructions.count; at++) {
            const struct ptx_instruction *one = &function->instructions.items[at];
            unsigned operands = operands_to_narrow(function, at, &doubles);
            for (size_t i = 0; i < one->operands.count; i++)
                if (is_among(operands, i) && is_name(one->operands.items[i]))
                    grew |= names_add(arena, &doubles, one->operands.items[i]);
        }
    }
    return doubles;
}

/* NULL for a constant that no float is near. */
static const char *narrow_operand(struct arena *arena, const char *operand)
{
    if (is_name(operand))
        return arena_printf(arena, TWIN, operand + (*operand == '%'));
    char *end;
    double wide = 0;
    if (strncasecmp(operand, "0d", 2) == 0) {
        uint64_t bits = strtoull(operand + 2, &end, 16);
        memcpy(&wide, &bits, sizeof wide);
    } else {
        wide = strtod(operand, &end);
    }
    if (*end || (isfinite(wide) && wide != 0 && (fabs(wide) > FLT_MAX || fabs(wide) < FLT_MIN)))
        return NULL;
    float value = (float)wide;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return arena_printf(arena, "0f%08X", (unsigned)bits);
}

static const char *narrow_opcode(struct arena *arena, const char *opcode)
{
    if (ptx_is(opcode, "cvt") && ptx_has(opcode, "f32") && !ptx_has(opcode, "sat"))
        return "mov.f32";
    if (ptx_is(opcode, "cvt") && ptx_has(opcode, "f32"))
        return "cvt.sat.f32.f32";
    char *narrow = arena_strdup(arena, opcode);
    for (char *type; (type = strstr(narrow, ".f64")) || (type = strstr(narrow, ".b64"));)
        memcpy(type, ".f32", sizeof ".f32" - 1); /* NOLINT(*not-null-terminated-result) */
    return narrow;
}

static void narrow_instruction(struct arena *arena, const struct ptx_instruction *one,
                               unsigned operands, struct ptx_change *change)
{
    struct buffer text = {0};
    buffer_add(&text, narrow_opcode(arena, one->opcode));
    for (size_t i = 0; i < one->operands.count; i++) {
        const char *operand = one->operands.items[i];
        if (is_among(operands, i) && !(operand = narrow_operand(arena, operand)))
            change_refuse(change, one, "it has a constant that is outside the range of a float");
        buffer_printf(&text, "%s %s", i ? "," : "", operand ? operand : "");
    }
    change_replace(arena, change, one->span, buffer_keep(&text, arena));
    if (ptx_costs(one->opcode, ""))
        *LIST_PUSH(arena, change->changed) = one;
}

static bool touches_double(const struct ptx_instruction *one, const struct names *doubles)
{
    FOR_EACH (operand, one->operands)
        if (names_meet(doubles, *operand))
            return true;
    return ptx_has(one->opcode, "f64");
}

static const char *obstacle(const struct ptx_instruction *one)
{
    if (ptx_is(one->opcode, "ld st") && ptx_has(one->opcode, "param"))
        return "a double is passed to a function that it calls, such as pow";
    if (ptx_is(one->opcode, "ld ldu st atom red"))
        return "it loads or stores doubles";
    return "it works on the bits of a double, as exp, log and sin do";
}

static bool loads_argument(const struct ptx_function *function, const struct ptx_instruction *one)
{
    return function->is_kernel && ptx_is(one->opcode, "ld") && ptx_has(one->opcode, "param") &&
           ptx_has(one->opcode, "f64 b64") && !one->predicate && !strstr(address_of(one), "retval");
}

/* A kernel's argument is rounded as it is read. One load may fill several registers. */
static void narrow_argument(struct arena *arena, const struct ptx_instruction *load,
                            const struct names *doubles, struct ptx_change *change)
{
    const char *code = "";
    FOR_EACH (name, *doubles)
        if (has_name(written_by(load), *name))
            code = arena_printf(arena, "%s cvt.rn.f32.f64 %s, %s;", code,
                                narrow_operand(arena, *name), *name);
    change_add_after(arena, change, load, code);
    change->rounds_arguments = true;
}

static void narrow_function(struct arena *arena, const struct ptx_function *function,
                            struct ptx_change *change)
{
    struct names doubles = find_doubles(arena, function);
    const struct ptx_instruction *from_integer = NULL, *to_integer = NULL;
    for (size_t at = 0; at < function->instructions.count; at++) {
        const struct ptx_instruction *one = &function->instructions.items[at];
        unsigned operands = operands_to_narrow(function, at, &doubles);
        bool is_argument = loads_argument(function, one) && touches_double(one, &doubles);
        from_integer = is_argument ? one : from_integer; /* it may be a count */
        if (operands)
            narrow_instruction(arena, one, operands, change);
        else if (is_argument)
            narrow_argument(arena, one, &doubles, change);
        else if (touches_double(one, &doubles) && !is_for_huge_angles(function, at))
            change_refuse(change, one, obstacle(one));
        if (operands && ptx_is(one->opcode, "cvt") && ptx_has(one->opcode, INTEGERS))
            *(operands == 1 ? &from_integer : &to_integer) = one;
    }
    if (from_integer && to_integer)
        change_refuse(change, to_integer,
                      "it computes whole numbers with doubles, and a float holds only 7 digits");
    const struct ptx_instruction *end = converging_loop(arena, function, change, "f64");
    if (end)
        change_refuse(change, end,
                      "it has a loop that only a comparison of doubles can end, which might never "
                      "happen with floats");

    struct buffer twins = {0};
    FOR_EACH (name, doubles)
        buffer_printf(&twins, "\n.reg .f32 %s;", narrow_operand(arena, *name));
    if (doubles.count)
        change_add_first(arena, change, function, buffer_keep(&twins, arena));
    names_free(&doubles);
}

struct ptx_change ptx_narrow(struct arena *arena, const struct ptx *ptx,
                             const struct ptx_function *kernel)
{
    struct ptx_change change = {0};
    struct ptx_functions reach = ptx_reach(arena, ptx, kernel);
    FOR_EACH (function, reach)
        narrow_function(arena, *function, &change);
    return change.changed.count ? change : (struct ptx_change){0};
}
