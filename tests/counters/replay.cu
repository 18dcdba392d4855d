/* Programs whose results a careless replay would change. Runs the cases that the arguments name,
 * and prints "NAME: right" or "NAME: WRONG" for each. */
#include <algorithm>
#include <dlfcn.h>
#include <thread>
#include <vector>

#include "examples/example.cuh"

constexpr unsigned N = 64 * BLOCK, BYTES = N * sizeof(unsigned);

__device__ unsigned global_total;

extern "C" __global__ void increment(unsigned *values)
{
    values[thread_index()]++;
}

extern "C" __global__ void tally(unsigned *total)
{
    atomicAdd(total, 1);
    atomicAdd(&global_total, 1);
}

extern "C" __global__ void greet()
{
    printf("hello from the GPU\n");
}

extern "C" __global__ void await_flag(const volatile unsigned *flag)
{
    /* About half a minute, which is longer than the counters wait. */
    constexpr long long MOST_CYCLES = 60LL << 30;
    const long long start = clock64();
    while (!*flag && clock64() - start < MOST_CYCLES) {
    }
}

extern "C" __global__ void fail()
{
    __trap();
}

static unsigned *zeros()
{
    unsigned *values = device_array(N);

    CHECK(cudaMemset(values, 0, BYTES));
    CHECK(cudaStreamSynchronize(nullptr));
    return values;
}

static bool all_equal(const unsigned *values, unsigned expected)
{
    std::vector<unsigned> host(N);

    CHECK(cudaMemcpy(host.data(), values, BYTES, cudaMemcpyDefault));
    return std::count(host.begin(), host.end(), expected) == N;
}

static bool increment_twice(unsigned *values)
{
    increment<<<N / BLOCK, BLOCK>>>(values);
    increment<<<N / BLOCK, BLOCK>>>(values);
    CHECK(cudaDeviceSynchronize());
    return all_equal(values, 2);
}

static bool in_place()
{
    return increment_twice(zeros());
}

static bool atomics()
{
    unsigned *total = zeros(), totals[2];

    tally<<<N / BLOCK, BLOCK>>>(total);
    CHECK(cudaMemcpy(&totals[0], total, sizeof *total, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpyFromSymbol(&totals[1], global_total, sizeof *total));
    return totals[0] == N && totals[1] == N;
}

static bool mapped()
{
    unsigned *values;

    CHECK(cudaHostAlloc(&values, BYTES, cudaHostAllocMapped));
    memset(values, 0, BYTES);
    return increment_twice(values);
}

static bool registered()
{
    static unsigned values[N];
    unsigned *on_device;

    CHECK(cudaHostRegister(values, BYTES, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&on_device, values, 0));
    return increment_twice(on_device);
}

static bool pooled()
{
    unsigned *values;

    CHECK(cudaMallocAsync(&values, BYTES, nullptr));
    CHECK(cudaMemsetAsync(values, 0, BYTES));
    return increment_twice(values);
}

static bool printing()
{
    greet<<<1, 1>>>();
    return cudaDeviceSynchronize() == cudaSuccess;
}

/* Each thread's copies and launches fall among the replays of the others. */
static bool threads()
{
    constexpr unsigned THREADS = 4, ROUNDS = 2;
    std::thread workers[THREADS];
    bool right[THREADS];

    for (unsigned t = 0; t < THREADS; t++) {
        workers[t] = std::thread([t, &right] {
            unsigned *values = device_array(N);
            std::vector<unsigned> host(N, t);

            CHECK(cudaMemcpyAsync(values, host.data(), BYTES, cudaMemcpyHostToDevice,
                                  cudaStreamPerThread));
            for (unsigned round = 0; round < ROUNDS; round++)
                increment<<<N / (BLOCK >> t), (BLOCK >> t), 0, cudaStreamPerThread>>>(values);
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
            right[t] = all_equal(values, t + ROUNDS);
        });
    }
    for (std::thread &worker : workers)
        worker.join();
    return std::count(right, right + THREADS, true) == THREADS;
}

static bool graph()
{
    unsigned *values = zeros();
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t executable;

    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    increment<<<N / BLOCK, BLOCK, 0, stream>>>(values);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&executable, captured, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    increment<<<N / BLOCK, BLOCK, 0, stream>>>(values);
    CHECK(cudaGraphLaunch(executable, stream));
    return all_equal(values, 3);
}

static bool refused()
{
    unsigned *values = zeros();

    increment<<<N / BLOCK, BLOCK, 1 << 30>>>(values);
    return cudaGetLastError() != cudaSuccess && increment_twice(values);
}

static bool reset()
{
    bool before = in_place();

    CHECK(cudaDeviceReset());
    return before && in_place();
}

static bool other_launch_calls()
{
    unsigned *values = zeros();
    void *arguments[] = {&values};
    cudaLaunchConfig_t config = {};

    config.gridDim = N / BLOCK;
    config.blockDim = BLOCK;
    CHECK(cudaLaunchKernelEx(&config, increment, values));
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(increment), N / BLOCK, BLOCK,
                                      arguments));
    return all_equal(values, 2);
}

/* The runtime works in whichever context is current. */
static bool contexts()
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *context;
    auto create =
        reinterpret_cast<int (*)(void **, unsigned, int)>(dlsym(driver, "cuCtxCreate_v2"));
    auto destroy = reinterpret_cast<int (*)(void *)>(dlsym(driver, "cuCtxDestroy_v2"));

    return in_place() && create(&context, 0, 0) == 0 && in_place() && destroy(context) == 0 &&
           in_place();
}

/* Reserves three quarters of the GPU's memory, as JAX does. */
static bool reserving()
{
    size_t free_bytes, total_bytes;
    void *reserve;

    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    CHECK(cudaMalloc(&reserve, free_bytes / 4 * 3));
    return in_place();
}

static bool failing()
{
    bool before = in_place();

    fail<<<1, 1>>>();
    return before && cudaDeviceSynchronize() != cudaSuccess;
}

/* A kernel waits for the host, which first makes another launch. Count only `increment`. */
static bool waiting()
{
    unsigned *values = zeros(), *flag;
    cudaStream_t stream;
    cudaFuncAttributes loaded;

    CHECK(cudaFuncGetAttributes(&loaded, increment)); /* lazy loading would wait for the GPU */
    CHECK(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    *flag = 0;
    await_flag<<<1, 1, 0, stream>>>(flag);
    increment<<<N / BLOCK, BLOCK>>>(values);
    *flag = 1;
    CHECK(cudaDeviceSynchronize());
    return all_equal(values, 1);
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        bool (*run)();
    } cases[] = {
        {"in-place", in_place},     {"atomics", atomics}, {"mapped", mapped},
        {"registered", registered}, {"pooled", pooled},   {"printing", printing},
        {"threads", threads},       {"graph", graph},     {"refused", refused},
        {"reset", reset},           {"waiting", waiting}, {"other-calls", other_launch_calls},
        {"contexts", contexts},     {"failing", failing}, {"reserving", reserving},
    };

    for (int i = 1; i < argc; i++) {
        for (const auto &one : cases) {
            if (strcmp(argv[i], one.name) == 0)
                printf("%s: %s\n", one.name, one.run() ? "right" : "WRONG");
            fflush(stdout);
        }
    }
}
