/* Every element is added to one total with an atomic, and those take turns.
 * Fixed: each thread sums its share in a register, and each warp adds to the total once. */
#include "example.cuh"

constexpr unsigned N = 64 * MEGA, PER_THREAD = 64, ROUNDS = 10;

__global__ void sum_by_element(unsigned *total, const unsigned *input)
{
    for (unsigned i = thread_index(); i < N; i += thread_count())
        atomicAdd(total, input[i]);
}

__global__ void sum_by_warp(unsigned *total, const unsigned *input)
{
    unsigned sum = 0;

    for (unsigned i = thread_index(); i < N; i += thread_count())
        sum += input[i];
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(total, sum);
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? sum_by_warp : sum_by_element;
    unsigned *input = counting_array(N), *total = device_array(1), result;

    CHECK(cudaMemset(total, 0, sizeof *total));
    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / PER_THREAD / BLOCK, BLOCK>>>(total, input);
    CHECK(cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost));
    return verdict(result == ROUNDS * (N / 2) * (N - 1));
}
