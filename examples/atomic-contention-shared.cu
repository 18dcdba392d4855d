/* All threads of a block add floats to one total in shared memory, and take turns.
 * Fixed: each thread sums its share in a register, and each warp adds to the total once. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, PER_THREAD = 16, BLOCKS = N / PER_THREAD / BLOCK, ROUNDS = 10;

template <bool BY_WARP> __global__ void count_odd(float *totals, const unsigned *input)
{
    __shared__ float total;
    float own = 0;

    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    for (unsigned i = thread_index(); i < N; i += thread_count()) {
        if (BY_WARP)
            own += (float)(input[i] % 2);
        else
            atomicAdd(&total, (float)(input[i] % 2));
    }
    for (int distance = warpSize / 2; BY_WARP && distance > 0; distance /= 2)
        own += __shfl_down_sync(~0U, own, distance);
    if (BY_WARP && threadIdx.x % warpSize == 0)
        atomicAdd(&total, own);
    __syncthreads();
    if (threadIdx.x == 0)
        totals[blockIdx.x] = total;
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? count_odd<true> : count_odd<false>;
    unsigned *input = counting_array(N);
    float *totals = device_array<float>(BLOCKS);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<BLOCKS, BLOCK>>>(totals, input);
    return check_array(totals, BLOCKS, [](unsigned) { return PER_THREAD * BLOCK / 2.0F; });
}
