/* What the host and the kernel of compare.cu share. */
#ifndef UMPROF_CUPTI_ALTER_COMPARE_H
#define UMPROF_CUPTI_ALTER_COMPARE_H

#include "model/difference.h"

/* Takes an array of struct chunk, and fills an array of struct difference: one block for each. */
#define COMPARE_KERNEL "umprof_compare"
#define COMPARE_THREADS 512

struct chunk {
    const unsigned char *before, *expected, *found;
    uint64_t bytes;
};

#endif
