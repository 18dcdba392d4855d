/* One block does all the work, on one SM. Fixed: a thread for each element. */
#include "example.cuh"

constexpr unsigned N = 4 * MEGA, ROUNDS = 5, STEPS = 128;

__global__ void advance(unsigned *state)
{
    for (unsigned i = thread_index(); i < N; i += thread_count())
        state[i] = mix(state[i], STEPS);
}

int main(int argc, char **argv)
{
    unsigned blocks = is_mended(argc, argv) ? N / BLOCK : 1;
    unsigned *state = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        advance<<<blocks, BLOCK>>>(state);
    return check_array(state, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
