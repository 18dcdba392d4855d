/* Adds to the stand-in driver what the fixes pin, reuse, no-wait and graph are about. Waits,
 * allocations and launch calls take time, and an asynchronous download to pinned memory arrives
 * only with the next wait. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tests/experiment/standin/driver.h"

#define WAIT_NS 30000
#define ALLOCATION_NS 200000
#define LAUNCH_CALL_NS 10000
#define MOST_NODES 1024
#define MOST_ARGUMENTS 3

#define QUOTE(name) #name
#define AT_ONCE(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, QUOTE(name)))

static struct {
    void *host, *data;
    size_t bytes;
} download;

static void deliver(void)
{
    if (download.data)
        memcpy(download.host, download.data, download.bytes);
    free(download.data);
    download.data = NULL;
}

static CUresult finish_work(void *parameters)
{
    (void)parameters;
    deliver();
    driver_pass(WAIT_NS);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return driver_call("cuCtxSynchronize", NULL, finish_work);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return driver_call("cuStreamSynchronize", &(cuStreamSynchronize_params){hStream}, finish_work);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    (void)hStream;
    fn(userData);
    return CUDA_SUCCESS;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    deliver();
    return AT_ONCE(cuMemcpy)(dst, src, ByteCount);
}

static unsigned memory_type(const void *host)
{
    unsigned type = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *result = &type;
    cuPointerGetAttributes(1, &attribute, &result, (uintptr_t)host);
    return type;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    deliver();
    void *before = memcpy(malloc(ByteCount), dstHost, ByteCount);
    CUresult result = AT_ONCE(cuMemcpyDtoHAsync)(dstHost, srcDevice, ByteCount, hStream);
    if (memory_type(dstHost)) {
        download.host = dstHost;
        download.data = memcpy(malloc(ByteCount), dstHost, ByteCount);
        download.bytes = ByteCount;
        memcpy(dstHost, before, ByteCount);
    }
    free(before);
    return result;
}

static CUresult free_at_once(void *parameters)
{
    driver_pass(ALLOCATION_NS);
    return AT_ONCE(cuMemFree)(((const cuMemFree_v2_params *)parameters)->dptr);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    deliver();
    return driver_call("cuMemFree_v2", &(cuMemFree_v2_params){dptr}, free_at_once);
}

/* A graph keeps the values that its kernels' arguments had when it was captured. */
struct CUgraph_st {
    size_t count;
    struct node {
        CUfunction function;
        unsigned grid, block;
        uint64_t arguments[MOST_ARGUMENTS];
    } nodes[MOST_NODES];
};

struct CUstream_st {
    CUgraph capture;
};

static CUgraph capture_of(CUstream stream)
{
    return stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD ? stream->capture
                                                                                  : NULL;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    CUgraph graph = capture_of(hStream);
    if (!graph) {
        driver_pass(LAUNCH_CALL_NS);
        return AT_ONCE(cuLaunchKernel)(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY,
                                       blockDimZ, sharedMemBytes, hStream, kernelParams, extra);
    }
    struct node *node = &graph->nodes[graph->count++];
    *node = (struct node){f, gridDimX, blockDimX};
    for (int i = 0; i < f->argument_count; i++)
        memcpy(&node->arguments[i], kernelParams[i], sizeof *node->arguments);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    (void)Flags;
    *phStream = calloc(1, sizeof **phStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    free(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    (void)mode;
    if (!hStream || hStream == CU_STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    hStream->capture = calloc(1, sizeof *hStream->capture);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    *phGraph = hStream->capture;
    hStream->capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    *phGraphExec = memcpy(malloc(sizeof *hGraph), hGraph, sizeof *hGraph);
    return CUDA_SUCCESS;
}

/* As in the driver, the number of nodes cannot change. */
CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    (void)resultInfo;
    if (((CUgraph)hGraphExec)->count != hGraph->count)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    *(CUgraph)hGraphExec = *hGraph;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    free(hGraph);
    return CUDA_SUCCESS;
}

static CUresult run_graph(void *parameters)
{
    CUgraph graph = (CUgraph)((const cuGraphLaunch_params *)parameters)->hGraph;
    driver_pass(LAUNCH_CALL_NS);
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        driver_replay(node->function, node->grid, node->block,
                      (void *[]){&node->arguments[0], &node->arguments[1], &node->arguments[2]});
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    return driver_call("cuGraphLaunch", &(cuGraphLaunch_params){hGraphExec, hStream}, run_graph);
}
