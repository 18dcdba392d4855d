#include "cupti/lines/traffic.h"

#include "cupti/counters/plan.h"

#if HAVE_RANGE_PROFILER

#include <cupti_sass_metrics.h>
#include <stdlib.h>

#include "cupti/driver.h"
#include "cupti/lines/tally.h"

static const struct {
    enum line_cost cost;
    const char *taken, *needed;
} kinds[] = {
    {COST_WASTED_SECTORS, "smsp__sass_sectors_mem_global", "smsp__sass_sectors_mem_global_ideal"},
    {COST_BANK_CONFLICTS, "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
     "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
};

/* For each kind that the chip has: what is taken, and then what is needed. */
static CUpti_SassMetrics_Config configs[2 * COUNT_OF(kinds)];
static enum line_cost costs[COUNT_OF(kinds)];
static size_t config_count;
static bool has_counts;

static bool find_metric(const char *chip, const char *name, CUpti_SassMetrics_Config *found)
{
    PARAMS(SassMetrics_GetProperties, about, .pChipName = chip, .pMetricName = name);
    bool exists = cuptiSassMetricsGetProperties(&about) == CUPTI_SUCCESS;

    *found = (CUpti_SassMetrics_Config){about.metric.metricId,
                                        CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    return exists;
}

CUptiResult traffic_begin(CUcontext context, CUdevice device, const char *chip)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        costs[config_count / 2] = kinds[i].cost;
        if (find_metric(chip, kinds[i].taken, &configs[config_count]) &&
            find_metric(chip, kinds[i].needed, &configs[config_count + 1]))
            config_count += 2;
    }
    PARAMS(SassMetricsSetConfig, config, .numOfMetricConfig = config_count, .pConfigs = configs,
           .deviceIndex = (uint32_t)device);
    PARAMS(SassMetricsEnable, enable, .ctx = context, .enableLazyPatching = true);
    CUptiResult result =
        config_count ? cuptiSassMetricsSetConfig(&config) : CUPTI_ERROR_INVALID_METRIC_NAME;

    return result == CUPTI_SUCCESS ? cuptiSassMetricsEnable(&enable) : result;
}

static void add_value(const CUpti_SassMetrics_Data *record, CUpti_SassMetrics_InstanceValue value)
{
    struct weight *weight =
        value.value ? tally_at(record->cubinCrc, record->functionName, record->pcOffset) : NULL;

    for (size_t i = 0; weight && i < config_count; i++) {
        if (configs[i].metricId != value.metricId)
            continue;
        has_counts = true;
        weight->counted |= COST(costs[i / 2]);
        weight->excess[costs[i / 2]] += i % 2 ? -(int64_t)value.value : (int64_t)value.value;
    }
}

static CUptiResult add_records(CUcontext context, size_t count, size_t each)
{
    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * each, sizeof *values);
    PARAMS(SassMetricsFlushData, flush, .ctx = context, .numOfPatchedInstructionRecords = count,
           .numOfInstances = each, .pMetricsData = records);
    CUptiResult result = CUPTI_ERROR_OUT_OF_MEMORY;

    if (records && values) {
        for (size_t i = 0; i < count; i++)
            records[i] =
                (CUpti_SassMetrics_Data){sizeof *records, .pInstanceValues = values + i * each};
        result = cuptiSassMetricsFlushData(&flush);
        for (size_t i = 0; result == CUPTI_SUCCESS && i < count * each; i++)
            add_value(&records[i / each], values[i]);
    }
    free(records);
    free(values);
    return result;
}

CUptiResult traffic_end(CUcontext context)
{
    __typeof__(&cuCtxSynchronize) synchronize = DRIVER(cuCtxSynchronize);
    PARAMS(SassMetricsGetDataProperties, size, .ctx = context);
    PARAMS(SassMetricsDisable, disable, .ctx = context);

    if (synchronize)
        synchronize();
    CUptiResult result = cuptiSassMetricsGetDataProperties(&size);
    if (result == CUPTI_SUCCESS && size.numOfPatchedInstructionRecords && size.numOfInstances)
        result = add_records(context, size.numOfPatchedInstructionRecords, size.numOfInstances);
    cuptiSassMetricsDisable(&disable);
    return result;
}

bool traffic_has_counts(void)
{
    return has_counts;
}

#endif
