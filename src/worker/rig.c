#include "worker/rig.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/launch.h"

#define OPERATIONS(identifier, name, flags, description) &mode_##identifier,
#define LEFT_OUT(identifier, name, flags, description) NULL,

/* In the order of modes[]. */
static const struct mode_ops *const operations[] = {
#if UMPROF_NO_MANAGED
    MANAGED_MODES(LEFT_OUT)
#else
    MANAGED_MODES(OPERATIONS)
#endif
        UNMANAGED_MODES(OPERATIONS)};

static const char *obstacle(const struct rig *rig)
{
    const struct device *device = &rig->gpu->device;
    unsigned flags = rig->mode->flags;
    if (!rig->ops)
        return "measured by a no-managed build: that preset fixes the limit on managed memory at 0";
    if ((flags & MODE_MANAGED) && device->managed_memory != 1)
        return "this GPU has no managed memory";
    if ((flags & MODE_CONCURRENT) && device->concurrent_managed_access != 1)
        return "this GPU cannot prefetch or take advice: it lacks concurrent managed access";
    if ((flags & MODE_HOST_RESIDENT) && device->can_map_host != 1)
        return "this GPU cannot map host memory";
    if ((flags & MODE_CHUNKED) && rig->job.chunk_unit == 0)
        return "this mode works in chunks, and this kernel cannot be split into them";
    return NULL;
}

bool rig_admit(struct rig *rig, struct error *err)
{
    rig->ops = operations[rig->mode - modes];
    const char *reason = obstacle(rig);
    return !reason || FAIL(err, ERROR_SKIP, "%s", reason);
}

void *rig_allocate(struct rig *rig, enum memory_kind kind, size_t bytes, struct error *err)
{
    const struct block *block = pool_take(&rig->gpu->pool, kind, bytes, err);
    if (!block)
        return NULL;
    rig->allocate_ns += block->allocate_ns;
    return block->address;
}

int64_t rig_data_bytes(const struct rig *rig)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < rig->job.array_count; i++)
        bytes += rig->job.arrays[i].scratch ? 0 : (int64_t)rig->job.arrays[i].bytes;
    return bytes;
}

size_t rig_result(const struct rig *rig)
{
    size_t i = 0;
    while (i + 1 < rig->job.array_count && !rig->job.arrays[i].written)
        i++;
    return i;
}

static bool allocate_array(struct rig *rig, size_t i, struct error *err)
{
    const struct job_array *array = &rig->job.arrays[i];
    if (array->scratch) {
        rig->device[i] = rig_allocate(rig, MEMORY_DEVICE, array->bytes, err);
        return rig->device[i] && CUDA_OK(cudaMemset(rig->device[i], 0, array->bytes), err);
    }
    if (rig->ops->host_memory == MEMORY_MANAGED)
        return true;
    rig->host[i] = rig_allocate(rig, rig->ops->host_memory, array->bytes, err);
    if (!rig->host[i] || !(rig->mode->flags & MODE_COPIES))
        return rig->host[i] != NULL;
    rig->device[i] = rig_allocate(rig, MEMORY_DEVICE, array->bytes, err);
    return rig->device[i] != NULL;
}

bool rig_open(struct rig *rig, struct error *err)
{
    int64_t data_bytes = rig_data_bytes(rig);
    int64_t device_bytes = rig->job.footprint_bytes;
    if (rig->mode->flags & MODE_HOST_RESIDENT)
        device_bytes -= data_bytes;
    if (!gpu_make_room(rig->gpu, data_bytes, device_bytes, err))
        return false;
    for (size_t i = 0; i < rig->job.array_count; i++)
        if (!allocate_array(rig, i, err))
            return false;
    /* Without concurrent access, the host must not touch managed memory while the GPU works. */
    return (!rig->ops->open || rig->ops->open(rig, err)) && cuda_wait(err);
}

void rig_close(struct rig *rig)
{
    (void)cudaDeviceSynchronize(); /* a failed trial may have left work behind */
    if (rig->ops->close)
        rig->ops->close(rig);
    gpu_end_point(rig->gpu);
}

static struct label shape(int64_t x, int64_t y)
{
    struct label label;
    if (y == 1)
        snprintf(label.text, sizeof label.text, "%" PRId64, x);
    else
        snprintf(label.text, sizeof label.text, "%dx%d", (int)x, (int)y);
    return label;
}

bool rig_launch(const struct rig *rig, struct job_span span, cudaStream_t stream, struct error *err)
{
    const struct job *job = &rig->job;
    const struct device *device = &rig->gpu->device;
    if (cuda_ok(job_launch(job, rig->device, span, stream), "the launch", err))
        return true;
    if (job->block_x * job->block_y > device->max_threads_per_block)
        return FAIL(err, ERROR_FAILED,
                    "a block of %" PRId64 " threads is over this GPU's limit of %" PRId64 ", so %s",
                    job->block_x * job->block_y, device->max_threads_per_block, err->text);
    if (job->grid_x < 1 || job->grid_x > device->max_grid_x || job->grid_y > device->max_grid_y)
        return FAIL(err, ERROR_FAILED,
                    "a grid of %s blocks is not between 1 and this GPU's limit of %s, so %s",
                    shape(job->grid_x, job->grid_y).text,
                    shape(device->max_grid_x, device->max_grid_y).text, err->text);
    return false;
}

bool rig_fill(struct rig *rig, struct error *err)
{
    /* The inputs' twins too, or those of an earlier trial would hide a missing copy. */
    for (size_t i = 0; i < rig->job.array_count; i++) {
        const struct job_array *array = &rig->job.arrays[i];
        if ((rig->mode->flags & MODE_COPIES) && !array->scratch &&
            !CUDA_OK(cudaMemset(rig->device[i], JOB_POISON_BYTE, array->bytes), err))
            return false;
    }
    job_fill(&rig->job, rig->seed, rig->host);
    return true;
}
