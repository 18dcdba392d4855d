#include "worker/pool.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "worker/runtime.h"

static bool allocate(struct block *block, struct error *err)
{
    if (block->kind == MEMORY_DEVICE)
        return CUDA_OK(cudaMalloc(&block->address, block->bytes), err);
    if (block->kind == MEMORY_PINNED)
        return CUDA_OK(cudaHostAlloc(&block->address, block->bytes, cudaHostAllocMapped), err);
    return posix_memalign(&block->address, (size_t)sysconf(_SC_PAGESIZE), block->bytes) == 0 ||
           FAIL(err, ERROR_SKIP, "the host has no room for an array of %s",
                format_bytes((int64_t)block->bytes).text);
}

/* A failure to free shows as the error of the next call that matters. */
static void release(struct block *block)
{
    if (block->kind == MEMORY_DEVICE)
        (void)cudaFree(block->address);
    else if (block->kind == MEMORY_PINNED)
        (void)cudaFreeHost(block->address);
    else
        free(block->address);
    *block = (struct block){0};
}

static bool is_idle(const struct pool *pool, const struct block *block)
{
    return block->address && block->last_point < pool->point;
}

/* A free place, or else the idle block that is longest unused. */
static struct block *place_for_new(struct pool *pool)
{
    struct block *oldest = NULL;
    for (struct block *block = pool->blocks; block < pool->blocks + POOL_BLOCKS; block++) {
        if (!block->address)
            return block;
        if (is_idle(pool, block) && (!oldest || block->last_point < oldest->last_point))
            oldest = block;
    }
    return oldest;
}

const struct block *pool_take(struct pool *pool, enum memory_kind kind, size_t bytes,
                              struct error *err)
{
    for (struct block *block = pool->blocks; block < pool->blocks + POOL_BLOCKS; block++) {
        if (is_idle(pool, block) && block->kind == kind && block->bytes == bytes) {
            block->last_point = pool->point;
            return block;
        }
    }
    struct block *place = place_for_new(pool);
    if (!place) {
        error_set(err, ERROR_FAILED, "a point needs more than %d allocations", POOL_BLOCKS);
        return NULL;
    }
    release(place);
    struct block block = {.kind = kind, .bytes = bytes, .last_point = pool->point};
    int64_t start = monotonic_ns();
    if (!allocate(&block, err))
        return NULL;
    block.allocate_ns = monotonic_ns() - start;
    *place = block;
    return place;
}

static void trim(struct pool *pool, bool on_device, size_t budget)
{
    for (;;) {
        struct block *oldest = NULL;
        size_t held = 0;
        for (struct block *block = pool->blocks; block < pool->blocks + POOL_BLOCKS; block++) {
            if (!is_idle(pool, block) || (block->kind == MEMORY_DEVICE) != on_device)
                continue;
            held += block->bytes;
            if (!oldest || block->last_point < oldest->last_point)
                oldest = block;
        }
        if (!oldest || held <= budget)
            return;
        release(oldest);
    }
}

void pool_next_point(struct pool *pool, size_t host_budget, size_t device_budget)
{
    pool->point++;
    trim(pool, false, host_budget);
    trim(pool, true, device_budget);
}

void pool_free_idle(struct pool *pool)
{
    trim(pool, false, 0);
    trim(pool, true, 0);
}
