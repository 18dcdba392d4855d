/* What is expensive about each instruction of a kernel. A cubin with line information holds its
 * PTX, and says which line of that each instruction came from. */
#ifndef UMPROF_CUPTI_LINES_COSTS_H
#define UMPROF_CUPTI_LINES_COSTS_H

#include "gpu/cubin_elf.h"

#define INSTRUCTION_BYTES 16

struct instruction_costs {
    unsigned costs;   /* of the operation that it is a part of; see gpu/line_cost.h */
    unsigned counted; /* the same, for one instruction of each operation */
    /* It is in a routine of the compiler's for these costs, such as the rare cases of a division.
     * The routine has no line. */
    bool in_routine;
    bool calls_power; /* the only such routine for COST_FP64 */
};

struct kernel_costs {
    struct instruction_costs *items; /* for the caller to free */
    size_t count;                    /* 0 if the cubin does not say */
};

struct kernel_costs costs_read(const struct elf *cubin, const char *function);

#endif
