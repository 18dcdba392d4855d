#include <pthread.h>
#include <string.h>

#include "base/index.h"
#include "base/units.h"
#include "cupti/alter/effects.h"
#include "cupti/alter/fixes.h"
#include "cupti/alter/functions.h"
#include "cupti/alter/graphs.h"
#include "cupti/alter/regions.h"
#include "model/fix_records.h"

/* A run ends where its first launch comes again, once it is long enough to hide a graph's cost. */
#define SHORTEST_RUN 32
#define LONGEST_RUN 1024
#define REMEMBERED_RUNS 64
/* More would be too many to write by hand. */
#define MOST_GRAPHS 8

struct held {
    struct launch launch;
    struct arguments arguments;
    uint64_t hash;
    int64_t site_id;
};

static bool started;
static _Thread_local bool releasing;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Under the lock: */
static struct held run[LONGEST_RUN];
static size_t length;
static CUcontext context;
static uint64_t seen[REMEMBERED_RUNS]; /* a ring */
static size_t seen_count;
static struct {
    uint64_t hash;
    CUgraphExec ready;
} graphs[MOST_GRAPHS];
static size_t graph_count;
/* These two belong to the context: */
static CUstream own_stream;
static CUgraphExec batches[LAUNCHES_IN_BATCH + 1]; /* by their length */

static void forget_context(void)
{
    own_stream = NULL;
    memset(batches, 0, sizeof batches);
}

static CUresult launch_run(CUstream stream)
{
    CUresult first = CUDA_SUCCESS;
    for (struct held *one = run; one < run + length; one++) {
        void *packed[PACKED_ENTRIES];
        CUresult result =
            launch_plainly(one->launch.function, &one->launch.shape, stream,
                           one->launch.arguments ? one->arguments.each : NULL,
                           one->launch.extra ? arguments_packed(&one->arguments, packed) : NULL);
        first = first ? first : result;
    }
    return first;
}

/* Gives `ready` the run's launches. It may be NULL, and so is the result on failure. */
static CUgraphExec capture_run(CUgraphExec ready)
{
    CUgraph graph = NULL;
    CUgraphExecUpdateResultInfo unused;
    if ((!own_stream && !CALL_OK(cuStreamCreate, &own_stream, CU_STREAM_NON_BLOCKING)) ||
        !CALL_OK(cuStreamBeginCapture, own_stream, CU_STREAM_CAPTURE_MODE_RELAXED))
        return NULL;
    CUresult launched = launch_run(own_stream);
    if (!CALL_OK(cuStreamEndCapture, own_stream, &graph) || launched != CUDA_SUCCESS) {
        ready = NULL;
    } else if (!ready || !CALL_OK(cuGraphExecUpdate, ready, graph, &unused)) {
        fix_record_at(RECORD_GRAPH_MADE, UNKNOWN);
        ready = CALL_OK(cuGraphInstantiateWithFlags, &ready, graph, 0) ? ready : NULL;
    }
    if (graph)
        CALL(cuGraphDestroy, graph);
    return ready;
}

/* NULL if it is to be launched as it is. */
static CUgraphExec graph_of_run(void)
{
    if (alteration.updates_graphs)
        return batches[length] = capture_run(batches[length]);
    uint64_t hash = (uintptr_t)context;
    for (size_t i = 0; i < length; i++)
        hash = hash_word(hash, run[i].hash);
    for (size_t i = 0; i < graph_count; i++)
        if (graphs[i].hash == hash)
            return graphs[i].ready;
    for (size_t i = 0; i < seen_count && i < REMEMBERED_RUNS && graph_count < MOST_GRAPHS; i++) {
        if (seen[i] == hash) {
            graphs[graph_count].hash = hash;
            return graphs[graph_count++].ready = capture_run(NULL);
        }
    }
    seen[seen_count++ % REMEMBERED_RUNS] = hash;
    return NULL;
}

static void release(void)
{
    if (!length)
        return;
    bool was_altering = altering;
    CUcontext popped;
    altering = releasing = true;
    CUresult result = CALL(cuCtxPushCurrent, context);
    CUgraphExec graph = length > 1 && result == CUDA_SUCCESS ? graph_of_run() : NULL;
    if (result == CUDA_SUCCESS) {
        result =
            graph ? CALL(cuGraphLaunch, graph, run->launch.stream) : launch_run(run->launch.stream);
        CALL(cuCtxPopCurrent, &popped);
    }
    if (result != CUDA_SUCCESS)
        fix_record_at(RECORD_HELD_LAUNCH_FAILED, UNKNOWN);
    else if (graph)
        fix_record_at(RECORD_GRAPH_LAUNCHED, UNKNOWN);
    for (size_t i = 0; i < length; i++) {
        fix_record_at(graph ? RECORD_LAUNCH_REPLAYED : RECORD_LAUNCH_KEPT, run[i].site_id);
        arguments_free(&run[i].arguments);
    }
    length = 0;
    releasing = false;
    altering = was_altering;
}

/* A thread's own stream is another one in the thread that may release the launch. */
static bool can_hold(const struct launch *launch)
{
    return (launch->plain || !launch->extended->config->numAttrs) &&
           launch->stream != CU_STREAM_PER_THREAD && !regions_capturing();
}

static uint64_t hash_launch(const struct launch *launch, const struct arguments *arguments)
{
    uint64_t hash = hash_bytes((uintptr_t)launch->function, &launch->shape, sizeof launch->shape);
    return hash_bytes(hash, arguments->bytes, arguments->size);
}

bool graphs_hold(const struct launch *launch)
{
    if (!started)
        return false;
    struct held next = {*launch, .site_id = fix_site()};
    CUcontext current = fix_context();
    bool holds = current && can_hold(launch) && launch_copy_arguments(launch, &next.arguments);
    next.hash = holds ? hash_launch(launch, &next.arguments) : 0;
    pthread_mutex_lock(&lock);
    if (!holds || current != context || launch->stream != run->launch.stream ||
        length == (alteration.updates_graphs ? LAUNCHES_IN_BATCH : LONGEST_RUN) ||
        (length >= SHORTEST_RUN && next.hash == run->hash))
        release();
    if (holds) {
        if (current != context)
            forget_context();
        context = current;
        run[length++] = next;
    }
    pthread_mutex_unlock(&lock);
    if (!holds) {
        fix_record_at(RECORD_LAUNCH_KEPT, next.site_id);
        arguments_free(&next.arguments);
    }
    return holds;
}

void graphs_call(CUpti_CallbackId id)
{
    if (!started || releasing || effect_of(id) == EFFECT_NONE)
        return;
    pthread_mutex_lock(&lock);
    release();
    if (call_unloads(id)) {
        graph_count = seen_count = 0;
        forget_context();
    }
    pthread_mutex_unlock(&lock);
}

static void start(CUpti_SubscriberHandle subscriber)
{
    effects_start(subscriber);
    started = true;
}

const struct fix_hooks hooks_graph = {start};
