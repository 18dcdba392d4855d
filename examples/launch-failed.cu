/* No GPU takes blocks of 2048 threads, and the program never asks whether its launches worked, so
 * it is very fast and wrong. Fixed: a block that fits, and a check after the launch. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, ROUNDS = 10, STEPS = 128;

__global__ void advance(unsigned *state)
{
    state[thread_index()] = mix(state[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned threads = mended ? BLOCK : 2048;
    unsigned *state = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++) {
        advance<<<N / threads, threads>>>(state);
        if (mended)
            CHECK(cudaGetLastError());
    }
    return check_array(state, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
