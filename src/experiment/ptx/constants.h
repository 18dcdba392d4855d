/* The integers of one function of PTX that are known before it runs, and dividing by them. */
#ifndef UMPROF_EXPERIMENT_PTX_CONSTANTS_H
#define UMPROF_EXPERIMENT_PTX_CONSTANTS_H

#include "experiment/ptx/model_run.h"

/* Only numbers from 0 to INT32_MAX count, which mean the same in every type. */
struct constant {
    bool is_known;
    int64_t value;
    uint64_t sources; /* the bits of those that it was worked out from */
};

struct constants {
    struct model model;
    struct constant *of; /* each register */
};

/* None is known yet. Free its model's registers. */
struct constants constants_of(struct arena *arena, const struct ptx_function *function);
/* False if the register is set more than once, and so is no constant. */
bool constants_set(struct constants *constants, const char *name, struct constant constant);
/* Finds those that follow from literals and from the known ones. */
void constants_follow(struct constants *constants);
struct constant constant_at(const struct constants *constants, const char *operand);

/* What the instruction divides by, if it is a division of integers or a remainder. */
struct constant constant_divisor(const struct constants *constants,
                                 const struct ptx_instruction *one);
/* Makes it multiply and shift instead. nvcc does that in an earlier step than ptxas. */
void change_division(struct arena *arena, struct ptx_change *change,
                     const struct ptx_instruction *one, int64_t divisor);

#endif
