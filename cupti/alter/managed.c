#include "cupti/alter/managed.h"

#include "base/units.h"
#include "model/modes.h"

bool managed_can_prefetch(CUdevice device)
{
    int concurrent = 0;
    return !UMPROF_NO_MANAGED &&
           CALL_OK(cuDeviceGetAttribute, &concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                   device) &&
           concurrent;
}

CUresult managed_prefetch(const struct region *region, CUdevice device, CUstream stream)
{
#if UMPROF_NO_MANAGED
    (void)region;
    (void)device;
    (void)stream;
    return CUDA_ERROR_NOT_SUPPORTED;
#else
    /* The first version of the call, which every driver has. CUDA 13 no longer declares it. */
    typedef CUresult prefetcher(CUdeviceptr, size_t, CUdevice, CUstream);
    prefetcher *prefetch = (prefetcher *)driver_find("cuMemPrefetchAsync");
    return prefetch ? prefetch(region->address, region->bytes, device, stream)
                    : CUDA_ERROR_NOT_SUPPORTED;
#endif
}

bool managed_fits(size_t bytes, size_t available)
{
    const char *text = getenv(MANAGED_LIMIT_VARIABLE);
    int64_t limit;
    if (text && parse_size(text, &limit, NULL) && bytes > (uint64_t)limit)
        return false;
    return bytes <= available / 100 * MANAGED_LIMIT_PERCENT;
}

bool managed_is_faulted(const struct region *region, bool is_argument, uint64_t kernel,
                        int64_t launch)
{
    for (uint32_t i = 0; region->kind == REGION_MANAGED && i < alteration.array_count; i++) {
        const struct faulted_array *array = &alteration.arrays[i];
        bool named = (uint64_t)array->bytes == region->bytes &&
                     (array->nth < 0 || array->nth == region->nth);
        if (array->kernel == kernel && launch < array->launches &&
            (array->bytes ? named : is_argument))
            return true;
    }
    return false;
}
