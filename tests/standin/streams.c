/* Streams and events. Times are settled when work is queued; the work itself is put off until
 * something depends on it. */
#include <stdlib.h>

#include "base/memory.h"
#include "tests/standin/standin.h"

#define MOST_STREAMS 8
#define FIRST_STREAM_NUMBER 7 /* CUPTI's number for the default stream */
#define START_LATENCY_NS 2500
/* A query that finds an event pending moves the clock by this part of the time that is left. */
#define QUERY_STEP_DIVISOR 4

struct position {
    struct CUstream_st *stream;
    int64_t count; /* of its entries */
};

struct entry {
    struct entry *next;
    struct position after; /* in another stream, if any */
    struct work work;
};

struct CUstream_st {
    bool in_use;
    struct entry *first, *last;
    int64_t queued, done;
    int64_t end_ns;
};

struct CUevent_st {
    bool timed;
    struct position position; /* no stream until it is recorded */
    int64_t time_ns;
};

static struct CUstream_st streams[MOST_STREAMS] = {{.in_use = true}};

static struct CUstream_st *resolve(cudaStream_t stream)
{
    if (stream && !stream->in_use)
        violation("a stream was used after it was destroyed");
    return stream ? stream : &streams[0];
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

int stream_number(cudaStream_t stream)
{
    return FIRST_STREAM_NUMBER + (int)(resolve(stream) - streams);
}

int64_t stream_next_start(cudaStream_t stream)
{
    return later(sim_now() + START_LATENCY_NS, resolve(stream)->end_ns);
}

static struct entry *append(struct CUstream_st *stream, int64_t end)
{
    struct entry *entry = xcalloc(1, sizeof *entry);
    *(stream->first ? &stream->last->next : &stream->first) = entry;
    stream->last = entry;
    stream->queued++;
    stream->end_ns = later(stream->end_ns, end);
    return entry;
}

void stream_push(cudaStream_t stream, const struct work *work, int64_t end)
{
    struct entry *entry = append(resolve(stream), end);
    if (work)
        entry->work = *work;
}

static void run_to(struct position position)
{
    struct CUstream_st *stream = position.stream;
    while (stream && stream->done < position.count && stream->first) {
        struct entry *entry = stream->first;
        stream->first = entry->next;
        run_to(entry->after);
        if (entry->work.run)
            entry->work.run(&entry->work);
        stream->done++;
        free(entry);
    }
}

void stream_finish(cudaStream_t stream)
{
    stream = resolve(stream);
    run_to((struct position){stream, stream->queued});
    sim_wait_until(stream->end_ns);
}

bool streams_busy(void)
{
    for (int i = 0; i < MOST_STREAMS; i++)
        if (streams[i].first)
            return true;
    return false;
}

/* The newest first, which is the likeliest to expose a missing dependency. */
void streams_finish(void)
{
    for (int i = MOST_STREAMS - 1; i >= 0; i--)
        if (streams[i].in_use)
            stream_finish(&streams[i]);
}

cudaError_t cudaDeviceSynchronize(void)
{
    return API((streams_finish(), cudaSuccess));
}

static cudaError_t create_stream(cudaStream_t *stream, unsigned flags)
{
    if (flags != cudaStreamNonBlocking)
        violation("streams that wait for the default stream are not modelled");
    for (*stream = streams; *stream < streams + MOST_STREAMS; ++*stream) {
        if (!(*stream)->in_use) {
            (*stream)->in_use = true;
            return cudaSuccess;
        }
    }
    violation("streams are being leaked");
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return API(create_stream(pStream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    stream_finish(stream);
    stream->in_use = false;
    return API(cudaSuccess);
}

static cudaError_t create_event(cudaEvent_t *event, unsigned flags)
{
    *event = xcalloc(1, sizeof **event);
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return API(create_event(event, cudaEventDefault));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return API(create_event(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return API(cudaSuccess);
}

static cudaError_t record_event(cudaEvent_t event, struct CUstream_st *stream)
{
    event->time_ns = stream_next_start(stream);
    append(stream, event->time_ns);
    event->position = (struct position){stream, stream->queued};
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return API(record_event(event, resolve(stream)));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    append(resolve(stream), event->time_ns)->after = event->position;
    return API(flags ? cudaErrorInvalidValue : cudaSuccess);
}

static cudaError_t query_event(cudaEvent_t event)
{
    int64_t left = event->time_ns - sim_now();
    if (left > 0) {
        sim_pass(left / QUERY_STEP_DIVISOR);
        return cudaErrorNotReady;
    }
    run_to(event->position);
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return API(query_event(event));
}

static cudaError_t elapsed(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    if (!start->timed || !end->timed || !start->position.stream || !end->position.stream)
        return cudaErrorInvalidResourceHandle;
    if (end->position.stream->done < end->position.count)
        return cudaErrorNotReady;
    *milliseconds = (float)((double)(end->time_ns - start->time_ns) / 1e6);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    return API(elapsed(ms, start, end));
}
