/* Blocks of 8 threads leave 24 of each warp's 32 lanes idle. Fixed: blocks of whole warps. */
#include "example.cuh"

constexpr unsigned N = 2 * MEGA, ROUNDS = 10, STEPS = 512;

__global__ void advance(unsigned *state)
{
    state[thread_index()] = mix(state[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    unsigned threads = is_mended(argc, argv) ? BLOCK : 8;
    unsigned *state = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        advance<<<N / threads, threads>>>(state);
    return check_array(state, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
