/* One block encodes each file, and three of the 2,000 files hold most of the words. Fixed: the
 * words are divided evenly between the blocks. */
#include "examples/example.cuh"

constexpr unsigned FILES = 2000, SMALL = 2048, LARGE = 2 * MEGA, LARGE_EVERY = 700;
constexpr unsigned STEPS = 20, ROUNDS = 5;

__host__ __device__ inline unsigned start_of(unsigned file)
{
    return file * SMALL + (file + LARGE_EVERY - 1) / LARGE_EVERY * LARGE;
}

__global__ void encode_files(unsigned *words)
{
    for (unsigned i = start_of(blockIdx.x) + threadIdx.x; i < start_of(blockIdx.x + 1); i += BLOCK)
        words[i] = mix(words[i], STEPS);
}

__global__ void encode_words(unsigned *words, unsigned n)
{
    for (unsigned i = thread_index(); i < n; i += thread_count())
        words[i] = mix(words[i], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned n = start_of(FILES), *words = counting_array(n);

    for (unsigned round = 0; round < ROUNDS; round++)
        if (mended)
            encode_words<<<4 * FILES, BLOCK>>>(words, n);
        else
            encode_files<<<FILES, BLOCK>>>(words);
    return check_array(words, n, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
