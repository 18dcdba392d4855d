/* The versions of CUPTI's records that are read. Each is the oldest that CUDA 12 delivers. Later
 * versions only append fields, so one build reads the records of any CUPTI of its major version. */
#ifndef UMPROF_CUPTI_RECORDS_H
#define UMPROF_CUPTI_RECORDS_H

#include <cupti.h>

typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 memset_record;
typedef CUpti_ActivityMemory3 memory_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityJit jit_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 unified_record;

#endif
