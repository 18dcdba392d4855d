/* The host reads a progress counter after every step, so the GPU has no work queued meanwhile.
 * Fixed: it reads the counter after every 100 steps. */
#include "example.cuh"

constexpr unsigned N = MEGA, ROUNDS = 400, STEPS = 80;

__global__ void advance(unsigned *state, unsigned *rounds_done)
{
    state[thread_index()] = mix(state[thread_index()], STEPS);
    if (thread_index() == 0)
        ++*rounds_done;
}

int main(int argc, char **argv)
{
    unsigned rounds_between_reads = is_mended(argc, argv) ? 100 : 1;
    unsigned *state = counting_array(N), *rounds_done = counting_array(BLOCK), done = 0;

    while (done < ROUNDS) {
        for (unsigned round = 0; round < rounds_between_reads; round++)
            advance<<<N / BLOCK, BLOCK>>>(state, rounds_done);
        CHECK(cudaMemcpy(&done, rounds_done, sizeof done, cudaMemcpyDeviceToHost));
    }
    return check_array(state, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
