#include "cupti/counters/counters.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <cupti.h>

#include "base/system.h"
#include "base/text.h"
#include "cupti/counters/choice.h"
#include "cupti/counters/gate.h"
#include "cupti/counters/replay.h"
#include "cupti/counters/session.h"
#include "cupti/counters/worth.h"
#include "cupti/driver.h"
#include "cupti/lines/lines.h"
#include "cupti/sink.h"
#include "cupti/table.h"
#include "cupti/trace/flusher.h"
#include "cupti/trace/timeline.h"
#include "gpu/metrics.h"

#define DRIVER_ID(name) CUPTI_DRIVER_TRACE_CBID_##name

/* What the end of a driver call must undo. */
enum hold {
    HOLD_NOTHING,
    HOLD_INSIDE,  /* it entered the gate */
    HOLD_COUNTED, /* it closed the gate and began a session */
};

/* The beginnings of the names of driver calls that must not overlap a replay. */
static const char *const gated_calls[] = {
    "cuLaunch",        "cuGraphLaunch",     "cuGraphUpload",        "cuMem",
    "cuArray",         "cuModuleLoad",      "cuModuleUnload",       "cuLibraryLoad",
    "cuLibraryUnload", "cuStreamWrite",     "cuStreamBatch",        "cuStreamBegin",
    "cuCtxDestroy",    "cuGreenCtxDestroy", "cuDevicePrimaryCtxRe",
};

static struct metric_list metrics;
static bool traffic; /* is counted in place of the metrics */
static atomic_bool active, exiting, query, graph_noted;
static atomic_int contexts; /* that were ever created */
static atomic_int captures; /* streams that are being captured into graphs */

static _Thread_local int depth; /* of driver calls: CUPTI and the driver make some of their own */
static _Thread_local enum hold hold; /* of the outermost */
static _Thread_local struct {
    struct launch launch;
    struct event delay;
    bool holds_gate; /* this thread has closed the gate */
} counted;

/* The launches that were held up, by correlation id, and whether each was then replayed. */
static struct table marks = TABLE_OF(bool);
static pthread_mutex_t marks_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool any_replayed;

/* False if memory ran out. */
static bool mark(uint32_t correlation, bool replayed)
{
    pthread_mutex_lock(&marks_lock);
    bool *item = table_add(&marks, hash_word(0, correlation));
    if (item && (*item = replayed))
        any_replayed = true;
    pthread_mutex_unlock(&marks_lock);
    return item != NULL;
}

static bool is_marked(uint32_t correlation, bool as_replayed)
{
    if (!active) /* a trace without counters asks about every record */
        return false;
    pthread_mutex_lock(&marks_lock);
    const bool *replayed = table_find(&marks, hash_word(0, correlation));
    bool marked = replayed && (*replayed || !as_replayed);
    pthread_mutex_unlock(&marks_lock);
    return marked;
}

bool counters_delayed(uint32_t correlation)
{
    return is_marked(correlation, false);
}

bool counters_replayed(uint32_t correlation)
{
    return is_marked(correlation, true);
}

static bool enable_callbacks(CUpti_SubscriberHandle subscriber)
{
    return cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                               CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) == CUPTI_SUCCESS &&
           cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) == CUPTI_SUCCESS;
}

void counters_start(const struct capture *capture, CUpti_SubscriberHandle subscriber)
{
    struct error err;

    traffic = capture->traffic;
    if (!capture->metrics && !traffic && !capture->query_metrics)
        return;
    if ((capture->metrics && !metric_list_add(&metrics, capture->metrics, false, &err)) ||
        !choice_start(capture, metrics.diagnose, &err)) {
        sink_signal(SIGNAL_COUNTERS, STATE_UNSUPPORTED, err.text);
        return;
    }
    replay_start(capture, !metrics.diagnose || capture->metric_launches > 0);
    query = capture->query_metrics;
    active = enable_callbacks(subscriber);
    sink_signal(SIGNAL_COUNTERS, active ? STATE_COLLECTED : STATE_UNSUPPORTED,
                active ? NULL : "CUPTI does not report launches; detach any other profiler");
}

/* The parameter structs of the launch calls differ, but name these members alike. */
#define READ_SHAPE(launch, from)                                                           \
    ((launch)->row.grid_x = (from)->gridDimX, (launch)->row.grid_y = (from)->gridDimY,     \
     (launch)->row.grid_z = (from)->gridDimZ, (launch)->row.block_x = (from)->blockDimX,   \
     (launch)->row.block_y = (from)->blockDimY, (launch)->row.block_z = (from)->blockDimZ, \
     (launch)->stream = (from)->hStream)

static bool read_shape(CUpti_CallbackId id, const void *params, struct launch *launch)
{
    const cuLaunchKernel_params *plain = params;
    const cuLaunchCooperativeKernel_params *cooperative = params;
    const cuLaunchKernelEx_params *extended = params;

    switch (id) {
    case DRIVER_ID(cuLaunchKernel):
    case DRIVER_ID(cuLaunchKernel_ptsz):
        READ_SHAPE(launch, plain);
        launch->function = plain->f;
        return true;
    case DRIVER_ID(cuLaunchCooperativeKernel):
    case DRIVER_ID(cuLaunchCooperativeKernel_ptsz):
        READ_SHAPE(launch, cooperative);
        launch->function = cooperative->f;
        return true;
    case DRIVER_ID(cuLaunchKernelEx):
    case DRIVER_ID(cuLaunchKernelEx_ptsz):
        if (extended->config)
            READ_SHAPE(launch, extended->config);
        launch->function = extended->f;
        return extended->config != NULL;
    default:
        return false;
    }
}

/* False if the call launches no kernel that could be counted. */
static bool read_launch(CUpti_CallbackId id, const CUpti_CallbackData *call, struct launch *launch)
{
    uint32_t device;

    launch->row = counter_blank();
    if (!read_shape(id, call->functionParams, launch) || !call->symbolName || !call->context ||
        cuptiGetDeviceId(call->context, &device) != CUPTI_SUCCESS)
        return false;
    launch->row.kernel = call->symbolName;
    launch->row.device = device;
    launch->context = call->context;
    launch->per_thread_stream = text_ends(call->functionName, "_ptsz");
    return !session_refused((CUdevice)device);
}

static void write_delay(void)
{
    struct activity overhead = activity_blank(ACTIVITY_OVERHEAD);

    overhead.name = COUNTERS_OVERHEAD;
    overhead.process = sink_process();
    counted.delay.end_ns = realtime_ns();
    sink_event(&overhead, &counted.delay);
    worth_spend(counted.delay.end_ns - counted.delay.start_ns);
    replay_announce_end();
}

static bool too_busy(void)
{
    session_missed("some launches were not counted, because earlier work on the GPU did not end; "
                   "a counted launch needs the GPU to itself");
    choice_give_back(&counted.launch);
    return false;
}

/* Does now what lazy loading would do inside the launch, so that its cost is recorded apart from
 * the replay and the module's code can be examined. */
static void load_kernel(CUfunction function)
{
    __typeof__(&cuKernelGetFunction) get_function = DRIVER(cuKernelGetFunction);
    __typeof__(&cuFuncGetAttribute) get_attribute = DRIVER(cuFuncGetAttribute);
    CUfunction of_kernel;
    int registers;

    if (!function || !get_function || !get_attribute)
        return;
    if (get_function(&of_kernel, (CUkernel)function) == CUDA_SUCCESS)
        function = of_kernel;
    get_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
}

/* Waits for a launch that another thread is counting, and allows no more. */
static void stop_counting(void)
{
    exiting = true;
    if (sink_is_ours() && !counted.holds_gate) {
        gate_enter();
        gate_leave();
    }
}

static void open_gate(void)
{
    static bool registered;

    /* The libraries that CUPTI has loaded by now have exit handlers, after which they crash. */
    if (!registered && (traffic || counted.delay.end_ns > 0))
        registered = atexit(stop_counting) == 0;
    counted.holds_gate = false;
    gate_open();
}

/* The gate is closed. */
static bool begin_session(uint32_t correlation)
{
    const struct launch *launch = &counted.launch;
    CUdevice device = (CUdevice)launch->row.device;

    /* A capture may have begun meanwhile, and waiting for the GPU would break it. */
    if (captures > 0 || exiting || session_refused(device)) {
        choice_give_back(launch);
        return false;
    }
    if (!gate_drain(launch->context))
        return too_busy();
    load_kernel(launch->function);
    if (traffic)
        return session_begin_traffic(launch->context, device);
    flusher_collect();
    if (!choice_still_wants(launch) || !replay_is_bearable())
        return false;
    replay_announce(launch->row.kernel);
    counted.delay = event_blank();
    counted.delay.correlation = correlation;
    counted.delay.start_ns = realtime_ns();
    lines_suspend();
    if (session_begin(launch->context, device, &metrics)) {
        if (mark(correlation, true))
            return true;
        session_stop(false);
    }
    lines_resume();
    write_delay();
    return false;
}

static bool begin_count(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!(metrics.count || traffic) || !timeline_recording() || exiting || captures > 0 ||
        !read_launch(id, call, &counted.launch) || !choice_wants(&counted.launch))
        return false;
    mark(call->correlationId, false);
    if (!gate_close())
        return too_busy();
    counted.holds_gate = true;
    if (begin_session(call->correlationId))
        return true;
    open_gate();
    return false;
}

static void end_replay(bool launched)
{
    session_stop(launched);
    if (!choice_counts_all() || lines_are_wanted())
        session_release();
    /* The record of a replayed kernel never ends, and would hold back the others in its buffer
     * until the exit. With one context no other kernel is running, so forcing loses no time. */
    if (contexts <= 1)
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    lines_resume();
    write_delay();
    session_write(&counted.launch.row);
}

static void end_count(bool launched)
{
    if (traffic)
        session_end_traffic();
    else
        end_replay(launched);
    open_gate();
}

static bool is_gated(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(gated_calls); i++) {
        if (text_starts(function, gated_calls[i]))
            return true;
    }
    return false;
}

static enum hold before_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!is_gated(call->functionName))
        return HOLD_NOTHING;
    if (begin_count(id, call))
        return HOLD_COUNTED;
    gate_enter();
    return HOLD_INSIDE;
}

/* Keeps up with what the program did. */
static void follow(const char *function, CUresult result)
{
    if (text_starts(function, "cuStreamEndCapture")) {
        /* A capture that has failed ends too. */
        if (captures > 0 &&
            (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
             result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
            captures--;
    } else if (result != CUDA_SUCCESS) {
        return;
    } else if (text_starts(function, "cuStreamBeginCapture")) {
        captures++;
    } else if (text_starts(function, "cuDeviceGet") && atomic_exchange(&query, false)) {
        session_list_names(); /* the driver is ready, as it has answered */
    } else if (text_ends(function, "Managed")) {
        choice_saw_managed();
    } else if (text_starts(function, "cuGraphLaunch") && metrics.count && timeline_recording() &&
               !atomic_exchange(&graph_noted, true)) {
        sink_note(NOTE_WARNING, "kernels inside CUDA graphs are timed but not counted; launch them "
                                "directly to get their counters");
    }
}

static void after_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const CUresult *returned = call->functionReturnValue;
    CUresult result = returned ? *returned : CUDA_SUCCESS;

    follow(call->functionName, result);
    if (result == CUDA_SUCCESS)
        replay_follow(id, call->functionParams);
    if (hold == HOLD_COUNTED)
        end_count(result == CUDA_SUCCESS);
    else if (hold == HOLD_INSIDE)
        gate_leave();
}

static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (depth++ == 0)
            hold = before_call(id, call);
    } else if (depth > 0) { /* else the call began before counters_start */
        if (depth == 1)
            after_call(id, call);
        depth--;
    }
}

static void on_resource(CUpti_CallbackId id)
{
    contexts += id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && !exiting && !counted.holds_gate) {
        /* Inside a gated call, this thread must not wait at the gate again. */
        if (depth == 0)
            gate_enter();
        session_release();
        if (depth == 0)
            gate_leave();
    }
}

void counters_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (!active || !sink_is_ours())
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id);
}

void counters_saw_printing(const char *kernel)
{
    if (active)
        choice_saw_printing(kernel);
}

void counters_saw_kernel(const struct activity *kernel, const struct event *event)
{
    if (active && known(event->start_ns) && known(event->end_ns))
        worth_saw_time(kernel, event->end_ns - event->start_ns);
}

void counters_finish(void)
{
    if (!active)
        return;
    stop_counting();
    choice_finish(any_replayed);
}
