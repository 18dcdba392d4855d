/* A range profiler that keeps to CUPTI's order of calls. Every name that it knows counts N for the
 * Nth counted launch of a process. Its switches:
 *   STANDIN_CUPTI_REFUSE_COUNTERS=CODE  the CUptiResult of taking the counters; 0 grants them, and
 *                                       the default is that of a user without permission
 *   STANDIN_CUPTI_OLD_GPU=1             the GPU's architecture has no range profiler
 *   STANDIN_CUPTI_LOSE_RANGE=N          the Nth counted launch gives no range
 *   STANDIN_COUNT_NAME=N                what the metric NAME counts instead */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "tests/standin/cupti_state.h"

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    CUptiResult result = cuptiGetDeviceId(context, contextId);
    ++*contextId;
    return result;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    (void)context, (void)perThreadStream;
    *streamId = (uint32_t)(uintptr_t)stream;
    return CUPTI_SUCCESS;
}

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "gpu/metrics.h"

/* Defines a function whose parameter struct must state its size. */
#define CALL(function, type)                                                                  \
    static CUptiResult do_##function(__typeof__(type) *params);                               \
    CUptiResult function(__typeof__(type) *pParams)                                           \
    {                                                                                         \
        control_enter();                                                                      \
        control_require(pParams->structSize == type##_STRUCT_SIZE, #function " gets a size"); \
        return do_##function(pParams);                                                        \
    }                                                                                         \
    static CUptiResult do_##function(__typeof__(type) *params __attribute__((unused)))

enum stage {
    STAGE_NEW,
    STAGE_FREE,
    STAGE_ENABLED,
    STAGE_CONFIGURED,
    STAGE_STARTED,
    STAGE_STOPPED
};

static _Atomic enum stage stage;
static long launches;
static char handle; /* its address stands for every opaque object */

static CUptiResult advance(enum stage from, enum stage to)
{
    control_require(atomic_exchange(&stage, to) == from,
                    "the range profiler's calls come in order");
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params)
{
    return advance(STAGE_NEW, STAGE_FREE);
}

CALL(cuptiProfilerDeviceSupported, CUpti_Profiler_DeviceSupported_Params)
{
    params->sli = params->vGpu = params->confidentialCompute = params->cmp = params->wsl =
        CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    params->isSupported = params->architecture = control_switch("STANDIN_CUPTI_OLD_GPU", 0)
                                                     ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                                                     : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    return CUPTI_SUCCESS;
}

CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params)
{
    params->pChipName = "STANDIN";
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params)
{
    params->counterAvailabilityImageSize = 1;
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params)
{
    params->pHostObject = (void *)&handle;
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params)
{
    return CUPTI_SUCCESS;
}

/* It knows the names in umprof's own table, and any of a unit other than device memory. */
static bool is_known(const char *name)
{
    bool known_name = strncmp(name, "dram__", strlen("dram__")) != 0;
    for (size_t i = 0; i < metric_count; i++)
        known_name |= strstr(metric_table[i].formula, name) != NULL;

    return known_name;
}

CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
{
    for (size_t i = 0; i < params->numMetrics; i++)
        if (!is_known(params->ppMetricNames[i]))
            return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics_Params)
{
    static const char *names[] = {"dram__bytes_read", "smsp__inst_executed"};
    params->ppMetricNames = names;
    params->numMetrics = params->metricType == CUPTI_METRIC_TYPE_COUNTER ? COUNT_OF(names) : 0;
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostGetSubMetrics, CUpti_Profiler_Host_GetSubMetrics_Params)
{
    static const char *suffixes[] = {".avg", ".sum"};
    params->ppSubMetrics = suffixes;
    params->numOfSubmetrics = COUNT_OF(suffixes);
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostGetMetricProperties, CUpti_Profiler_Host_GetMetricProperties_Params)
{
    params->pDescription = "a stand-in's counter";
    params->pDimUnit = strstr(params->pMetricName, "bytes") ? "byte" : "";
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params)
{
    params->configImageSize = 1;
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
{
    return CUPTI_SUCCESS;
}

CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params)
{
    for (size_t i = 0; i < params->numMetrics; i++) {
        char name[2 * METRIC_NAME_SIZE];
        snprintf(name, sizeof name, "STANDIN_COUNT_%s", params->ppMetricNames[i]);
        params->pMetricValues[i] = (double)control_switch(name, launches);
    }
    return CUPTI_SUCCESS;
}

CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params)
{
    long refusal =
        control_switch("STANDIN_CUPTI_REFUSE_COUNTERS", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    if (refusal != CUPTI_SUCCESS)
        return (CUptiResult)refusal;
    params->pRangeProfilerObject = (void *)&handle;
    return advance(STAGE_FREE, STAGE_ENABLED);
}

CALL(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params)
{
    return advance(stage == STAGE_STOPPED ? STAGE_STOPPED : STAGE_ENABLED, STAGE_FREE);
}

CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params)
{
    params->counterDataSize = 1;
    return CUPTI_SUCCESS;
}

CALL(cuptiRangeProfilerCounterDataImageInitialize,
     CUpti_RangeProfiler_CounterDataImage_Initialize_Params)
{
    return CUPTI_SUCCESS;
}

CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params)
{
    return advance(stage == STAGE_STOPPED ? STAGE_STOPPED : STAGE_ENABLED, STAGE_CONFIGURED);
}

CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params)
{
    launches++;
    return advance(STAGE_CONFIGURED, STAGE_STARTED);
}

CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params)
{
    params->isAllPassSubmitted = 1;
    return advance(STAGE_STARTED, STAGE_STOPPED);
}

CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params)
{
    return advance(STAGE_STOPPED, STAGE_ENABLED);
}

CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params)
{
    params->numTotalRanges = launches != control_switch("STANDIN_CUPTI_LOSE_RANGE", 0);
    return CUPTI_SUCCESS;
}
#endif
