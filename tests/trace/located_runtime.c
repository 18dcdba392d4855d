#include "tests/trace/located_runtime.h"

#include "base/system.h"
#include "tests/standin/cupti_feed.h"

void cudaStart(void)
{
    feed_driver_init(&(struct feed_driver){0});
}

/* Not under the real name, which no object of the no-managed preset may refer to. */
void cudaManagedArray(uint64_t address, int64_t bytes)
{
    feed_api_enter("cudaMallocManaged");
    feed_allocate(MEMORY_MANAGED, 0, address, bytes);
    feed_api_exit(0);
}

void cudaMemcpy(void)
{
    feed_api_enter(__func__);
    feed_api_exit(0);
}

void cudaDeviceSynchronize(void)
{
    feed_api_enter(__func__);
    feed_api_exit(0);
}

void cudaSetDevice(int error)
{
    feed_api_enter(__func__);
    feed_api_exit(error);
}

void cudaFaultOnCpu(uint64_t address)
{
    feed_unified(&(struct feed_unified){ACTIVITY_CPU_FAULT, .address = address,
                                        .value = (intptr_t)__builtin_return_address(0) - 1,
                                        .start_ns = realtime_ns()});
}

void cudaFaultOnGpu(uint64_t address)
{
    int64_t now = realtime_ns();
    feed_unified(&(struct feed_unified){ACTIVITY_GPU_FAULT, .address = address, .value = 1,
                                        .start_ns = now, .end_ns = now + 1});
}
