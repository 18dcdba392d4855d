#include "tests/kernels/device_job.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define GUARD_BYTES 4096
#define GUARD_BYTE 0x5a

bool cuda_succeeded(cudaError_t status, struct error *err)
{
    return status == cudaSuccess || FAIL(err, ERROR_FAILED, "%s", cudaGetErrorString(status));
}

bool device_job_fit(struct device_job *work, const struct point *request, struct error *err)
{
    *work = (struct device_job){0};
    int device, sm_count;
    if (!job_init(&work->job, request, err) || !cuda_succeeded(cudaGetDevice(&device), err) ||
        !cuda_succeeded(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, device),
                        err) ||
        !cuda_succeeded(job_resources(&work->job, &work->resources), err))
        return false;
    job_fit(&work->job, sm_count, work->resources.blocks_per_sm);
    return true;
}

bool device_job_allocate(struct device_job *work, struct error *err)
{
    for (size_t i = 0; i < work->job.array_count; i++) {
        const struct job_array *array = &work->job.arrays[i];
        size_t guarded = array->bytes + 2 * GUARD_BYTES;
        void *block;
        if (!cuda_succeeded(cudaMalloc(&block, guarded), err))
            return false;
        work->device[i] = (char *)block + GUARD_BYTES;
        if (!cuda_succeeded(cudaMemset(block, GUARD_BYTE, guarded), err))
            return false;
        if (!array->scratch)
            work->host[i] = xcalloc(array->bytes, 1);
        else if (!cuda_succeeded(cudaMemset(work->device[i], 0, array->bytes), err))
            return false;
    }
    return true;
}

void device_job_release(struct device_job *work)
{
    for (size_t i = 0; i < JOB_MAX_ARRAYS; i++) {
        if (work->device[i])
            cudaFree((char *)work->device[i] - GUARD_BYTES);
        free(work->host[i]);
        work->device[i] = work->host[i] = NULL;
    }
}

bool device_job_upload(const struct device_job *work, uint64_t seed, struct error *err)
{
    job_fill(&work->job, seed, work->host);
    for (size_t i = 0; i < work->job.array_count; i++) {
        const struct job_array *array = &work->job.arrays[i];
        if (!array->scratch && !cuda_succeeded(cudaMemcpy(work->device[i], work->host[i],
                                                          array->bytes, cudaMemcpyHostToDevice),
                                               err))
            return false;
    }
    return true;
}

static bool guard_holds(const char *guard, const char *array, struct error *err)
{
    char found[GUARD_BYTES], expected[GUARD_BYTES];
    memset(expected, GUARD_BYTE, GUARD_BYTES);
    if (!cuda_succeeded(cudaMemcpy(found, guard, GUARD_BYTES, cudaMemcpyDeviceToHost), err))
        return false;
    return memcmp(found, expected, GUARD_BYTES) == 0 ||
           FAIL(err, ERROR_FAILED, "a write went outside %s", array);
}

bool device_job_check(const struct device_job *work, uint64_t seed, struct error *err)
{
    if (!cuda_succeeded(cudaDeviceSynchronize(), err))
        return false;
    for (size_t i = 0; i < work->job.array_count; i++) {
        const struct job_array *array = &work->job.arrays[i];
        const char *device = work->device[i];
        if (!guard_holds(device - GUARD_BYTES, array->name, err) ||
            !guard_holds(device + array->bytes, array->name, err))
            return false;
        if (array->written &&
            !cuda_succeeded(cudaMemcpy(work->host[i], device, array->bytes, cudaMemcpyDeviceToHost),
                            err))
            return false;
    }
    return job_check(&work->job, seed, work->host, err);
}
