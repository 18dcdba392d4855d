/* The stand-in CUPTI's SASS metrics. As on an H200, each record holds one metric, only the first
 * flush of a process has any, and they are zeros while GPU work is traced.
 *   STANDIN_CUPTI_REFUSE_TRAFFIC=CODE  the CUptiResult of configuring them */
#include <cupti_sass_metrics.h>
#include <string.h>

#include "base/index.h"
#include "base/memory.h"
#include "tests/standin/cupti_state.h"

#define PREFIX "smsp__sass_"

struct count {
    char *function;
    uint32_t crc, offset;
    CUpti_SassMetrics_InstanceValue value;
};

static struct arena arena;
static LIST(struct count) counts;
static bool configured, enabled, flushed;

void feed_traffic(const char *function, uint32_t offset, const char *metric, uint64_t value)
{
    *LIST_PUSH(&arena, counts) = (struct count){arena_strdup(&arena, function),
                                                (uint32_t)sampling_module_crc(),
                                                offset,
                                                {hash_text(0, metric), value}};
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *pParams)
{
    pParams->metric.metricId = hash_text(0, pParams->pMetricName + strlen(PREFIX));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *pParams)
{
    control_require(!configured && pParams->numOfMetricConfig, "configure SASS metrics once");
    configured = true;
    return (CUptiResult)control_switch("STANDIN_CUPTI_REFUSE_TRAFFIC", CUPTI_SUCCESS);
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *pParams)
{
    control_require(configured && !enabled && pParams->ctx, "configure SASS metrics first");
    enabled = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *pParams)
{
    pParams->numOfPatchedInstructionRecords = flushed ? 0 : counts.count;
    pParams->numOfInstances = !flushed;
    return enabled ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *pParams)
{
    control_require(enabled && pParams->numOfPatchedInstructionRecords == counts.count,
                    "flush all SASS metrics before disabling them");
    CUpti_SassMetrics_Data *record = pParams->pMetricsData;
    FOR_EACH (count, counts) {
        record->functionName = count->function;
        record->cubinCrc = count->crc;
        record->pcOffset = count->offset;
        *record->pInstanceValues = count->value;
        if (control_records(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
            control_records(CUPTI_ACTIVITY_KIND_MEMCPY) ||
            control_records(CUPTI_ACTIVITY_KIND_MEMSET))
            record->pInstanceValues->value = 0;
        record++;
    }
    flushed = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *pParams)
{
    control_require(enabled && pParams->ctx, "disable only what was enabled");
    enabled = false;
    return CUPTI_SUCCESS;
}
