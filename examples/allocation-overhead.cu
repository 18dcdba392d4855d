/* Every round allocates and frees its own scratch array.
 * Fixed: all rounds use one array. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, ROUNDS = 100, STEPS = 50;

__global__ void advance(unsigned *to, const unsigned *from)
{
    to[thread_index()] = mix(from[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *state = counting_array(N), *scratch = nullptr;

    for (unsigned round = 0; round < ROUNDS; round++) {
        if (!mended || round == 0)
            scratch = device_array(N);
        advance<<<N / BLOCK, BLOCK>>>(scratch, state);
        advance<<<N / BLOCK, BLOCK>>>(state, scratch);
        if (!mended || round == ROUNDS - 1)
            CHECK(cudaFree(scratch));
    }
    return check_array(state, N, [](unsigned i) { return mix(i, 2 * ROUNDS * STEPS); });
}
