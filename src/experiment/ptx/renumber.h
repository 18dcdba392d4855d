/* Gives a kernel's threads other numbers, by replacing what it reads from the special registers. */
#ifndef UMPROF_EXPERIMENT_PTX_RENUMBER_H
#define UMPROF_EXPERIMENT_PTX_RENUMBER_H

#include "experiment/ptx/flow.h"

/* A list ends with an empty row. */
struct replacement {
    const char *name;
    const char *code; /* leaves the value in a_ */
};

/* The first instruction that reads a register with one of the marks, or NULL. */
const struct ptx_instruction *reader_of(struct ptx_functions reach, const char *marks);
/* Refuses a kernel whose threads work together. With `keeps_blocks`, each thread stays in its
 * block, so they may share memory between barriers. */
void refuse_teamwork(struct ptx_functions reach, bool keeps_blocks, struct ptx_change *change);
/* It makes that refusal too. */
struct ptx_change renumber(struct arena *arena, struct ptx_functions reach,
                           const struct replacement *replacements, bool keeps_blocks);

#endif
