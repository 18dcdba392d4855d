/* The loop was written for one block and ignores blockIdx, so every block computes every element.
 * Fixed: the loop strides over the grid. It takes two runs to see this: give each a number of
 * blocks as its last argument. */
#include "example.cuh"

constexpr unsigned N = 4 * MEGA, ROUNDS = 3, STEPS = 64, DEFAULT_BLOCKS = 1024;

__global__ void transform(unsigned *output, const unsigned *input, bool mended)
{
    unsigned first = mended ? thread_index() : threadIdx.x;
    unsigned stride = mended ? thread_count() : blockDim.x;

    for (unsigned i = first; i < N; i += stride)
        output[i] = mix(input[i], STEPS);
}

int main(int argc, char **argv)
{
    unsigned given = argc > 1 ? strtoul(argv[argc - 1], nullptr, 10) : 0;
    bool mended = is_mended(given ? argc - 1 : argc, argv);
    unsigned *input = counting_array(N), *output = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        transform<<<given ? given : DEFAULT_BLOCKS, BLOCK>>>(output, input, mended);
    return check_array(output, N, [](unsigned i) { return mix(i, STEPS); });
}
