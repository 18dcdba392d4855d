#include "worker/gpu.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "gpu/machine.h"
#include "worker/describe.h"

/* Memory that is kept between points, on each side: a share of what there is, up to a cap. */
#define KEPT_SHARE 0.25
#define KEPT_MOST_BYTES 0x1p33
/* Past this share of the host's available memory, Linux may swap or kill. */
#define HOST_USABLE_SHARE 0.9

/* Its first launch loads the gate's kernel, which no trial should wait for. */
static bool create_gate(struct gpu *gpu, struct error *err)
{
    void *host = NULL, *device = NULL;
    if (!CUDA_OK(cudaHostAlloc(&host, sizeof(struct gate), cudaHostAllocMapped), err))
        return false;
    gpu->gate = host;
    gpu->gate->open = 1;
    if (!CUDA_OK(cudaHostGetDevicePointer(&device, host, 0), err))
        return false;
    gpu->device_gate = device;
    return cuda_ok(gate_launch(device, 0, NULL), "a trial launch", err) && cuda_wait(err);
}

static bool equip(struct gpu *gpu, struct error *err)
{
    if (CUDA_OK(cudaEventCreate(&gpu->start), err) && CUDA_OK(cudaEventCreate(&gpu->stop), err) &&
        (gpu->device.can_map_host != 1 || create_gate(gpu, err)))
        return true;
    return FAIL(err, ERROR_NO_GPU, "%s cannot be used: %s", gpu->device.name, err->text);
}

struct gpu *gpu_open(int ordinal, struct error *err)
{
    int64_t start = monotonic_ns();
    if (!cuda_enter(ordinal, err))
        return NULL;
    struct gpu *gpu = xcalloc(1, sizeof *gpu);
    gpu->context_ns = monotonic_ns() - start;
    if (describe_gpu(ordinal, &gpu->arena, &gpu->device, err) && equip(gpu, err))
        return gpu;
    gpu_close(gpu);
    return NULL;
}

void gpu_close(struct gpu *gpu)
{
    if (!gpu)
        return;
    pool_next_point(&gpu->pool, 0, 0);
    if (gpu->start)
        (void)cudaEventDestroy(gpu->start);
    if (gpu->stop)
        (void)cudaEventDestroy(gpu->stop);
    if (gpu->gate)
        (void)cudaFreeHost(gpu->gate);
    arena_free(&gpu->arena);
    free(gpu);
}

bool gpu_free_bytes(int64_t *bytes, struct error *err)
{
    size_t free_bytes = 0, total_bytes = 0;
    bool ok = CUDA_OK(cudaMemGetInfo(&free_bytes, &total_bytes), err);
    *bytes = (int64_t)free_bytes;
    return ok;
}

static bool has_room(int64_t host_bytes, int64_t device_bytes, struct error *err)
{
    int64_t free_bytes = 0;
    if (!gpu_free_bytes(&free_bytes, err))
        return false;
    if (device_bytes > free_bytes)
        return FAIL(err, ERROR_SKIP, "needs %s of device memory, and %s is free",
                    format_bytes(device_bytes).text, format_bytes(free_bytes).text);
    int64_t usable = integer_of(HOST_USABLE_SHARE * real_of(machine_available_bytes()));
    if (known(usable) && host_bytes > usable)
        return FAIL(err, ERROR_SKIP, "needs %s of host memory, and %s is available",
                    format_bytes(host_bytes).text, format_bytes(usable).text);
    return true;
}

bool gpu_make_room(struct gpu *gpu, int64_t host_bytes, int64_t device_bytes, struct error *err)
{
    if (has_room(host_bytes, device_bytes, err))
        return true;
    pool_free_idle(&gpu->pool);
    return has_room(host_bytes, device_bytes, err);
}

static size_t budget(double total_bytes)
{
    return (size_t)fmin(KEPT_SHARE * total_bytes, KEPT_MOST_BYTES);
}

void gpu_end_point(struct gpu *gpu)
{
    double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    pool_next_point(&gpu->pool, budget(host_bytes), budget(real_of(gpu->device.memory_bytes)));
}
