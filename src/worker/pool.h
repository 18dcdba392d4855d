/* Pageable, pinned and device memory that is kept from one point to the next, since pinning a
 * gigabyte takes longer than measuring it. Managed memory is never kept: see mode_managed.c. */
#ifndef UMPROF_WORKER_POOL_H
#define UMPROF_WORKER_POOL_H

#include "base/error.h"
#include "model/model.h"

#define POOL_BLOCKS 64

struct block {
    void *address; /* page-aligned on the host; NULL for a free place */
    enum memory_kind kind;
    size_t bytes;
    int64_t allocate_ns; /* what it took when it was new */
    int64_t last_point;  /* the pool's `point` when it was last taken */
};

/* Zero-initialise it. */
struct pool {
    struct block blocks[POOL_BLOCKS];
    int64_t point; /* counts pool_next_point */
};

/* A block of exactly that size, with any content, until pool_next_point. NULL on failure. */
const struct block *pool_take(struct pool *pool, enum memory_kind kind, size_t bytes,
                              struct error *err);
/* Takes all blocks back, and frees those longest unused until the rest is within the budgets. */
void pool_next_point(struct pool *pool, size_t host_budget, size_t device_budget);
/* Frees the blocks that the current point has not taken. */
void pool_free_idle(struct pool *pool);

#endif
