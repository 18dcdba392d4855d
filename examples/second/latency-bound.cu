/* An image is inverted one byte at a time, so each thread has a single byte in flight. Fixed: 16
 * bytes at a time. */
#include "examples/example.cuh"

constexpr unsigned N = 64 * MEGA, BLOCKS = 16384, ROUNDS = 9;

__global__ void invert_bytes(unsigned char *image, unsigned bytes)
{
#pragma unroll 1
    for (unsigned i = thread_index(); i < bytes; i += thread_count())
        image[i] = ~image[i];
}

__global__ void invert_vectors(uint4 *image, unsigned vectors)
{
    for (unsigned i = thread_index(); i < vectors; i += thread_count()) {
        uint4 pixels = image[i];
        image[i] = {~pixels.x, ~pixels.y, ~pixels.z, ~pixels.w};
    }
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *image = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        if (mended)
            invert_vectors<<<BLOCKS, BLOCK>>>((uint4 *)image, N / 4);
        else
            invert_bytes<<<BLOCKS, BLOCK>>>((unsigned char *)image, N * 4);
    return check_array(image, N, [](unsigned i) { return ~i; });
}
