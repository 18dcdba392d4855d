/* What was measured at each instruction, summed for each source line at the end. The caller holds
 * the lock of lines.c. */
#ifndef UMPROF_CUPTI_LINES_TALLY_H
#define UMPROF_CUPTI_LINES_TALLY_H

#include <stddef.h>
#include <stdint.h>

#include "gpu/metrics_filter.h"

#define MOST_STALLS 32

struct weight {
    int64_t samples[MOST_STALLS]; /* by the number from tally_stall */
};

/* Keeps a copy of the cubin, if it has line information. It needs no lock. */
void tally_add_module(const char *cubin, size_t size);
/* The number of a stall reason. -1 if there are too many. */
int tally_stall(const char *name);
/* The weight of an instruction, valid until the next call. NULL if memory ran out. */
struct weight *tally_at(uint32_t cubin_crc, const char *name, uint64_t offset);
/* Writes a site row for each line of the kernels whose name matches, and returns their number. */
size_t tally_write(const struct metric_filter *filter);

#endif
