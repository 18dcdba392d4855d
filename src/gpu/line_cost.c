#include "gpu/line_cost.h"

#include <ctype.h>

#include "gpu/ptx.h"

static const struct {
    size_t offset;
    const char *name;
} costs[LINE_COSTS] = {
    [COST_DIVISIONS] = {offsetof(struct site, divisions), "division"},
    [COST_ROOTS] = {offsetof(struct site, roots), "square root"},
    [COST_FP64] = {offsetof(struct site, fp64), "FP64 operation"},
    [COST_CONVERSIONS] = {offsetof(struct site, conversions), "FP64 conversion"},
    [COST_INTEGER_DIVISIONS] = {offsetof(struct site, integer_divisions), "integer division"},
    [COST_LOCAL] = {offsetof(struct site, local_accesses), "local-memory operation"},
    [COST_ATOMICS] = {offsetof(struct site, atomics), "atomic"},
    [COST_BARRIERS] = {offsetof(struct site, barriers), "barrier"},
    [COST_WASTED_SECTORS] = {offsetof(struct site, wasted_sectors), "wasted sector"},
    [COST_BANK_CONFLICTS] = {offsetof(struct site, bank_conflicts), "bank conflict"},
};

int64_t site_cost(const struct site *site, enum line_cost cost)
{
    return FIELD_OF(int64_t, site, &costs[cost]);
}

void site_set_cost(struct site *site, enum line_cost cost, int64_t count)
{
    *FIELD_AT(int64_t, site, &costs[cost]) = count;
}

const char *line_cost_name(enum line_cost cost)
{
    return costs[cost].name;
}

unsigned ptx_costs(const char *opcode, const char *last_operand)
{
    bool doubles = ptx_has(opcode, "f64"), real = doubles || ptx_has(opcode, "f32");
    bool exact = real && ptx_has(opcode, "rn rz rm rp");
    bool by_constant = isdigit((unsigned char)*last_operand) || *last_operand == '-';
    unsigned found = 0;
    if (exact && ptx_is(opcode, "div rcp"))
        found |= COST(COST_DIVISIONS);
    if (exact && ptx_is(opcode, "sqrt"))
        found |= COST(COST_ROOTS);
    if (doubles && ptx_is(opcode, "add sub mul fma mad div rcp sqrt rsqrt min max setp"))
        found |= COST(COST_FP64);
    if (doubles && ptx_is(opcode, "cvt"))
        found |= COST(COST_CONVERSIONS);
    if (!real && !by_constant && ptx_is(opcode, "div rem"))
        found |= COST(COST_INTEGER_DIVISIONS);
    if (ptx_is(opcode, "atom red"))
        found |= COST(COST_ATOMICS);
    if (ptx_is(opcode, "bar barrier") && !ptx_has(opcode, "warp"))
        found |= COST(COST_BARRIERS);
    return found;
}
