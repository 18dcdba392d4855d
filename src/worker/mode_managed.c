/* managed, prefetch, advise and device-init. Every managed-memory call of umprof is in this file,
 * and the no-managed preset compiles none of it.
 *
 * Each trial has new allocations. The driver remembers where a page has been, and treats one that
 * goes back and forth quickly as thrashing, so reused memory would measure the trial loop. */
#include "worker/rig.h"

#if !UMPROF_NO_MANAGED

#include <unistd.h>

#include "base/system.h"
#include "kernels/launch.h"

#define HOST cudaCpuDeviceId

#if CUDART_VERSION >= 13000
static struct cudaMemLocation location(int device)
{
    if (device == HOST)
        return (struct cudaMemLocation){.type = cudaMemLocationTypeHost};
    return (struct cudaMemLocation){.type = cudaMemLocationTypeDevice, .id = device};
}
#endif

static bool prefetch(const struct rig *rig, size_t i, int device, struct error *err)
{
    size_t bytes = rig->job.arrays[i].bytes;
#if CUDART_VERSION >= 13000
    return CUDA_OK(cudaMemPrefetchAsync(rig->host[i], bytes, location(device), 0, NULL), err);
#else
    return CUDA_OK(cudaMemPrefetchAsync(rig->host[i], bytes, device, NULL), err);
#endif
}

static bool advise(const struct rig *rig, size_t i, enum cudaMemoryAdvise advice, struct error *err)
{
    size_t bytes = rig->job.arrays[i].bytes;
    int device = (int)rig->gpu->device.ordinal;
#if CUDART_VERSION >= 13000
    return CUDA_OK(cudaMemAdvise(rig->host[i], bytes, advice, location(device)), err);
#else
    return CUDA_OK(cudaMemAdvise(rig->host[i], bytes, advice, device), err);
#endif
}

static bool within_device_limit(int64_t bytes, struct error *err)
{
    int64_t free_bytes = 0;
    if (!gpu_free_bytes(&free_bytes, err))
        return false;
    int64_t limit = free_bytes / 100 * MANAGED_LIMIT_PERCENT;
    return bytes <= limit ||
           FAIL(err, ERROR_SKIP,
                "needs %s of managed memory, over the limit of %s (%d%% of the GPU's free memory)",
                format_bytes(bytes).text, format_bytes(limit).text, MANAGED_LIMIT_PERCENT);
}

static bool within_limit(struct rig *rig, struct error *err)
{
    int64_t bytes = rig_data_bytes(rig);
    if (known(rig->managed_limit) && bytes > rig->managed_limit)
        return FAIL(err, ERROR_SKIP,
                    "needs %s of managed memory, over the limit of %s (--managed-limit or %s)",
                    format_bytes(bytes).text, format_bytes(rig->managed_limit).text,
                    MANAGED_LIMIT_VARIABLE);
    if (within_device_limit(bytes, err))
        return true;
    pool_free_idle(&rig->gpu->pool);
    return within_device_limit(bytes, err);
}

static void free_arrays(struct rig *rig)
{
    for (size_t i = 0; i < rig->job.array_count; i++) {
        if (rig->host[i]) {
            (void)cudaFree(rig->host[i]);
            rig->host[i] = rig->device[i] = NULL;
        }
    }
}

static bool allocate_arrays(struct rig *rig, struct error *err)
{
    bool first = !rig->host[rig_result(rig)];
    free_arrays(rig);
    if (!within_limit(rig, err))
        return false;
    int64_t start = monotonic_ns();
    for (size_t i = 0; i < rig->job.array_count; i++) {
        const struct job_array *array = &rig->job.arrays[i];
        if (array->scratch)
            continue;
        if (!CUDA_OK(cudaMallocManaged(&rig->host[i], array->bytes, cudaMemAttachGlobal), err))
            return false;
        rig->device[i] = rig->host[i];
    }
    if (first)
        rig->allocate_ns += monotonic_ns() - start;
    return true;
}

static bool allocate_and_fill(struct rig *rig, struct error *err)
{
    return allocate_arrays(rig, err) && rig_fill(rig, err);
}

static bool fill_on_device(struct rig *rig, struct error *err)
{
    return cuda_ok(job_fill_device(&rig->job, rig->seed, rig->device, NULL),
                   "filling the arrays on the GPU", err);
}

static bool prefetch_arrays(struct rig *rig, struct error *err)
{
    for (size_t i = 0; i < rig->job.array_count; i++)
        if (!rig->job.arrays[i].scratch && !prefetch(rig, i, (int)rig->gpu->device.ordinal, err))
            return false;
    return true;
}

/* Inputs are copied rather than moved, and the result belongs on the GPU. */
static bool advise_arrays(struct rig *rig, struct error *err)
{
    for (size_t i = 0; i < rig->job.array_count; i++) {
        const struct job_array *array = &rig->job.arrays[i];
        enum cudaMemoryAdvise advice =
            array->written ? cudaMemAdviseSetPreferredLocation : cudaMemAdviseSetReadMostly;
        if (!array->scratch && !advise(rig, i, advice, err))
            return false;
    }
    return true;
}

/* One byte of each page brings it all to the host, and leaves out the cost of using the values,
 * which no other mode is charged for. */
static bool read_result(struct rig *rig, struct error *err)
{
    (void)err;
    size_t i = rig_result(rig), bytes = rig->job.arrays[i].bytes;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const volatile char *result = rig->host[i];
    for (size_t offset = 0; offset < bytes; offset += page_bytes)
        (void)result[offset];
    (void)result[bytes - 1];
    return true;
}

/* While the result prefers the GPU, a read brings it back one page at a time from driver 590 on,
 * and on Grace Hopper only maps it where it is. */
static bool release_and_read_result(struct rig *rig, struct error *err)
{
    return advise(rig, rig_result(rig), cudaMemAdviseUnsetPreferredLocation, err) &&
           read_result(rig, err);
}

static bool prefetch_result(struct rig *rig, struct error *err)
{
    return prefetch(rig, rig_result(rig), HOST, err) && cuda_wait(err) && read_result(rig, err);
}

const struct mode_ops mode_managed = {
    .host_memory = MEMORY_MANAGED,
    .close = free_arrays,
    .prepare = allocate_and_fill,
    .to_host = read_result,
};

const struct mode_ops mode_prefetch = {
    .host_memory = MEMORY_MANAGED,
    .close = free_arrays,
    .prepare = allocate_and_fill,
    .to_device = prefetch_arrays,
    .to_host = prefetch_result,
};

const struct mode_ops mode_advise = {
    .host_memory = MEMORY_MANAGED,
    .close = free_arrays,
    .prepare = allocate_and_fill,
    .to_device = advise_arrays,
    .to_host = release_and_read_result,
};

const struct mode_ops mode_device_init = {
    .host_memory = MEMORY_MANAGED,
    .close = free_arrays,
    .prepare = allocate_arrays,
    .to_device = fill_on_device,
    .to_host = read_result,
};

#endif
