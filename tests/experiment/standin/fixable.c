/* Programs for test_try.py: `fixable KIND [fixed]`. With `fixed`, each has its fix in the source.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "tests/experiment/standin/driver.h"

#define N 32
#define BYTES (N * sizeof(float))
#define BUFFER_BYTES ((size_t)1 << 20)
#define PAUSE_NS 2000000

static const char *kind;
static bool fixed;
static CUdeviceptr x;
static float pinned[N];
static double total;

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void add_body(struct thread *thread, void **arguments)
{
    size_t offset = thread->index[0] * sizeof(float);
    float from = *(float *)gpu_access(*(CUdeviceptr *)arguments[1] + offset, sizeof(float));
    *(float *)gpu_access(*(CUdeviceptr *)arguments[0] + offset, sizeof(float)) = from + 1;
    thread->steps++;
}

static void add(CUdeviceptr to, CUdeviceptr from, CUstream stream)
{
    static struct CUfunc_st kernel = {"add_one", add_body, 2};
    cuLaunchKernel(&kernel, 1, 1, 1, N, 1, 1, 0, stream, (void *[]){&to, &from}, NULL);
}

/* `fresh` relies on new memory being zero, and `both` also waits. */
static void allocations(void)
{
    CUdeviceptr work = 0;
    for (int step = 0; step < 20; step++) {
        if (!work)
            cuMemAlloc(&work, BYTES - (size_t)(step % 2 && is("sizes")) + 1);
        add(work, is("fresh") || is("silent-fresh") ? work : x, NULL);
        for (int i = 0; i < 4 && is("both") && !fixed; i++)
            cuCtxSynchronize();
        add(x, work, NULL);
        if (is("silent-blank")) {
            memset(gpu_access(x, BYTES), 0, BYTES);
            memset(gpu_access(work, BYTES), 0, BYTES);
        }
        for (int i = 0; i < N && is("silent-random"); i++)
            ((float *)gpu_access(x, BYTES))[i] = (float)(getpid() % (i + 1));
        if (!fixed) {
            cuMemFree(work);
            work = 0;
        }
    }
}

static void waits(void)
{
    struct timespec now;
    cuMemHostRegister(pinned, BYTES, 0);
    for (int step = 0; step < 200; step++) {
        CUstream stream = is("two-streams") && step % 2 ? CU_STREAM_PER_THREAD : NULL;
        add(is("mapped") ? (uintptr_t)pinned : x, x, stream);
        if (is("reads"))
            cuMemcpyDtoHAsync(pinned, x, BYTES, NULL);
        if (!fixed)
            cuCtxSynchronize(); /* needless in the kinds waits and mixed */
        if (is("pauses"))
            driver_pass(PAUSE_NS);
        if (is("timers"))
            clock_gettime(CLOCK_MONOTONIC, &now);
        if (is("mixed") && step % 20 == 0) {
            cuMemcpyDtoHAsync(pinned, x, BYTES, NULL);
            cuStreamSynchronize(NULL);
        }
        total += pinned[0];
    }
}

/* The simulated time keeps pace with the thread's own. */
static void compute(int64_t ns)
{
    for (int64_t last = thread_cpu_ns(), end = last + ns; last < end;) {
        for (volatile int i = 0; i < PAUSE_NS / 10; i++) /* the host's work */
            continue;
        int64_t now = thread_cpu_ns();
        driver_pass(now - last);
        last = now;
    }
}

/* Its set-up takes longer than its loop, and a sleep must not be cut short. */
static void host_work(void)
{
    compute(300 * PAUSE_NS);
    for (int step = 0; step < 10; step++) {
        add(x, x, NULL);
        cuMemcpy((uintptr_t)pinned, x, BYTES);
        compute(20 * PAUSE_NS);
        total += usleep(PAUSE_NS / 100);
    }
}

static void scale_body(struct thread *thread, void **arguments)
{
    float *to =
        gpu_access(*(CUdeviceptr *)arguments[0] + thread->index[0] * sizeof(float), sizeof(float));
    *to = *to / 2 + (float)*(int64_t *)arguments[1];
    thread->steps++;
}

/* The order of the two kernels matters. In `numbered`, each step has another argument. */
static void launch_step(int64_t step, CUstream stream)
{
    static struct CUfunc_st kernel = {"scale", scale_body, 2};
    step = strstr(kind, "numbered") ? step : step % 2;
    if (!is("silent-two-parts"))
        add(x, x, stream);
    cuLaunchKernel(&kernel, 1, 1, 1, N, 1, 1, 0, stream, (void *[]){&x, &step}, NULL);
}

/* The graph runs only while a later allocation is there, and could write to it. */
static void graph_beside_allocations(void)
{
    CUstream stream;
    CUgraph graph;
    CUgraphExec ready;
    CUdeviceptr work;
    cuStreamCreate(&stream, 0);
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    add(x, x, stream);
    cuStreamEndCapture(stream, &graph);
    cuGraphInstantiateWithFlags(&ready, graph, 0);
    cuMemAlloc(&work, 2 * BYTES);
    cuGraphLaunch(ready, stream);
    cuMemFree(work);
    cuGraphDestroy(graph);
    cuGraphDestroy((CUgraph)ready);
    cuStreamDestroy(stream);
}

/* `sampled` reads a result now and then, which must be that of its step. */
static void launches(void)
{
    enum {
        STEPS = 2000,
        STEPS_IN_GRAPH = 16,
        STEPS_A_SAMPLE = 50
    };
    CUstream stream = NULL;
    CUgraph graph;
    CUgraphExec ready;
    float sample;
    if (fixed) {
        cuStreamCreate(&stream, 0);
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        for (int step = 0; step < STEPS_IN_GRAPH; step++)
            launch_step(step, stream);
        cuStreamEndCapture(stream, &graph);
        cuGraphInstantiateWithFlags(&ready, graph, 0);
        for (int step = 0; step < STEPS; step += STEPS_IN_GRAPH)
            cuGraphLaunch(ready, stream);
        cuGraphDestroy(graph);
        cuGraphDestroy((CUgraph)ready);
        cuStreamDestroy(stream);
    }
    for (int step = 0; step < STEPS && !fixed; step++) {
        launch_step(step, stream);
        if (strstr(kind, "sampled") && step % STEPS_A_SAMPLE == 0) {
            cuMemcpy((uintptr_t)&sample, x, sizeof sample);
            total += sample;
        }
    }
}

static void round_trips(void)
{
    CUdeviceptr device;
    float *host = NULL;
    cuMemAlloc(&device, BUFFER_BYTES);
    for (int trip = 0; trip < 12; trip++) {
        host = host ? host : calloc(BUFFER_BYTES, 1);
        cuMemcpy(device, (uintptr_t)host, BUFFER_BYTES);
        add(device, device, NULL);
        /* A download to pageable memory returns only when it is done. */
        cuMemcpyDtoHAsync(host, device, BUFFER_BYTES, NULL);
        if (!is("unwaited") && !is("unwaited-file"))
            cuStreamSynchronize(NULL);
        total += host[0];
        if (trip == 11 || (is("reallocated") && trip % 2)) {
            cuCtxSynchronize();
            free(host);
            host = NULL;
        }
    }
}

static void *download_beside(void *unused)
{
    static float other[N];
    cuMemcpyDtoH(other, x, BYTES);
    return unused;
}

/* The CPU reads all of the data in every tenth step of `handed-back`, and in each of `studied`. It
 * changes a value in those steps of `nudged` and `edited`, and only glances at one in `glanced`.
 * `printed` and `flushed` print one in every tenth step, and `counted` prints each step's number.
 */
static void hand_back(void)
{
    static float host[BUFFER_BYTES / sizeof(float)];
    CUdeviceptr device, spare;
    cuMemAlloc(&device, BUFFER_BYTES);
    cuMemAlloc(&spare, BUFFER_BYTES);
    for (int step = 0; step < 40; step++) {
        bool is_tenth = step % 10 == 9;
        if (fixed && step % 10)
            cuMemcpyDtoD(device, spare, BUFFER_BYTES);
        else
            cuMemcpyHtoD(device, host, BUFFER_BYTES);
        add(device, device, NULL);
        if (is("overlapped")) /* it reads while the kernel runs */
            driver_pass(PAUSE_NS / 40);
        cuCtxSynchronize();
        if (fixed && !is_tenth)
            cuMemcpyDtoD(spare, device, BUFFER_BYTES);
        else
            cuMemcpyDtoH(host, device, BUFFER_BYTES);
        if (is("studied") || (is("handed-back") && is_tenth)) {
            total += host[1];
            driver_pass(PAUSE_NS / 40);
        }
        host[2] += (float)(is("edited") || (is("nudged") && is_tenth));
        total += is("glanced") ? host[1] : 0;
        if (is("counted") || (is_tenth && (is("printed") || is("flushed"))))
            printf("step %d: %.1f\n", step, is("counted") ? 0 : host[1]);
        if (is("flushed"))
            fflush(stdout);
        pthread_t thread;
        if (is("threaded") && is_tenth && pthread_create(&thread, NULL, download_beside, NULL) == 0)
            pthread_join(thread, NULL);
    }
}

/* It keeps a struct on the GPU, and fetches it to find its array. The padding varies. */
static void shadow(void)
{
    struct {
        uint32_t count, padding;
        CUdeviceptr values;
    } own = {N, (uint32_t)getpid(), x};
    CUdeviceptr kept;
    cuMemAlloc(&kept, sizeof own);
    cuMemcpyHtoD(kept, &own, sizeof own);
    if (is("shadow-changed"))
        ++*(uint32_t *)gpu_access(kept, sizeof own.count);
    cuMemcpyDtoH(&own, kept, sizeof own);
}

int main(int argc, char **argv)
{
    static unsigned unused;
    float result[N] = {0};
    kind = argc > 1 ? argv[1] : "";
    fixed = argc > 2;
    bool is_silent = strstr(kind, "silent"); /* it copies nothing back */
    driver_begin(MODULE_PATH, "visits", &unused, sizeof unused);
    cuMemAlloc(&x, BYTES);
    if (is("silent-prepared"))
        launch_step(0, NULL);
    if (is("silent-captured"))
        graph_beside_allocations();
    if (is("scratch") || is("sizes") || is("fresh") || is("both") || is_silent)
        allocations();
    else if (is("trips") || is("unwaited") || is("unwaited-file") || is("reallocated"))
        round_trips();
    else if (is("handed-back") || is("studied") || is("nudged") || is("edited") || is("glanced") ||
             is("overlapped") || is("threaded") || is("printed") || is("flushed") || is("counted"))
        hand_back();
    else if (is("launches") || strstr(kind, "numbered") || is("sampled"))
        launches();
    else if (is("computes"))
        host_work();
    else
        waits();
    if (strstr(kind, "shadow"))
        shadow();
    if (is("silent-two-parts"))
        launch_step(0, NULL);
    if (!is_silent)
        cuMemcpy((uintptr_t)result, x, BYTES);
    FILE *output = is("unwaited-file") ? fopen("sum.txt", "we") : stdout;
    fprintf(output, "sum %.1f\n", total + result[0]);
    return fflush(output);
}
