/* Each thread loads one byte and waits for it before it loads the next, so too few bytes are on
 * their way to keep memory busy. Fixed: each load fetches 16 bytes. */
#include "example.cuh"

constexpr unsigned N = 64 * MEGA, PER_THREAD = 8, ROUNDS = 11;

__device__ unsigned char inverted(unsigned char value)
{
    return ~value;
}

__device__ uint4 inverted(uint4 v)
{
    return {~v.x, ~v.y, ~v.z, ~v.w};
}

template <typename Word> __global__ void invert(Word *image, unsigned count)
{
    for (unsigned i = thread_index(); i < count; i += thread_count())
        image[i] = inverted(image[i]);
}

template <typename Word> static void launch(unsigned *image)
{
    unsigned count = N * sizeof *image / sizeof(Word);

    invert<<<count / PER_THREAD / BLOCK, BLOCK>>>(reinterpret_cast<Word *>(image), count);
}

int main(int argc, char **argv)
{
    auto step = is_mended(argc, argv) ? launch<uint4> : launch<unsigned char>;
    unsigned *image = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        step(image);
    return check_array(image, N, [](unsigned i) { return ~i; });
}
