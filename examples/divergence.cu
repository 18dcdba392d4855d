/* One element in eight needs many steps, so in each warp a few lanes work while the others wait.
 * Fixed: the elements are dealt out so that all lanes of a warp have the same kind. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, KINDS = 8, MANY_STEPS = 256, FEW_STEPS = 4, ROUNDS = 10;

__host__ __device__ inline unsigned result(unsigned value)
{
    return mix(value, value % KINDS == 0 ? MANY_STEPS : FEW_STEPS);
}

__global__ void refine(unsigned *output, const unsigned *input, bool by_kind)
{
    unsigned lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    unsigned kind = (warp + blockIdx.x) % KINDS;
    unsigned i = by_kind ? blockIdx.x * BLOCK + lane * KINDS + kind : thread_index();

    output[i] = result(input[i]);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *input = counting_array(N), *output = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        refine<<<N / BLOCK, BLOCK>>>(output, input, mended);
    return check_array(output, N, result);
}
