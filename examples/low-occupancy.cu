/* Each block asks for all the shared memory that it may have, so an SM holds only one, and has too
 * few warps to hide the wait for memory. Fixed: a block asks for what it uses. */
#include "example.cuh"

constexpr unsigned N = 32 * MEGA, ROUNDS = 10;

__global__ void reverse_tiles(unsigned *output, const unsigned *input)
{
    extern __shared__ unsigned tile[];

    tile[threadIdx.x] = input[thread_index()];
    __syncthreads();
    output[thread_index()] = tile[BLOCK - 1 - threadIdx.x];
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *input = counting_array(N), *output = device_array(N);
    int shared_bytes = BLOCK * sizeof *input;

    if (!mended)
        CHECK(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    CHECK(cudaFuncSetAttribute(reverse_tiles, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               shared_bytes));
    for (unsigned round = 0; round < ROUNDS; round++)
        reverse_tiles<<<N / BLOCK, BLOCK, shared_bytes>>>(output, input);
    return check_array(output, N, [](unsigned i) { return i ^ (BLOCK - 1); });
}
