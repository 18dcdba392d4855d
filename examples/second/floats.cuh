/* Arrays of floats, and their check against the CPU. */
#ifndef UMPROF_EXAMPLES_SECOND_FLOATS_CUH
#define UMPROF_EXAMPLES_SECOND_FLOATS_CUH

#include <cmath>

#include "examples/example.cuh"

__host__ __device__ inline float first_value(unsigned index)
{
    return 1 + (float)(index % 1001) / 1024;
}

static __global__ void fill(float *values)
{
    values[thread_index()] = first_value(thread_index());
}

/* An array of first_value(). BLOCK must divide n. */
inline float *float_array(unsigned n)
{
    float *values = (float *)device_array(n);

    fill<<<n / BLOCK, BLOCK>>>(values);
    return values;
}

/* As check_array, to one part in a thousand. */
template <typename Function> int check_floats(const float *values, unsigned n, Function expected)
{
    constexpr unsigned SAMPLES = 50;
    unsigned gap = (n - 1) / (SAMPLES - 1);
    float samples[SAMPLES];
    bool right = true;

    CHECK(cudaMemcpy2D(samples, sizeof *samples, values, gap * sizeof *values, sizeof *samples,
                       SAMPLES, cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < SAMPLES; i++)
        right = right && fabs(samples[i] / expected(i * gap) - 1) < 1e-3;
    return verdict(right);
}

#endif
