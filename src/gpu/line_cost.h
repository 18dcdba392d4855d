/* What can be expensive on a kernel's source line. Each has a count in struct site. */
#ifndef UMPROF_GPU_LINE_COST_H
#define UMPROF_GPU_LINE_COST_H

#include "model/model.h"

enum line_cost {
    COST_DIVISIONS,
    COST_ROOTS,
    COST_FP64,
    COST_CONVERSIONS,
    COST_INTEGER_DIVISIONS,
    COST_LOCAL,
    COST_ATOMICS,
    COST_BARRIERS,
    COST_WASTED_SECTORS,
    COST_BANK_CONFLICTS,
    LINE_COSTS
};

/* A set of costs is a sum of these. */
#define COST(cost) (1U << (cost))
/* These are counted while a launch runs. The others are read from the code. */
#define TRAFFIC_COSTS (COST(COST_WASTED_SECTORS) | COST(COST_BANK_CONFLICTS))

/* The site's count, which may be UNKNOWN. */
int64_t site_cost(const struct site *site, enum line_cost cost);
void site_set_cost(struct site *site, enum line_cost cost, int64_t count);
/* In the singular; an s makes the plural. */
const char *line_cost_name(enum line_cost cost);

/* The costs of a PTX instruction, given from its opcode on, and its last operand. Local memory is
 * left out, since only ptxas knows what stays in registers. */
unsigned ptx_costs(const char *opcode, const char *last_operand);

/* sinf, cosf and tanf multiply by this double, between two conversions, for huge angles only. */
#define HUGE_ANGLE_FACTOR "0d3BF921FB54442D19"

#endif
