/* Each thread runs a lagged generator over a ring of 32 words, whose index is known only at run
 * time. Fixed: the loop over the ring is unrolled, so the ring stays in registers. */
#include "examples/example.cuh"

constexpr unsigned N = 2 * MEGA, RING = 32, TURNS = 16, ROUNDS = 5;

template <unsigned unrolled> __host__ __device__ unsigned generate(unsigned seed)
{
    unsigned ring[RING];

    for (unsigned i = 0; i < RING; i++)
        ring[i] = seed + i;
    for (unsigned turn = 0; turn < TURNS; turn++)
#ifdef __CUDA_ARCH__
#pragma unroll unrolled
#endif
        for (unsigned i = 0; i < RING; i++)
            ring[i] += ring[(i + 7) % RING] ^ ring[(i + RING - 1) % RING];
    return ring[RING - 1];
}

template <unsigned unrolled> __global__ void draw(unsigned *values)
{
    values[thread_index()] = generate<unrolled>(thread_index());
}

int main(int argc, char **argv)
{
    auto *kernel = is_mended(argc, argv) ? draw<RING> : draw<1>;
    unsigned *values = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(values);
    return check_array(values, N, generate<1>);
}
