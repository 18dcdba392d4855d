#include "cupti/counters/session.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cupti/counters/plan.h"
#include "cupti/driver.h"
#include "cupti/lines/traffic.h"
#include "cupti/sink.h"

#define MAX_DEVICES 64
#define MAX_FAILURES \
    10 /* to begin a session, in a row; each costs the program a tenth of a second */
#define TOO_OLD \
    "hardware counters need CUPTI 12.6 Update 2 or later; build and run umprof with a newer CUDA"

static atomic_bool refused[MAX_DEVICES];

bool session_refused(CUdevice device)
{
    return device < 0 || device >= MAX_DEVICES || refused[device];
}

static bool refuse(CUdevice device, enum signal_state state, const char *detail)
{
    refused[device] = true;
    sink_signal(SIGNAL_COUNTERS, state, detail);
    return false;
}

void session_missed(const char *why)
{
    struct signal signal = signal_blank(SIGNAL_COUNTERS, STATE_TRUNCATED);

    signal.dropped = 1;
    signal.detail = why;
    sink_row(&signal_type, &signal);
}

#if HAVE_RANGE_PROFILER

#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define NO_PERMISSION                                                              \
    "this user may not read the GPU's hardware counters: run as root, or have an " \
    "administrator load the driver with NVreg_RestrictProfilingToAdminUsers=0 "    \
    "(developer.nvidia.com/ERR_NVGPUCTRPERM); tracing without --metrics needs no permission"
#define VIRTUAL_GPU "hardware counters on a virtual GPU need the hypervisor's enable_profiling"
#define CONFIDENTIAL "hardware counters cannot be read in confidential computing mode"
#define MINING_GPU "a CMP (mining) GPU has no hardware counters"
#define SLI "hardware counters cannot be read with SLI on"
#define WSL "hardware counters under WSL must be allowed in the NVIDIA Control Panel of Windows"
#define OLD_GPU "hardware counters need compute capability 7.5 or more; use nvprof on this GPU"

static const struct {
    CUptiResult result;
    enum signal_state state;
    const char *detail;
} refusals[] = {
    {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, STATE_DENIED, NO_PERMISSION},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, STATE_DENIED, VIRTUAL_GPU},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED, VIRTUAL_GPU},
    {CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED, STATE_UNSUPPORTED, CONFIDENTIAL},
    {CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED, MINING_GPU},
    {CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED, SLI},
    {CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED, WSL},
    {CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "this MIG instance gives no hardware counters; use a whole GPU"},
    {CUPTI_ERROR_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "hardware counters are not supported here; they need compute capability 7.5 or more, "
     "outside MPS"},
};

static struct plan plans[MAX_DEVICES]; /* each is ready once it has a config */

static struct {
    CUdevice device;
    CUcontext context;
    CUpti_RangeProfiler_Object *_Atomic profiler; /* NULL while the hardware is not held */
    int failures;
    uint8_t *counts;
    size_t counts_size;
    bool has_values;
    double values[METRIC_LIST_MAX];
} session;

/* Reports a failure. One that is no known refusal costs only the launch in hand. */
static bool check(CUdevice device, CUptiResult result, const char *step)
{
    const char *name = "an unknown error";
    char detail[512];

    if (result == CUPTI_SUCCESS)
        return true;
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (refusals[i].result == result)
            return refuse(device, refusals[i].state, refusals[i].detail);
    }
    cuptiGetResultString(result, &name);
    snprintf(detail, sizeof detail, "CUPTI could not %s (%s); %s", step, name,
             result == CUPTI_ERROR_OUT_OF_MEMORY
                 ? "replay needs room for a copy of the program's GPU memory"
                 : "only one process at a time can read a GPU's counters, so stop any other "
                   "profiler and pause DCGM (dcgmi profile --pause)");
    session_missed(detail);
    return false;
}

/* CUPTI opens these by name alone, which fails where the toolkit is not on the library path. */
static void load_beside_cupti(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, "cuptiGetVersion");
    char path[PATH_MAX];
    Dl_info cupti;

    if (!function || !dladdr(function, &cupti) || !strchr(cupti.dli_fname, '/'))
        return;

    int folder_length = (int)(strrchr(cupti.dli_fname, '/') - cupti.dli_fname);
    snprintf(path, sizeof path, "%.*s/%s", folder_length, cupti.dli_fname, name);
    dlopen(path, RTLD_LAZY);
}

static bool initialise(CUdevice device)
{
    static bool done;
    PARAMS(Profiler_Initialize, params, .pPriv = NULL);

    if (done)
        return true;
    load_beside_cupti("libnvperf_host.so");
    load_beside_cupti("libnvperf_target.so");
    done = check(device, cuptiProfilerInitialize(&params), "start its profiler");
    return done;
}

static bool device_supported(CUdevice device)
{
    PARAMS(Profiler_DeviceSupported, params, .cuDevice = device,
           .api = CUPTI_PROFILER_RANGE_PROFILING);

    if (!check(device, cuptiProfilerDeviceSupported(&params), "examine the GPU"))
        return false;

    const struct {
        CUpti_Profiler_Support_Level level;
        const char *detail;
    } conditions[] = {
        {params.architecture, OLD_GPU}, {params.sli, SLI},
        {params.vGpu, VIRTUAL_GPU},     {params.confidentialCompute, CONFIDENTIAL},
        {params.cmp, MINING_GPU},       {params.wsl, WSL},
    };
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (conditions[i].level == CUPTI_PROFILER_CONFIGURATION_DISABLED)
            return refuse(device, STATE_DENIED, conditions[i].detail);
        if (conditions[i].level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED)
            return refuse(device, STATE_UNSUPPORTED, conditions[i].detail);
    }
    return true;
}

static bool chip_of(CUdevice device, const char **chip)
{
    PARAMS(Device_GetChipName, params, .deviceIndex = (size_t)device);

    if (!initialise(device) || !device_supported(device) ||
        !check(device, cuptiDeviceGetChipName(&params), "name the GPU's chip"))
        return false;
    *chip = params.pChipName;
    return true;
}

/* The caller frees the image. */
static CUptiResult read_availability(CUcontext context, uint8_t **image)
{
    PARAMS(Profiler_GetCounterAvailability, params, .ctx = context);
    CUptiResult result = cuptiProfilerGetCounterAvailability(&params);

    if (result != CUPTI_SUCCESS)
        return result;
    params.pCounterAvailabilityImage = *image = calloc(params.counterAvailabilityImageSize, 1);
    return *image ? cuptiProfilerGetCounterAvailability(&params) : CUPTI_ERROR_OUT_OF_MEMORY;
}

static void note_unknown_names(const struct plan *plan, const char *chip)
{
    for (size_t i = 0; i < plan->metric_count; i++) {
        const char *name = plan->metrics[i].name;
        char nearest[METRIC_NAME_SIZE];

        if (plan->metrics[i].formula)
            continue;
        if (!metric_find(name) && plan_suggest(plan, name, nearest) && strcmp(name, nearest) != 0)
            sink_note(NOTE_WARNING, "this GPU (%s) has no metric '%s'; did you mean '%s'?", chip,
                      name, nearest);
        else
            sink_note(NOTE_WARNING, "this GPU (%s) cannot give the metric '%s'", chip, name);
    }
}

static bool make_plan(CUcontext context, CUdevice device, const struct metric_list *list)
{
    struct plan *plan = &plans[device];
    const char *chip;
    uint8_t *availability = NULL;

    if (!chip_of(device, &chip))
        return false;

    bool made = check(device, read_availability(context, &availability), "reach the counters") &&
                check(device, plan_make(plan, chip, availability, list), "schedule the metrics");
    free(availability);
    if (made)
        note_unknown_names(plan, chip);
    if (made && !plan->config)
        made = refuse(device, STATE_UNSUPPORTED,
                      "this GPU has none of the metrics asked for; `umprof trace --query-metrics` "
                      "lists those that it has");
    if (!made)
        plan_free(plan);
    return made;
}

static CUptiResult make_counts(const struct plan *plan)
{
    PARAMS(RangeProfiler_GetCounterDataSize, size, .pRangeProfilerObject = session.profiler,
           .pMetricNames = plan->inputs, .numMetrics = plan->input_count, .maxNumOfRanges = 1,
           .maxNumRangeTreeNodes = 1);
    CUptiResult result = cuptiRangeProfilerGetCounterDataSize(&size);

    if (result != CUPTI_SUCCESS)
        return result;
    session.counts_size = size.counterDataSize;
    session.counts = calloc(session.counts_size, 1);
    if (!session.counts)
        return CUPTI_ERROR_OUT_OF_MEMORY;

    PARAMS(RangeProfiler_CounterDataImage_Initialize, image,
           .pRangeProfilerObject = session.profiler, .counterDataSize = session.counts_size,
           .pCounterData = session.counts);
    return cuptiRangeProfilerCounterDataImageInitialize(&image);
}

static CUptiResult start(const struct plan *plan)
{
    PARAMS(RangeProfiler_SetConfig, config, .pRangeProfilerObject = session.profiler,
           .configSize = plan->config_size, .pConfig = plan->config,
           .counterDataImageSize = session.counts_size, .pCounterDataImage = session.counts,
           .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1,
           .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
    PARAMS(RangeProfiler_Start, params, .pRangeProfilerObject = session.profiler);
    CUptiResult result = cuptiRangeProfilerSetConfig(&config);

    return result == CUPTI_SUCCESS ? cuptiRangeProfilerStart(&params) : result;
}

static void free_counts(void)
{
    free(session.counts);
    session.counts = NULL;
}

void session_release(void)
{
    PARAMS(RangeProfiler_Disable, params,
           .pRangeProfilerObject = atomic_exchange(&session.profiler, NULL));

    if (params.pRangeProfilerObject)
        cuptiRangeProfilerDisable(&params);
}

static CUptiResult hold(CUcontext context)
{
    PARAMS(RangeProfiler_Enable, params, .ctx = context);
    CUptiResult result = session.profiler ? CUPTI_SUCCESS : cuptiRangeProfilerEnable(&params);

    if (result == CUPTI_SUCCESS && !session.profiler)
        session.profiler = params.pRangeProfilerObject;
    return result;
}

bool session_begin(CUcontext context, CUdevice device, const struct metric_list *list)
{
    const struct plan *plan = &plans[device];

    if (context != session.context)
        session_release();
    session.context = context;
    session.device = device;
    if ((plan->config || make_plan(context, device, list)) &&
        check(device, hold(context), "take the counters") &&
        check(device, make_counts(plan), "make room for the counts") &&
        check(device, start(plan), "start counting")) {
        session.failures = 0;
        return true;
    }
    session_release();
    free_counts();
    if (++session.failures >= MAX_FAILURES)
        refused[device] = true;
    return false;
}

static bool decode(void)
{
    PARAMS(RangeProfiler_DecodeData, params, .pRangeProfilerObject = session.profiler);
    PARAMS(RangeProfiler_GetCounterDataInfo, info, .pCounterDataImage = session.counts,
           .counterDataImageSize = session.counts_size);

    if (!check(session.device, cuptiRangeProfilerDecodeData(&params), "read the counts") ||
        !check(session.device, cuptiRangeProfilerGetCounterDataInfo(&info), "read the counts"))
        return false;
    if (info.numTotalRanges == 1 && params.numOfRangeDropped == 0)
        return true;
    session_missed("CUPTI gave no counts for a launch, as happens when its kernel fails; check the "
                   "program with compute-sanitizer");
    return false;
}

void session_stop(bool launched)
{
    PARAMS(RangeProfiler_Stop, params, .pRangeProfilerObject = session.profiler);
    CUptiResult stopped = cuptiRangeProfilerStop(&params);

    session.has_values = launched && check(session.device, stopped, "stop counting") && decode() &&
                         check(session.device,
                               plan_evaluate(&plans[session.device], session.counts,
                                             session.counts_size, session.values),
                               "work out the metrics");
    free_counts();
}

void session_write(const struct counter *launch)
{
    const struct plan *plan = &plans[session.device];

    for (size_t i = 0; session.has_values && i < plan->metric_count; i++) {
        struct counter row = *launch;

        row.metric = plan->metrics[i].name;
        row.unit = plan->metrics[i].unit;
        row.launches = 1;
        row.minimum = row.maximum = row.mean = session.values[i];
        if (isfinite(row.mean))
            sink_row(&counter_type, &row);
    }
}

static bool check_traffic(CUptiResult result)
{
    const char *name = "an unknown error";
    char detail[256];

    if (result == CUPTI_SUCCESS)
        return true;
    cuptiGetResultString(result, &name);
    snprintf(detail, sizeof detail, "CUPTI could not instrument the kernel (%s)", name);
    return refuse(session.device, STATE_UNSUPPORTED, detail);
}

bool session_begin_traffic(CUcontext context, CUdevice device)
{
    const char *chip;

    for (CUdevice each = 0; each < MAX_DEVICES; each++)
        refused[each] = true;
    session.context = context;
    session.device = device;
    return chip_of(device, &chip) && check_traffic(traffic_begin(context, device, chip));
}

void session_end_traffic(void)
{
    if (check_traffic(traffic_end(session.context)) && !traffic_has_counts())
        refuse(session.device, STATE_UNSUPPORTED, "CUPTI counted nothing in the kernel");
}

static void write_name(const char *name, const char *description)
{
    char key[3 * METRIC_NAME_SIZE];
    struct property property = {.run_id = UNKNOWN, .name = key, .value = description};

    snprintf(key, sizeof key, "metric %s", name);
    sink_row(&property_type, &property);
}

void session_list_names(void)
{
    static struct metric_list nothing;
    __typeof__(&cuDeviceGetCount) get_count = DRIVER(cuDeviceGetCount);
    const char *listed = "";
    int count = 0;

    if (!get_count || get_count(&count) != CUDA_SUCCESS)
        return;
    for (CUdevice device = 0; device < count && device < MAX_DEVICES; device++) {
        struct plan plan;
        const char *chip;

        if (!chip_of(device, &chip) || strcmp(chip, listed) == 0)
            continue;
        if (check(device, plan_make(&plan, chip, NULL, &nothing), "list the metrics"))
            plan_list_names(&plan, write_name);
        plan_free(&plan);
        listed = chip;
    }
}

#else

bool session_begin(CUcontext context, CUdevice device, const struct metric_list *list)
{
    (void)context;
    (void)list;
    return refuse(device, STATE_UNSUPPORTED, TOO_OLD);
}

void session_stop(bool launched)
{
    (void)launched;
}

void session_write(const struct counter *launch)
{
    (void)launch;
}

bool session_begin_traffic(CUcontext context, CUdevice device)
{
    return session_begin(context, device, NULL);
}

void session_end_traffic(void)
{
}

void session_release(void)
{
}

void session_list_names(void)
{
    refuse(0, STATE_UNSUPPORTED, TOO_OLD);
}

#endif
