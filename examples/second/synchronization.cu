/* An iterative solver reads its "changed" flag back after every sweep, so the next sweep is never
 * queued in time. Fixed: it reads the flag after every hundredth. */
#include "examples/example.cuh"

constexpr unsigned N = 2 * MEGA, SWEEPS = 2000, STEPS = 16;

__global__ void relax(unsigned *values, unsigned *changed)
{
    unsigned before = values[thread_index()], after = mix(before, STEPS);

    values[thread_index()] = after;
    if (thread_index() == 0)
        *changed = after != before;
}

int main(int argc, char **argv)
{
    unsigned sweeps_per_check = is_mended(argc, argv) ? 100 : 1, changed = 1;
    unsigned *values = counting_array(N), *flag = device_array(1);

    for (unsigned sweep = 1; changed && sweep <= SWEEPS; sweep++) {
        relax<<<N / BLOCK, BLOCK>>>(values, flag);
        if (sweep % sweeps_per_check == 0)
            CHECK(cudaMemcpy(&changed, flag, sizeof changed, cudaMemcpyDeviceToHost));
    }
    return check_array(values, N, [](unsigned i) { return mix(i, SWEEPS * STEPS); });
}
