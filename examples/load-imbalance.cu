/* Each block takes one segment of an array, and a few segments are far longer than the rest.
 * Fixed: the array is cut into pieces of one length, whatever the segments are. */
#include "example.cuh"

constexpr unsigned SEGMENTS = 4096, SHORT = 2048, LONG = 256 * 1024, LONG_ONES = 8;
constexpr unsigned N = LONG_ONES * LONG + (SEGMENTS - LONG_ONES) * SHORT, STEPS = 32, ROUNDS = 10;

__device__ unsigned segment_start(unsigned segment)
{
    unsigned long_ones = min(segment, LONG_ONES);

    return long_ones * LONG + (segment - long_ones) * SHORT;
}

__global__ void advance(unsigned *values, bool even)
{
    unsigned start = even ? blockIdx.x * SHORT : segment_start(blockIdx.x);
    unsigned end = even ? start + SHORT : segment_start(blockIdx.x + 1);

    for (unsigned i = start + threadIdx.x; i < end; i += blockDim.x)
        values[i] = mix(values[i], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *values = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        advance<<<mended ? N / SHORT : SEGMENTS, BLOCK>>>(values, mended);
    return check_array(values, N, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
