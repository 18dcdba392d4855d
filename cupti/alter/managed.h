/* Moving managed memory. The no-managed build has none of this: it refuses. */
#ifndef UMPROF_CUPTI_ALTER_MANAGED_H
#define UMPROF_CUPTI_ALTER_MANAGED_H

#include "cupti/alter/regions.h"

/* Whether this build and this device can prefetch. */
bool managed_can_prefetch(CUdevice device);
/* `device` may be CU_DEVICE_CPU. */
CUresult managed_prefetch(const struct region *region, CUdevice device, CUstream stream);
/* Whether that many bytes stay within umprof's limit, given the device memory that is there. */
bool managed_fits(size_t bytes, size_t available);
/* Whether the request says that the kernel's launch of that number faults on the region. */
bool managed_is_faulted(const struct region *region, bool is_argument, uint64_t kernel,
                        int64_t launch);

#endif
