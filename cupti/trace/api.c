#include "cupti/trace/api.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "cupti/counters/counters.h"
#include "cupti/sink.h"
#include "cupti/trace/timeline.h"

#define NAME_SIZE 96
/* cudaErrorNotReady and CUDA_ERROR_NOT_READY: a query's answer, not a failure. */
#define NOT_READY 600

struct error_name {
    uint32_t code;
    const char *name;
};

static const struct error_name runtime_errors[] = {
#include "runtime_errors.inc"
};

static const struct error_name driver_errors[] = {
#include "driver_errors.inc"
};

static atomic_uint own_thread;

void api_ignore_this_thread(void)
{
    own_thread = (unsigned)syscall(SYS_gettid);
}

const char *api_error_name(CUpti_CallbackDomain domain, uint32_t code)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    const struct error_name *names = runtime ? runtime_errors : driver_errors;
    size_t count = runtime ? COUNT_OF(runtime_errors) : COUNT_OF(driver_errors);
    for (size_t i = 0; i < count; i++)
        if (names[i].code == code)
            return names[i].name;
    return NULL;
}

static CUpti_CallbackDomain domain_of(const api_record *record)
{
    return record->kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API
                                                       : CUPTI_CB_DOMAIN_DRIVER_API;
}

/* The name as programs spell it: cudaLaunchKernel for __cudaLaunchKernel_ptsz_v13000. */
static void name_call(const api_record *record, char name[NAME_SIZE])
{
    const char *full = NULL;
    if (cuptiGetCallbackName(domain_of(record), record->cbid, &full) != CUPTI_SUCCESS || !full) {
        snprintf(name, NAME_SIZE, "CUDA call %u", (unsigned)record->cbid);
        return;
    }
    full += strspn(full, "_");
    size_t length = strcspn(full, "_");
    length = length < NAME_SIZE ? length : NAME_SIZE - 1;
    memcpy(name, full, length);
    name[length] = '\0';
}

static bool failed(const api_record *record)
{
    bool returns_no_status = record->kind == CUPTI_ACTIVITY_KIND_RUNTIME &&
                             (record->cbid == CUPTI_RUNTIME_TRACE_CBID_cudaGetErrorString_v3020 ||
                              record->cbid == CUPTI_RUNTIME_TRACE_CBID_cudaGetErrorName_v6050 ||
                              record->cbid == CUPTI_RUNTIME_TRACE_CBID_cudaCreateChannelDesc_v3020);
    return record->returnValue != 0 && record->returnValue != NOT_READY && !returns_no_status;
}

static void put_call(struct spool_writer *writer, const api_record *record)
{
    char name[NAME_SIZE], unnamed_error[NAME_SIZE];
    name_call(record, name);
    struct activity what = activity_blank(ACTIVITY_API);
    what.name = name;
    what.process = sink_process();
    if (failed(record)) {
        snprintf(unnamed_error, sizeof unnamed_error, "error %u", (unsigned)record->returnValue);
        const char *error = api_error_name(domain_of(record), record->returnValue);
        what.error = error ? error : unnamed_error;
    }
    struct event event = timeline_span(record->start, record->end);
    event.correlation = record->correlationId;
    event.lane = record->threadId;
    if (counters_delayed(record->correlationId)) {
        what.replayed = 1;
        event.end_ns = UNKNOWN;
    }
    spool_put_event(writer, &what, &event);
}

void api_skip_chatter(void)
{
#if CUPTI_API_VERSION >= 23
    /* The runtime asks this at every launch. An older CUPTI, which the program may have loaded,
     * cannot leave it out. */
#pragma weak cuptiActivityEnableDriverApi
    if (cuptiActivityEnableDriverApi)
        cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuKernelGetName, 0);
#endif
}

void api_put(struct spool_writer *writer, const api_record *record)
{
    if (record->threadId != own_thread)
        put_call(writer, record);
}
