/* Each thread keeps its last values in an array. The index is known only at run time, so the array
 * lives in local memory. Fixed: the inner loop is unrolled, and the array lives in registers. */
#include "example.cuh"

constexpr unsigned N = 4 * MEGA, HISTORY = 32, PASSES = 8, ROUNDS = 10;

template <unsigned UNROLL> __host__ __device__ unsigned lagged_sum(unsigned value)
{
    unsigned history[HISTORY];

#ifdef __CUDA_ARCH__
#pragma unroll UNROLL
#endif
    for (unsigned i = 0; i < HISTORY; i++)
        history[i] = value + i;
    for (unsigned pass = 0; pass < PASSES; pass++) {
#ifdef __CUDA_ARCH__
#pragma unroll UNROLL
#endif
        for (unsigned i = 0; i < HISTORY; i++)
            history[i] = value = mix(value + history[i], 1);
    }
    return value;
}

template <unsigned UNROLL> __global__ void generate(unsigned *output, const unsigned *input)
{
    output[thread_index()] = lagged_sum<UNROLL>(input[thread_index()]);
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? generate<HISTORY> : generate<1>;
    unsigned *input = counting_array(N), *output = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(output, input);
    return check_array(output, N, lagged_sum<1>);
}
