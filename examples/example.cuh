/* What the examples share. Each has one problem, which the argument "mended" fixes, and checks its
 * result against the CPU. */
#ifndef UMPROF_EXAMPLES_EXAMPLE_CUH
#define UMPROF_EXAMPLES_EXAMPLE_CUH

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <cuda_runtime.h>

#define CHECK(call) check_status((call), #call)

constexpr unsigned MEGA = 1 << 20;
constexpr unsigned BLOCK = 256;

inline void check_status(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

inline bool is_mended(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && strcmp(argv[1], "mended") != 0)) {
        fprintf(stderr, "usage: %s [mended]\n", argv[0]);
        exit(2);
    }
    return argc == 2;
}

/* Stands for the arithmetic of a real program. No step can be skipped or merged with the next. */
__host__ __device__ inline unsigned mix(unsigned value, unsigned steps)
{
    for (unsigned step = 0; step < steps; step++)
        value = (value ^ value >> 15) * 2654435761U + 1;
    return value;
}

/* A number from 0 to 1 that changes with the value. */
__host__ __device__ inline float fraction(unsigned value)
{
    return (float)(value % 1024) / 1024;
}

__device__ inline unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline unsigned thread_count()
{
    return gridDim.x * blockDim.x;
}

template <typename T> __global__ void count_up(T *values)
{
    values[thread_index()] = thread_index();
}

template <typename T = unsigned> T *device_array(unsigned n)
{
    T *values;

    CHECK(cudaMalloc(&values, n * sizeof *values));
    return values;
}

/* An array that holds 0, 1, 2 and so on. BLOCK must divide n. */
inline unsigned *counting_array(unsigned n)
{
    unsigned *values = device_array(n);

    count_up<<<n / BLOCK, BLOCK>>>(values);
    return values;
}

/* Prints the verdict and gives the exit status. */
inline int verdict(bool right)
{
    puts(right ? "result: right" : "result: WRONG");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

inline bool agrees(unsigned value, unsigned expected)
{
    return value == expected;
}

inline bool agrees(float value, float expected)
{
    return fabsf(value - expected) <= 1e-4F * fmaxf(1, fabsf(expected));
}

/* Compares elements from all over a device array with expected(index). A few are fetched, so that
 * the copy does not hide the problem. */
template <typename T, typename Function>
int check_array(const T *values, unsigned n, Function expected)
{
    constexpr unsigned SAMPLES = 250;
    unsigned gap = (n - 1) / (SAMPLES - 1);
    T samples[SAMPLES];
    bool right = true;

    CHECK(cudaMemcpy2D(samples, sizeof *samples, values, gap * sizeof *values, sizeof *samples,
                       SAMPLES, cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < SAMPLES; i++)
        right = right && agrees(samples[i], expected(i * gap));
    return verdict(right);
}

#endif
