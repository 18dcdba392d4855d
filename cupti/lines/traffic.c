#include "cupti/lines/method.h"

#if __has_include(<cupti_sass_metrics.h>)

#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdlib.h>

#include "cupti/lines/tally.h"

enum {
    TOUCHED,
    NEEDED,
    METRICS
};

static const char *const names[METRICS] = {"smsp__sass_sectors_mem_global",
                                           "smsp__sass_sectors_mem_global_ideal"};

struct counting {
    CUcontext context;
    uint32_t device;
    CUpti_SassMetrics_Config metrics[METRICS];
};

static CUptiResult configure(struct counting *counting)
{
    CUptiResult result = cuptiProfilerInitialize(
        &(CUpti_Profiler_Initialize_Params){CUpti_Profiler_Initialize_Params_STRUCT_SIZE});
    if (result == CUPTI_SUCCESS)
        result = cuptiGetDeviceId(counting->context, &counting->device);
    CUpti_Device_GetChipName_Params chip = {CUpti_Device_GetChipName_Params_STRUCT_SIZE, NULL,
                                            counting->device};
    if (result == CUPTI_SUCCESS)
        result = cuptiDeviceGetChipName(&chip);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < METRICS; i++) {
        CUpti_SassMetrics_GetProperties_Params about = {
            CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE, NULL, chip.pChipName, names[i]};
        result = cuptiSassMetricsGetProperties(&about);
        counting->metrics[i] = (CUpti_SassMetrics_Config){
            about.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    if (result != CUPTI_SUCCESS)
        return result;
    return cuptiSassMetricsSetConfig(
        &(CUpti_SassMetricsSetConfig_Params){CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE, NULL,
                                             METRICS, counting->metrics, counting->device});
}

static CUptiResult start(CUcontext context, void **state)
{
    struct counting *counting = calloc(1, sizeof *counting);
    if (!counting)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    counting->context = context;
    CUptiResult result = configure(counting);
    if (result == CUPTI_SUCCESS)
        result = cuptiSassMetricsEnable(&(CUpti_SassMetricsEnable_Params){
            CUpti_SassMetricsEnable_Params_STRUCT_SIZE, NULL, context, .enableLazyPatching = 1});
    if (result == CUPTI_SUCCESS)
        *state = counting;
    else
        free(counting);
    return result;
}

static void add_record(const struct counting *counting, const CUpti_SassMetrics_Data *record,
                       size_t value_count)
{
    for (size_t i = 0; i < value_count; i++) {
        const CUpti_SassMetrics_InstanceValue *value = &record->pInstanceValues[i];
        struct weight *weight =
            value->value ? tally_at(record->cubinCrc, record->functionName, record->pcOffset)
                         : NULL;
        if (weight && value->metricId == counting->metrics[TOUCHED].metricId)
            weight->sectors += (int64_t)value->value;
        else if (weight && value->metricId == counting->metrics[NEEDED].metricId)
            weight->needed_sectors += (int64_t)value->value;
    }
}

static void flush(const struct counting *counting)
{
    CUpti_SassMetricsGetDataProperties_Params size = {
        CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE, NULL, counting->context};
    if (cuptiSassMetricsGetDataProperties(&size) != CUPTI_SUCCESS ||
        !size.numOfPatchedInstructionRecords || !size.numOfInstances)
        return;
    size_t count = size.numOfPatchedInstructionRecords, each = size.numOfInstances;
    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * each, sizeof *values);
    if (records && values) {
        for (size_t i = 0; i < count; i++)
            records[i] =
                (CUpti_SassMetrics_Data){sizeof *records, .pInstanceValues = values + i * each};
        if (cuptiSassMetricsFlushData(&(CUpti_SassMetricsFlushData_Params){
                CUpti_SassMetricsFlushData_Params_STRUCT_SIZE, NULL, counting->context, count, each,
                records}) == CUPTI_SUCCESS)
            for (size_t i = 0; i < count; i++)
                add_record(counting, &records[i], each);
    }
    free(records);
    free(values);
}

static void stop(void *state)
{
    struct counting *counting = state;
    flush(counting);
    cuptiSassMetricsDisable(&(CUpti_SassMetricsDisable_Params){
        CUpti_SassMetricsDisable_Params_STRUCT_SIZE, NULL, counting->context});
    cuptiSassMetricsUnsetConfig(&(CUpti_SassMetricsUnsetConfig_Params){
        CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE, NULL, counting->device});
    free(counting);
}

const struct method traffic_method = {"cuptiSassMetricsEnable", start, NULL, stop};

#else /* before CUDA 12.2 */

const struct method traffic_method = {NULL};

#endif
