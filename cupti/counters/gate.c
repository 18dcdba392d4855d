#include "cupti/counters/gate.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "base/system.h"
#include "cupti/driver.h"

#define LONG_PATIENCE_NS 10000000000 /* longer than all but the slowest kernels */
#define SHORT_PATIENCE_NS 10000000   /* after a wait has timed out, until one succeeds again */
#define POLL_NS 100000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;
static int inside;
static bool closed;
static int64_t patience_ns = LONG_PATIENCE_NS; /* belongs to the thread that closed the gate */

/* Returns with the lock held. */
static void await_open(void)
{
    pthread_mutex_lock(&lock);
    while (closed)
        pthread_cond_wait(&opened, &lock);
}

void gate_enter(void)
{
    await_open();
    inside++;
    pthread_mutex_unlock(&lock);
}

void gate_leave(void)
{
    pthread_mutex_lock(&lock);
    inside--;
    pthread_mutex_unlock(&lock);
}

static bool await(bool (*done)(void *), void *argument)
{
    int64_t deadline = monotonic_ns() + patience_ns;

    while (!done(argument)) {
        if (monotonic_ns() > deadline) {
            patience_ns = SHORT_PATIENCE_NS;
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    return true;
}

static bool nobody_inside(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    bool empty = inside == 0;
    pthread_mutex_unlock(&lock);
    return empty;
}

bool gate_close(void)
{
    await_open();
    closed = true;
    pthread_mutex_unlock(&lock);
    if (await(nobody_inside, NULL))
        return true;
    gate_open();
    return false;
}

void gate_open(void)
{
    pthread_mutex_lock(&lock);
    closed = false;
    pthread_cond_broadcast(&opened);
    pthread_mutex_unlock(&lock);
}

static bool event_passed(void *event)
{
    return DRIVER(cuEventQuery)(event) != CUDA_ERROR_NOT_READY;
}

bool gate_drain(CUcontext context)
{
    /* Declared here, since it came with CUDA 12.5. An older driver leaves the wait to CUPTI. */
    CUresult (*record)(CUcontext, CUevent) =
        (CUresult(*)(CUcontext, CUevent))driver_find("cuCtxRecordEvent");
    CUevent event;

    if (!record || DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return true;

    bool idle = record(context, event) != CUDA_SUCCESS || await(event_passed, event);
    DRIVER(cuEventDestroy)(event);
    if (idle)
        patience_ns = LONG_PATIENCE_NS;
    return idle;
}
