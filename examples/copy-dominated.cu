/* The state goes to the device and back around every round, though the host never looks at it.
 * Fixed: it stays on the device until the last round. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, ROUNDS = 100, STEPS = 100;

__global__ void advance(unsigned *state)
{
    state[thread_index()] = mix(state[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *state = device_array(N), *host;

    CHECK(cudaMallocHost(&host, N * sizeof *host));
    for (unsigned i = 0; i < N; i++)
        host[i] = i;
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (!mended || round == 0)
            CHECK(cudaMemcpy(state, host, N * sizeof *host, cudaMemcpyHostToDevice));
        advance<<<N / BLOCK, BLOCK>>>(state);
        if (!mended || round == ROUNDS - 1)
            CHECK(cudaMemcpy(host, state, N * sizeof *host, cudaMemcpyDeviceToHost));
    }
    return verdict(host[1] == mix(1, ROUNDS * STEPS) && host[N - 1] == mix(N - 1, ROUNDS * STEPS));
}
