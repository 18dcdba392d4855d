/* The grid has one block more than the GPU holds at once, so that block runs alone at the end.
 * Fixed: the same work is shared by exactly one wave of blocks. */
#include "example.cuh"

constexpr unsigned N = 16 * MEGA, THREADS = 1024, ROUNDS = 10, STEPS = 128;

__global__ void advance(unsigned *state)
{
    for (unsigned i = thread_index(); i < N; i += thread_count())
        state[i] = mix(state[i], STEPS);
}

int main(int argc, char **argv)
{
    unsigned extra_blocks = is_mended(argc, argv) ? 0 : 1;
    unsigned *state = counting_array(N);
    int sm_count, blocks_per_sm;

    CHECK(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, advance, THREADS, 0));
    for (unsigned round = 0; round < ROUNDS; round++)
        advance<<<sm_count * blocks_per_sm + extra_blocks, THREADS>>>(state);
    return check_array(state, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
