#include "cupti/lines/lines.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "cupti/lines/sampling.h"
#include "cupti/lines/tally.h"
#include "cupti/sink.h"
#include "cupti/trace/signals.h"

#define MOST_SESSIONS 64

static atomic_bool active, was_suspended;
/* Recursive, as CUPTI may call back while it starts or stops. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct metric_filter filter;
static bool samples, measured;
static struct session {
    CUcontext context;       /* NULL if it is free */
    struct sampler *sampler; /* NULL while it is not measuring */
} sessions[MOST_SESSIONS];

void lines_start(const struct capture *capture, CUpti_SubscriberHandle subscriber)
{
    struct error ignored; /* the command has checked it */
    if (!capture->lines && !capture->traffic)
        return;
    samples = !capture->traffic;
    if (capture->kernels)
        metric_filter_parse(&filter, capture->kernels, &ignored);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    active = true;
}

static void start_session(struct session *session)
{
    if (!dlsym(RTLD_DEFAULT, "cuptiPCSamplingEnable")) {
        sink_note(NOTE_WARNING, "The kernels' lines were not sampled, as this CUPTI is too old.");
        return;
    }
    CUptiResult result = sampling_start(session->context, &session->sampler);
    if (result == CUPTI_SUCCESS) {
        measured = true;
        return;
    }
    sink_note(NOTE_WARNING, "%s samples of the kernels' lines were not recorded. %s",
              measured ? "Some" : "The", signals_reason(result).text);
    session->context = NULL;
}

static void stop_session(struct session *session)
{
    struct sampler *sampler = session->sampler;
    session->sampler = NULL;
    if (sampler)
        sampling_stop(sampler);
}

static void add_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct session *session = sessions; session < sessions + MOST_SESSIONS; session++) {
        if (!session->context) {
            session->context = context;
            start_session(session);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static void remove_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct session *session = sessions; session < sessions + MOST_SESSIONS; session++) {
        if (session->context == context) {
            stop_session(session);
            session->context = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
}

void lines_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (!active)
        return;
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
        tally_add_module(module->pCubin, module->cubinSize);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED && samples) {
        add_context(resource->context);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        remove_context(resource->context);
    }
}

static void for_each_session(void (*act)(struct session *session))
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; active && i < MOST_SESSIONS; i++)
        if (sessions[i].context)
            act(&sessions[i]);
    pthread_mutex_unlock(&lock);
}

bool lines_are_wanted(void)
{
    return active;
}

void lines_suspend(void)
{
    was_suspended = true;
    for_each_session(stop_session);
}

void lines_resume(void)
{
    for_each_session(start_session);
}

static void collect(struct session *session)
{
    if (session->sampler)
        sampling_collect(session->sampler);
}

void lines_collect(void)
{
    for_each_session(collect);
}

void lines_finish(void)
{
    if (!active)
        return;
    pthread_mutex_lock(&lock);
    for_each_session(stop_session);
    active = false;
    if (!tally_write(&filter) && measured)
        sink_note(NOTE_WARNING, "--lines took no samples. %s",
                  was_suspended
                      ? "A launch that is counted cannot be sampled. Run without --metrics, or "
                        "with --metric-launches 1."
                      : "The kernels may be too short, or --kernels may match none of them.");
    pthread_mutex_unlock(&lock);
}
