/* The kernel that is compiled twice, under the name KERNEL. */
#include "../example.cuh"

__global__ void KERNEL(unsigned *output, const unsigned *input, unsigned n)
{
    unsigned i = thread_index(), sum = 0;

    for (unsigned near = i; near < i + 4; near++)
        sum += mix(input[min(near, n - 1)], 2);
    output[i] = sum;
}
