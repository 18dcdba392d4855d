/* staged: ordinary arrays go through a ring of small pinned slots. Threads copy each chunk into a
 * slot, the pipeline takes it to the GPU and back, and threads copy the result out. Only the
 * calling thread uses CUDA, so none waits for the driver's lock. */
#include <stdlib.h>

#include "gpu/machine.h"
#include "worker/copiers.h"
#include "worker/pipeline.h"

#define MOST_CHUNK_BYTES (4 << 20)
#define LEAST_CHUNK_BYTES (1 << 20)
#define TAPER 0.6
#define MOST_SLOTS 8
#define MOST_THREADS 15

struct slot {
    char *parts[JOB_MAX_ARRAYS];
    atomic_int pending; /* pieces being copied in or out */
};

struct staging {
    struct pipeline pipeline;
    struct copiers *copiers;
    struct slot slots[MOST_SLOTS]; /* chunk k uses slot k % slot_count */
    size_t slot_count;
};

/* How many chunks have reached each stage. Each is at most the one before it. */
struct progress {
    size_t filling, pushed, draining, finished;
};

static bool allocate_slots(struct staging *staging, struct rig *rig, struct error *err)
{
    size_t chunks = staging->pipeline.chunks.count, arrays = rig->job.array_count;
    size_t part_bytes = chunk_bytes(&staging->pipeline.chunks.items[0]); /* the largest */
    staging->slot_count = chunks < MOST_SLOTS ? chunks : MOST_SLOTS;
    char *ring = rig_allocate(rig, MEMORY_PINNED, staging->slot_count * arrays * part_bytes, err);
    for (size_t part = 0; ring && part < staging->slot_count * arrays; part++)
        staging->slots[part / arrays].parts[part % arrays] = ring + part * part_bytes;
    return ring != NULL;
}

/* One CPU is the caller's, and a thread with less than a few pieces is not worth waking. */
static int thread_count(const struct rig *rig)
{
    int64_t worthwhile = rig_data_bytes(rig) / (int64_t)(2 * COPIERS_PIECE_BYTES);
    int threads = machine_cpu_count() - 1;
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    return threads < worthwhile ? threads : (int)worthwhile;
}

static bool open_staged(struct rig *rig, struct error *err)
{
    struct staging *staging = rig->state = xcalloc(1, sizeof *staging);
    pipeline_cut(&staging->pipeline, &rig->job, MOST_CHUNK_BYTES, LEAST_CHUNK_BYTES, TAPER);
    staging->copiers = copiers_create(thread_count(rig));
    return allocate_slots(staging, rig, err) && pipeline_open(&staging->pipeline, rig, err);
}

static void close_staged(struct rig *rig)
{
    struct staging *staging = rig->state;
    if (!staging)
        return;
    copiers_destroy(staging->copiers);
    pipeline_close(&staging->pipeline);
    free(staging);
}

static struct slot *slot_of(struct staging *staging, size_t number)
{
    return &staging->slots[number % staging->slot_count];
}

static bool is_copied(struct staging *staging, size_t number)
{
    return atomic_load(&slot_of(staging, number)->pending) == 0;
}

static void start_filling(struct staging *staging, const struct rig *rig, size_t number)
{
    const struct chunk *chunk = &staging->pipeline.chunks.items[number];
    struct slot *slot = slot_of(staging, number);
    for (size_t i = 0; i < rig->job.array_count; i++)
        if (rig->job.arrays[i].read)
            copiers_queue(staging->copiers, slot->parts[i],
                          (char *)rig->host[i] + chunk_offset(chunk), chunk_bytes(chunk),
                          &slot->pending);
}

static void start_draining(struct staging *staging, const struct rig *rig, size_t number)
{
    const struct chunk *chunk = &staging->pipeline.chunks.items[number];
    struct slot *slot = slot_of(staging, number);
    size_t i = rig_result(rig);
    copiers_queue(staging->copiers, (char *)rig->host[i] + chunk_offset(chunk), slot->parts[i],
                  chunk_bytes(chunk), &slot->pending);
}

/* Moves each stage on by one chunk if it can. Never waits. */
static bool advance(struct staging *staging, const struct rig *rig, struct progress *at,
                    struct error *err)
{
    const struct pipeline *pipeline = &staging->pipeline;
    if (at->finished < at->draining && is_copied(staging, at->finished))
        at->finished++;
    if (at->filling < pipeline->chunks.count && at->filling < at->finished + staging->slot_count)
        start_filling(staging, rig, at->filling++);
    if (at->pushed < at->filling && is_copied(staging, at->pushed)) {
        if (!pipeline_push(pipeline, rig, &pipeline->chunks.items[at->pushed],
                           slot_of(staging, at->pushed)->parts, err))
            return false;
        at->pushed++;
    }
    if (at->draining < at->pushed) {
        cudaError_t status = cudaEventQuery(pipeline->chunks.items[at->draining].downloaded);
        if (status == cudaErrorNotReady)
            return true;
        if (!cuda_ok(status, "the work on the GPU", err))
            return false;
        start_draining(staging, rig, at->draining++);
    }
    return true;
}

static bool run_staged(struct rig *rig, struct error *err)
{
    struct staging *staging = rig->state;
    struct progress at = {0};
    bool ok = true;
    copiers_rouse(staging->copiers);
    while (ok && at.finished < staging->pipeline.chunks.count) {
        ok = advance(staging, rig, &at, err);
        copiers_idle(staging->copiers);
    }
    copiers_rest(staging->copiers);
    return ok;
}

static bool kernel_time(struct rig *rig, int64_t *ns, struct error *err)
{
    const struct staging *staging = rig->state;
    return pipeline_kernel_time(&staging->pipeline, ns, err);
}

const struct mode_ops mode_staged = {
    .host_memory = MEMORY_PAGEABLE,
    .open = open_staged,
    .close = close_staged,
    .prepare = rig_fill,
    .run = run_staged,
    .kernel_time = kernel_time,
};
