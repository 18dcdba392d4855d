/* One particle in five is alive, and the threads of the others wait in the same warps. Fixed: the
 * kernel runs over a list of the live ones. */
#include "examples/example.cuh"

constexpr unsigned N = 4 * MEGA, STEPS = 800, ROUNDS = 10;

__host__ __device__ inline bool is_alive(unsigned particle)
{
    return mix(particle, 3) % 5 == 0;
}

__global__ void move_all(unsigned *state)
{
    if (is_alive(thread_index()))
        state[thread_index()] = mix(state[thread_index()], STEPS);
}

__global__ void list_alive(unsigned *list, unsigned *count)
{
    if (is_alive(thread_index()))
        list[atomicAdd(count, 1)] = thread_index();
}

__global__ void move_listed(unsigned *state, const unsigned *list, const unsigned *count)
{
    if (thread_index() < *count)
        state[list[thread_index()]] = mix(state[list[thread_index()]], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *list = device_array(N), *count = counting_array(BLOCK), *state = counting_array(N);

    if (mended)
        list_alive<<<N / BLOCK, BLOCK>>>(list, count);
    for (unsigned round = 0; round < ROUNDS; round++)
        if (mended)
            move_listed<<<N / BLOCK, BLOCK>>>(state, list, count);
        else
            move_all<<<N / BLOCK, BLOCK>>>(state);
    return check_array(state, N,
                       [](unsigned i) { return mix(i, is_alive(i) ? ROUNDS * STEPS : 0); });
}
