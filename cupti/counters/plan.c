#include "cupti/counters/plan.h"

#if HAVE_RANGE_PROFILER

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cupti_profiler_host.h>

#include "base/text.h"

static const char *const usual_suffixes[CUPTI_METRIC_TYPE__COUNT] = {
    [CUPTI_METRIC_TYPE_COUNTER] = ".sum",
    [CUPTI_METRIC_TYPE_RATIO] = ".ratio",
    [CUPTI_METRIC_TYPE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

struct names {
    const char **items; /* CUPTI's own */
    size_t count;
};

static CUptiResult host_open(const char *chip, const uint8_t *availability,
                             CUpti_Profiler_Host_Object **host)
{
    PARAMS(Profiler_Host_Initialize, params, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
           .pChipName = chip, .pCounterAvailabilityImage = availability);
    CUptiResult result = cuptiProfilerHostInitialize(&params);

    *host = result == CUPTI_SUCCESS ? params.pHostObject : NULL;
    return result;
}

static void host_close(CUpti_Profiler_Host_Object *host)
{
    PARAMS(Profiler_Host_Deinitialize, params, .pHostObject = host);

    if (host)
        cuptiProfilerHostDeinitialize(&params);
}

static CUptiResult host_add(CUpti_Profiler_Host_Object *host, const char **names, size_t count)
{
    PARAMS(Profiler_Host_ConfigAddMetrics, params, .pHostObject = host, .ppMetricNames = names,
           .numMetrics = count);

    return cuptiProfilerHostConfigAddMetrics(&params);
}

/* Its strings are empty where CUPTI gives none. CUDA 12 answers only for a name with a suffix. */
static CUpti_Profiler_Host_GetMetricProperties_Params properties(const struct plan *plan,
                                                                 const char *name)
{
    PARAMS(Profiler_Host_GetMetricProperties, params, .pHostObject = plan->host,
           .pMetricName = name);
    bool found = cuptiProfilerHostGetMetricProperties(&params) == CUPTI_SUCCESS;

    if (!found || !params.pDescription)
        params.pDescription = "";
    if (!found || !params.pDimUnit)
        params.pDimUnit = "";
    return params;
}

static const char *modern_unit(const struct plan *plan, const char *name)
{
    char total[2 * METRIC_NAME_SIZE];

    snprintf(total, sizeof total, "%.*s.sum", (int)strcspn(name, "."), name);

    const char *dimension = properties(plan, total).pDimUnit;
    bool bytes = strcmp(dimension, "byte") == 0;

    if (strstr(name, ".pct"))
        return "%";
    if (strstr(name, ".per_second"))
        return bytes ? "B/s" : NULL;
    if (strstr(name, ".per_cycle") || strstr(name, ".peak_"))
        return NULL;
    if (bytes)
        return "B";
    return strcmp(dimension, "nanosecond") == 0 ? "ns" : NULL;
}

/* The position of an input, or their count. */
static size_t input_position(const struct plan *plan, const char *name)
{
    size_t at = 0;

    while (at < plan->input_count && strcmp(plan->inputs[at], name) != 0)
        at++;
    return at;
}

struct search {
    struct plan *plan;
    const char *chip;
    const uint8_t *availability;
    bool tries_each;                   /* name; otherwise the chip is taken to know them all */
    CUpti_Profiler_Host_Object *trial; /* opened on demand */
    CUptiResult failure;
};

/* After one bad name a host object refuses all others, so names are tried on one of their own. */
static bool chip_knows(struct search *search, const char *name)
{
    if (!search->trial && search->failure == CUPTI_SUCCESS)
        search->failure = host_open(search->chip, search->availability, &search->trial);
    if (search->trial && host_add(search->trial, &name, 1) == CUPTI_SUCCESS)
        return true;
    host_close(search->trial);
    search->trial = NULL;
    return false;
}

/* A metric_lookup that makes each name that the chip knows an input. */
static bool try_input(void *context, const char *name, double *value)
{
    struct search *search = context;
    struct plan *plan = search->plan;

    *value = 1;
    if (input_position(plan, name) < plan->input_count)
        return true;
    if (search->tries_each && !chip_knows(search, name))
        return false;

    const char **inputs = realloc(plan->inputs, (plan->input_count + 1) * sizeof *inputs);
    char *copy = inputs ? strdup(name) : NULL;
    if (inputs)
        plan->inputs = inputs;
    if (!copy) {
        search->failure = CUPTI_ERROR_OUT_OF_MEMORY;
        return false;
    }
    plan->inputs[plan->input_count++] = copy;
    return true;
}

static struct planned_metric resolve(struct search *search, const char *name)
{
    const struct metric *row = metric_find(name);
    struct planned_metric metric = {.name = name, .formula = row ? row->formula : name};
    double unused;

    if (metric_evaluate(metric.formula, try_input, search, &unused))
        metric.unit = row ? row->unit : modern_unit(search->plan, name);
    else
        metric.formula = NULL;
    return metric;
}

static CUptiResult make_config(struct plan *plan)
{
    PARAMS(Profiler_Host_GetConfigImageSize, size, .pHostObject = plan->host);
    CUptiResult result = host_add(plan->host, plan->inputs, plan->input_count);

    if (result == CUPTI_SUCCESS)
        result = cuptiProfilerHostGetConfigImageSize(&size);
    if (result != CUPTI_SUCCESS)
        return result;
    plan->config_size = size.configImageSize;
    plan->config = calloc(plan->config_size, 1);
    if (!plan->config)
        return CUPTI_ERROR_OUT_OF_MEMORY;

    PARAMS(Profiler_Host_GetConfigImage, image, .pHostObject = plan->host,
           .configImageSize = plan->config_size, .pConfigImage = plan->config);
    return cuptiProfilerHostGetConfigImage(&image);
}

static CUptiResult attempt(struct plan *plan, const char *chip, const uint8_t *availability,
                           const struct metric_list *list, bool tries_each)
{
    struct search search = {plan, chip, availability, tries_each};

    *plan = (struct plan){.metrics = calloc(list->count + 1, sizeof *plan->metrics)};
    if (!plan->metrics)
        return CUPTI_ERROR_OUT_OF_MEMORY;

    CUptiResult result = host_open(chip, availability, &plan->host);
    if (result != CUPTI_SUCCESS)
        return result;
    for (; plan->metric_count < list->count; plan->metric_count++)
        plan->metrics[plan->metric_count] = resolve(&search, list->names[plan->metric_count]);
    host_close(search.trial);
    if (search.failure != CUPTI_SUCCESS)
        return search.failure;
    return plan->input_count ? make_config(plan) : CUPTI_SUCCESS;
}

/* Trying each name takes ten times as long, and is seldom needed. */
CUptiResult plan_make(struct plan *plan, const char *chip, const uint8_t *availability,
                      const struct metric_list *list)
{
    struct plan quick;

    if (attempt(&quick, chip, availability, list, false) == CUPTI_SUCCESS) {
        *plan = quick;
        return CUPTI_SUCCESS;
    }
    plan_free(&quick);
    return attempt(plan, chip, availability, list, true);
}

void plan_free(struct plan *plan)
{
    host_close(plan->host);
    for (size_t i = 0; i < plan->input_count; i++)
        free((char *)plan->inputs[i]);
    free(plan->inputs);
    free(plan->metrics);
    free(plan->config);
    *plan = (struct plan){0};
}

struct readings {
    const struct plan *plan;
    double *values; /* of its inputs */
};

static bool read_input(void *context, const char *name, double *value)
{
    const struct readings *readings = context;
    size_t at = input_position(readings->plan, name);

    if (at == readings->plan->input_count)
        return false;
    *value = readings->values[at];
    return true;
}

CUptiResult plan_evaluate(const struct plan *plan, const uint8_t *counts, size_t size,
                          double *values)
{
    struct readings readings = {plan, calloc(plan->input_count, sizeof(double))};
    PARAMS(Profiler_Host_EvaluateToGpuValues, params, .pHostObject = plan->host,
           .pCounterDataImage = counts, .counterDataImageSize = size, .ppMetricNames = plan->inputs,
           .numMetrics = plan->input_count, .pMetricValues = readings.values);

    if (!readings.values)
        return CUPTI_ERROR_OUT_OF_MEMORY;

    CUptiResult result = cuptiProfilerHostEvaluateToGpuValues(&params);
    for (size_t i = 0; i < plan->metric_count; i++) {
        const char *formula = plan->metrics[i].formula;

        if (!formula || !metric_evaluate(formula, read_input, &readings, &values[i]))
            values[i] = NAN;
    }
    free(readings.values);
    return result;
}

static struct names base_names(const struct plan *plan, CUpti_MetricType type)
{
    PARAMS(Profiler_Host_GetBaseMetrics, params, .pHostObject = plan->host, .metricType = type);

    if (cuptiProfilerHostGetBaseMetrics(&params) != CUPTI_SUCCESS)
        return (struct names){0};
    return (struct names){params.ppMetricNames, params.numMetrics};
}

static struct names suffixes(const struct plan *plan, CUpti_MetricType type, const char *base)
{
    char name[2 * METRIC_NAME_SIZE];

    snprintf(name, sizeof name, "%s%s", base, usual_suffixes[type]);

    PARAMS(Profiler_Host_GetSubMetrics, params, .pHostObject = plan->host, .metricType = type,
           .pMetricName = name);

    if (cuptiProfilerHostGetSubMetrics(&params) != CUPTI_SUCCESS)
        return (struct names){0};
    return (struct names){params.ppSubMetrics, params.numOfSubmetrics};
}

/* Whether one of the names became the best. */
static bool offer_names(struct nearest *nearest, struct names names)
{
    const char *before = nearest->best;

    for (size_t i = 0; i < names.count; i++)
        nearest_offer(nearest, names.items[i]);
    return nearest->best != before;
}

bool plan_suggest(const struct plan *plan, const char *name, char nearest[METRIC_NAME_SIZE])
{
    char asked[METRIC_NAME_SIZE], base[METRIC_NAME_SIZE] = "";
    int base_length = (int)strcspn(name, ".");
    struct nearest bases = {.word = asked};
    CUpti_MetricType best_type = CUPTI_METRIC_TYPE_COUNTER;

    snprintf(asked, sizeof asked, "%.*s", base_length, name);
    for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
        if (offer_names(&bases, base_names(plan, type))) {
            snprintf(base, sizeof base, "%s", bases.best);
            best_type = type;
        }
    }

    struct nearest suffix = {.word = name[base_length] ? name + base_length
                                                       : usual_suffixes[best_type]};
    return *base && offer_names(&suffix, suffixes(plan, best_type, base)) &&
           snprintf(nearest, METRIC_NAME_SIZE, "%s%s", base, suffix.best) < METRIC_NAME_SIZE;
}

void plan_list_names(const struct plan *plan,
                     void (*visit)(const char *name, const char *description))
{
    for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
        struct names bases = base_names(plan, type);

        for (size_t i = 0; i < bases.count; i++) {
            char name[2 * METRIC_NAME_SIZE];

            snprintf(name, sizeof name, "%s%s", bases.items[i], usual_suffixes[type]);
            visit(name, properties(plan, name).pDescription);
        }
    }
}

#endif
