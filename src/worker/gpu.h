/* The GPU that the worker measures on, and what it keeps there between points. */
#ifndef UMPROF_WORKER_GPU_H
#define UMPROF_WORKER_GPU_H

#include "base/memory.h"
#include "worker/gate.h"
#include "worker/pool.h"
#include "worker/runtime.h"

struct gpu {
    struct device device;
    struct arena arena; /* lives as long as the GPU is open */
    struct pool pool;
    int64_t context_ns;
    cudaEvent_t start, stop;         /* around a kernel */
    struct gate *gate, *device_gate; /* NULL if the GPU cannot map host memory */
};

/* Makes the GPU current. NULL on failure. */
struct gpu *gpu_open(int ordinal, struct error *err);
/* Takes NULL too. */
void gpu_close(struct gpu *gpu);

/* Fails with ERROR_SKIP unless that much is free, after giving up kept memory if need be. */
bool gpu_make_room(struct gpu *gpu, int64_t host_bytes, int64_t device_bytes, struct error *err);
bool gpu_free_bytes(int64_t *bytes, struct error *err);
/* Takes back the memory of a point, keeping some for the next. */
void gpu_end_point(struct gpu *gpu);

#endif
