/* The kernel was compiled with -G, which turns the optimizer off. Fixed: the same source is
 * compiled without it. */
#define KERNEL smooth
#include "debug-build/smooth.cuh"

constexpr unsigned N = 16 * MEGA, ROUNDS = 10;

__global__ void smooth_debug(unsigned *output, const unsigned *input, unsigned n);

static unsigned expected(unsigned i)
{
    unsigned sum = 0;

    for (unsigned near = i; near < i + 4; near++)
        sum += mix(near < N ? near : N - 1, 2);
    return sum;
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? smooth : smooth_debug;
    unsigned *input = counting_array(N), *output = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(output, input, N);
    return check_array(output, N, expected);
}
