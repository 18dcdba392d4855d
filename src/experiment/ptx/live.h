/* Which registers of one function of PTX may still be read, from each instruction on. */
#ifndef UMPROF_EXPERIMENT_PTX_LIVE_H
#define UMPROF_EXPERIMENT_PTX_LIVE_H

#include "experiment/ptx/flow.h"

struct liveness {
    uint64_t *sets; /* a bit for each register, for each instruction */
    size_t words;   /* in a set */
};

/* `registers` must have all that the function writes. */
struct liveness liveness_of(struct arena *arena, const struct ptx_function *function,
                            const struct names *registers);
/* Whether the value that the register has before that instruction may be read. */
bool is_live(struct liveness live, size_t instruction, size_t number);

#endif
