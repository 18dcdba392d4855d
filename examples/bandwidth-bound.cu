/* Each launch streams the whole array through device memory for one step of arithmetic, so no
 * launch shape can make it faster. Fixed: a launch takes many steps while the values are in
 * registers. */
#include "example.cuh"

constexpr unsigned N = 64 * MEGA, STEPS = 256, FUSED_STEPS = 64;

__global__ void advance(uint4 *state, unsigned steps)
{
    uint4 v = state[thread_index()];

    state[thread_index()] = {mix(v.x, steps), mix(v.y, steps), mix(v.z, steps), mix(v.w, steps)};
}

int main(int argc, char **argv)
{
    unsigned steps = is_mended(argc, argv) ? FUSED_STEPS : 1;
    unsigned *state = counting_array(N);

    for (unsigned done = 0; done < STEPS; done += steps)
        advance<<<N / 4 / BLOCK, BLOCK>>>(reinterpret_cast<uint4 *>(state), steps);
    return check_array(state, N, [](unsigned i) { return mix(i, STEPS); });
}
