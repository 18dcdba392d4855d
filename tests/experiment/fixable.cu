// Programs for tests/gpu/test_fixes.py: `fixable KIND [fixed]`. With `fixed`, each has its fix in
// the source. Each prints the time of its loop, and a checksum. None uses managed memory.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

constexpr int N = 1 << 14, BLOCK = 256;
constexpr size_t BYTES = N * sizeof(float);

static bool fixed;
static float *x;
static double total;

__global__ void step(float *to, const float *from, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        to[i] = from[i] * 0.999f + 1 + i % 7;
}

static void launch(float *to, const float *from, cudaStream_t stream = 0, int n = N)
{
    step<<<(n + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(to, from, n);
}

static double now_ms()
{
    using namespace std::chrono;
    return duration<double, std::milli>(steady_clock::now().time_since_epoch()).count();
}

// The first step loads its kernels, so it is not timed.
static void loop(int steps, const std::function<void(int)> &body)
{
    body(0);
    cudaDeviceSynchronize();
    double start = now_ms();
    for (int i = 1; i < steps; i++)
        body(i);
    cudaDeviceSynchronize();
    printf("time of a step: %.6f ms\n", (now_ms() - start) / (steps - 1));
}

template <class T> static T *pinned(size_t bytes)
{
    T *memory;
    cudaMallocHost(&memory, bytes);
    return memory;
}

static void scratch()
{
    float *work = nullptr;
    loop(400, [&](int) {
        if (!work)
            cudaMalloc(&work, 64 << 20);
        launch(work, x);
        launch(x, work);
        if (!fixed)
            cudaFree(work), work = nullptr;
    });
}

// Pinned buffers of many sizes.
static void staging()
{
    float *kept = fixed ? pinned<float>(BYTES) : nullptr;
    loop(150, [&](int i) {
        size_t bytes = BYTES - i % 16 * 64;
        float *host = fixed ? kept : pinned<float>(bytes);
        launch(x, x);
        cudaMemcpy(host, x, bytes, cudaMemcpyDeviceToHost);
        total += host[i];
        if (!fixed)
            cudaFreeHost(host);
    });
}

// It relies on new pinned memory being zero.
static void fresh()
{
    loop(20, [](int) {
        float *host = pinned<float>(64 << 20);
        host[N - 1] += 1;
        cudaMemcpy(x + N - 1, host + N - 1, sizeof *x, cudaMemcpyHostToDevice);
        launch(x, x);
        cudaFreeHost(host);
    });
}

static void waits()
{
    loop(5000, [](int) {
        launch(x, x);
        if (!fixed)
            cudaDeviceSynchronize(); // needless
    });
}

// One of its two waits is needed.
static void stream()
{
    cudaStream_t own;
    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    float *host = pinned<float>(sizeof *x);
    loop(3000, [&](int i) {
        launch(x, x, own);
        if (!fixed)
            cudaStreamSynchronize(own); // needless
        if (i % 50)
            return;
        cudaMemcpyAsync(host, x, sizeof *x, cudaMemcpyDeviceToHost, own);
        cudaStreamSynchronize(own); // needed
        total += *host;
    });
}

static void reads()
{
    float *host = pinned<float>(sizeof *x);
    loop(300, [&](int) {
        launch(x, x);
        cudaMemcpyAsync(host, x, sizeof *x, cudaMemcpyDeviceToHost);
        cudaDeviceSynchronize();
        total += *host;
    });
}

static void mapped()
{
    float *host = pinned<float>(BYTES);
    loop(300, [&](int) {
        launch(x, x);
        launch(host, x);
        cudaDeviceSynchronize();
        total += *host;
    });
}

static void timers()
{
    double spent = 0;
    loop(300, [&](int) {
        double start = now_ms();
        launch(x, x);
        cudaDeviceSynchronize();
        spent += now_ms() - start;
    });
    printf("kernel time: %f ms\n", spent);
}

static void two_streams()
{
    cudaStream_t streams[2];
    for (cudaStream_t &made : streams)
        cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking);
    loop(300, [&](int i) {
        launch(x, x, streams[i % 2]);
        cudaStreamSynchronize(streams[i % 2]);
    });
}

// Both `reuse` and `no-wait` help.
static void both()
{
    float *work = nullptr;
    loop(200, [&](int) {
        if (!work)
            cudaMalloc(&work, 64 << 20);
        for (int i = 0; i < 20; i++) {
            launch(i % 2 ? x : work, i % 2 ? work : x);
            if (!fixed)
                cudaDeviceSynchronize();
        }
        launch(x, x);
        if (!fixed)
            cudaFree(work), work = nullptr;
    });
}

// Runs `body` so many times, or with `fixed` a graph of `group` steps as the advice has it.
static void graph_loop(int steps, int group, const std::function<void(int, cudaStream_t)> &body,
                       const std::function<void(int)> &between)
{
    cudaStream_t stream = 0;
    cudaGraphExec_t ready = nullptr;
    if (fixed)
        cudaStreamCreate(&stream);
    loop(steps / group, [&](int round) {
        if (fixed && round == 1)
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        for (int i = 0; i < group && !ready; i++)
            body(round * group + i, stream);
        if (fixed && round == 1) {
            cudaGraph_t graph;
            cudaStreamEndCapture(stream, &graph);
            cudaGraphInstantiateWithFlags(&ready, graph, 0);
        }
        if (ready)
            cudaGraphLaunch(ready, stream);
        between(round);
    });
}

// Two arrays take turns.
static void relay()
{
    float *other;
    cudaMalloc(&other, BYTES);
    cudaMemset(other, 0, BYTES);
    graph_loop(
        32000, 32,
        [&](int i, cudaStream_t stream) { launch(i % 2 ? x : other, i % 2 ? other : x, stream); },
        [](int) {});
}

// No run of launches is like an earlier one. With `reads`, each step ends with a copy.
static void numbered(int batch, bool reads)
{
    constexpr int A_PRIME = 9973;
    cudaStream_t stream = 0;
    std::map<size_t, cudaGraphExec_t> ready;
    if (fixed)
        cudaStreamCreate(&stream);
    loop(32000 / batch, [&](int step) {
        if (fixed)
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        for (int i = 0; i < batch; i++)
            launch(x, x, stream, N - (step * batch + i) % A_PRIME);
        if (fixed) {
            cudaGraph_t g;
            size_t n;
            cudaGraphExecUpdateResultInfo info;
            cudaStreamEndCapture(stream, &g);
            cudaGraphGetNodes(g, nullptr, &n);
            auto &e = ready[n];
            if (!e || cudaGraphExecUpdate(e, g, &info))
                cudaGraphInstantiate(&e, g);
            cudaGraphLaunch(e, stream);
            cudaGraphDestroy(g);
        }
        float first = 0;
        if (reads)
            cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost);
        total += first;
    });
}

// Each step has twelve stages, and then reads a result.
static void stages()
{
    graph_loop(
        24000, 12, [](int i, cudaStream_t stream) { launch(x, x, stream, N >> i % 12); },
        [](int) {
            float first;
            cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost);
            total += first;
        });
}

enum class Trip {
    blocking,
    unwaited,
    reallocated
};

static void round_trips(Trip kind)
{
    constexpr int n = 4 << 20;
    float *device, *host = nullptr;
    cudaMalloc(&device, n * sizeof *x);
    loop(12, [&](int) {
        if (!host)
            host = (float *)memset(fixed ? pinned<float>(n * sizeof *x) : malloc(n * sizeof *x), 0,
                                   n * sizeof *x);
        for (int trip = 0; trip < 2; trip++) {
            cudaMemcpy(device, host, n * sizeof *x, cudaMemcpyHostToDevice);
            launch(device, device, 0, n);
            // A download to pageable memory returns only when it is done.
            if (kind == Trip::unwaited)
                cudaMemcpyAsync(host, device, n * sizeof *x, cudaMemcpyDeviceToHost);
            else
                cudaMemcpy(host, device, n * sizeof *x, cudaMemcpyDeviceToHost);
            total += host[n - 1];
        }
        if (kind == Trip::reallocated)
            fixed ? (void)cudaFreeHost(host) : free(host), host = nullptr;
    });
}

// An array of `n` floats goes round by way of the host, which sums it once in 100 steps.
// With `fixed`, buffers on the GPU take the place of the host's in the other steps.
static void by_host(int n, int steps, bool glances)
{
    size_t bytes = n * sizeof *x;
    std::vector<float> host(n);
    float *from, *to, *spare;
    cudaMalloc(&from, bytes), cudaMalloc(&to, bytes), cudaMalloc(&spare, bytes);
    loop(steps, [&](int i) {
        bool reads = i % 100 == 49;
        if (fixed && i && i % 100 != 50)
            cudaMemcpy(from, spare, bytes, cudaMemcpyDeviceToDevice);
        else
            cudaMemcpy(from, host.data(), bytes, cudaMemcpyHostToDevice);
        launch(to, from, 0, n);
        if (fixed && !reads && i < steps - 1)
            cudaMemcpy(spare, to, bytes, cudaMemcpyDeviceToDevice);
        else
            cudaMemcpy(host.data(), to, bytes, cudaMemcpyDeviceToHost);
        for (int k = 0; k < (reads ? n : glances); k++)
            total += host[k];
    });
}

// cuBLAS is loaded by name, so that building this needs only nvcc.
static void products(bool must_be_exact)
{
    constexpr int n = 2048, TF32_MODE = 3;
    void *library =
             dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW),
         *handle;
    if (!library)
        exit(77);
    using Product = int(void *, int, int, int, int, int, const float *, const float *, int,
                        const float *, int, const float *, float *, int);
    ((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle);
    if (fixed)
        ((int (*)(void *, int))dlsym(library, "cublasSetMathMode"))(handle, TF32_MODE);
    auto product = (Product *)dlsym(library, "cublasSgemm_v2");
    std::vector<float> host(n * n);
    for (float &value : host)
        value = must_be_exact ? (rand() % 2 ? 4097 : 0) : rand() / (float)RAND_MAX - 0.5f;
    float *a, *c, one = 1, zero = 0;
    cudaMalloc(&a, n * n * sizeof *x), cudaMalloc(&c, n * n * sizeof *x);
    cudaMemcpy(a, host.data(), n * n * sizeof *x, cudaMemcpyHostToDevice);
    loop(40, [&](int) { product(handle, 0, 0, n, n, n, &one, a, n, a, n, &zero, c, n); });
    cudaMemcpy(host.data(), c, n * n * sizeof *x, cudaMemcpyDeviceToHost);
    double count = host[0] / (4097.0 * 4097);
    if (must_be_exact)
        puts(fabs(count - round(count)) < 0.02 ? "passed" : "FAILED");
}

int main(int argc, char **argv)
{
    const std::map<std::string, std::function<void()>> kinds = {
        {"scratch", scratch},
        {"staging", staging},
        {"fresh", fresh},
        {"waits", waits},
        {"stream", stream},
        {"reads", reads},
        {"mapped", mapped},
        {"timers", timers},
        {"two-streams", two_streams},
        {"both", both},
        {"relay", relay},
        {"numbered", [] { numbered(32, false); }},
        {"numbered-stages", [] { numbered(20, true); }},
        {"stages", stages},
        {"trips", [] { round_trips(Trip::blocking); }},
        {"unwaited", [] { round_trips(Trip::unwaited); }},
        {"reallocated", [] { round_trips(Trip::reallocated); }},
        {"small-field", [] { by_host(4 * N, 2000, false); }},
        {"large-field", [] { by_host(64 * N, 400, false); }},
        {"glances", [] { by_host(4 * N, 200, true); }},
        {"products", [] { products(false); }},
        {"exact-products", [] { products(true); }}};
    if (argc < 2 || !kinds.count(argv[1]))
        return 2;
    fixed = argc > 2;
    std::vector<float> host(N);
    cudaMalloc(&x, BYTES);
    cudaMemset(x, 0, BYTES);
    cudaDeviceSynchronize();
    kinds.at(argv[1])();
    cudaError_t status = cudaMemcpy(host.data(), x, BYTES, cudaMemcpyDeviceToHost);
    printf("checksum %.9g\n", total + host[N - 1]);
    return status != cudaSuccess;
}
