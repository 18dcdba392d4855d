/* A grid as a user asks for it, which may depend on the GPU and the kernel. */
#ifndef UMPROF_MODEL_GRID_RULE_H
#define UMPROF_MODEL_GRID_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* On every GPU so far. Larger blocks are valid requests: they show as failed launches. */
#define MAX_BLOCK_THREADS 1024
#define MAX_GRID_X INT64_C(2147483647)
#define MAX_GRID_Y INT64_C(65535)

enum grid_unit {
    GRID_BLOCKS = 1, /* 4096 */
    GRID_AUTO,       /* auto: the workload's own choice */
    GRID_COVER,      /* cover: so many blocks that no thread loops; for add, one element a thread */
    GRID_SMS,        /* sm, 2sm+1: multiples of the SM count */
    GRID_WAVES, /* wave, 0.5wave, 2waves-1: multiples of the blocks that the GPU holds at once */
};

struct grid_rule {
    enum grid_unit unit;
    double count;
    int64_t extra; /* blocks added to a multiple */
};

/* Reads point.grid_rule. Fails with ERROR_INPUT. */
bool grid_rule_parse(const char *text, struct grid_rule *rule, struct error *err);
/* Its blocks, from 1 to MAX_GRID_X. UNKNOWN for auto and cover, which only the kernel can say. */
int64_t grid_rule_blocks(const struct grid_rule *rule, int64_t sm_count, int64_t wave);

#endif
