/* The program on which `umprof selftest` checks sweeps and fixes: `umprof-sample managed` adds two
 * managed arrays, and `umprof-sample stride` two arrays in device memory. */
#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <vector>

constexpr int N = 1 << 20;
constexpr size_t BYTES = N * sizeof(float);

__global__ void add(const float *x, float *y)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N; i += gridDim.x * blockDim.x)
        y[i] += x[i];
}

static bool adds_in_device_memory()
{
    float *x, *y;
    std::vector<float> host(N, 1);
    if (cudaMalloc(&x, BYTES) || cudaMalloc(&y, BYTES) ||
        cudaMemcpy(x, host.data(), BYTES, cudaMemcpyDefault) ||
        cudaMemcpy(y, host.data(), BYTES, cudaMemcpyDefault))
        return false;
    add<<<16, 256>>>(x, y);
    return !cudaMemcpy(host.data(), y, BYTES, cudaMemcpyDefault) &&
           std::count(host.begin(), host.end(), 2) == N;
}

static bool adds_in_managed_memory()
{
#if UMPROF_NO_MANAGED
    return false;
#else
    float *x, *y;
    if (cudaMallocManaged(&x, BYTES) || cudaMallocManaged(&y, BYTES))
        return false;
    std::fill_n(x, N, 1);
    std::fill_n(y, N, 1);
    add<<<16, 256>>>(x, y);
    return !cudaDeviceSynchronize() && std::count(y, y + N, 2) == N && !cudaFree(x) && !cudaFree(y);
#endif
}

int main(int argc, char **argv)
{
    bool managed = argc > 1 && strcmp(argv[1], "managed") == 0;
    return !(managed ? adds_in_managed_memory() : adds_in_device_memory());
}
