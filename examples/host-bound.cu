/* The CPU computes each round's key while the GPU is idle, and then waits for the GPU.
 * Fixed: it computes the next key while the kernel runs. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, ROUNDS = 40, STEPS = 1600, KEY_STEPS = 600000;

__global__ void advance(unsigned *state, unsigned key)
{
    state[thread_index()] = mix(state[thread_index()] ^ key, STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *state = counting_array(N), keys[ROUNDS + 1] = {1};

    for (unsigned round = 0; round < ROUNDS; round++) {
        advance<<<N / BLOCK, BLOCK>>>(state, keys[round]);
        if (!mended)
            CHECK(cudaDeviceSynchronize());
        keys[round + 1] = mix(keys[round], KEY_STEPS);
    }
    return check_array(state, N, [&](unsigned value) {
        for (unsigned round = 0; round < ROUNDS; round++)
            value = mix(value ^ keys[round], STEPS);
        return value;
    });
}
