/* The kernel reads its input from mapped host memory, across the link, in every round.
 * Fixed: the input is copied to the device once. */
#include "example.cuh"

constexpr unsigned N = 16 * MEGA, ROUNDS = 100;

__global__ void accumulate(unsigned *sums, const unsigned *input)
{
    sums[thread_index()] += input[thread_index()];
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *sums = counting_array(N), *host, *input;

    CHECK(cudaHostAlloc(&host, N * sizeof *host, cudaHostAllocMapped));
    for (unsigned i = 0; i < N; i++)
        host[i] = mix(i, 1);
    if (mended) {
        input = device_array(N);
        CHECK(cudaMemcpy(input, host, N * sizeof *host, cudaMemcpyHostToDevice));
    } else {
        CHECK(cudaHostGetDevicePointer(&input, host, 0));
    }
    for (unsigned round = 0; round < ROUNDS; round++)
        accumulate<<<N / BLOCK, BLOCK>>>(sums, input);
    return check_array(sums, N, [](unsigned i) { return i + ROUNDS * mix(i, 1); });
}
