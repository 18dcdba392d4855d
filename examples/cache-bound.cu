/* A filter loads a sample and a weight from L1 for every multiply-add. Fixed: each thread computes
 * several outputs from what it has loaded, and the weights are in constant memory. */
#include "example.cuh"

constexpr unsigned N = 16 * MEGA, TAPS = 64, OUTPUTS = 4, ROUNDS = 10;

__constant__ uint4 constant_weights[TAPS / OUTPUTS];

__global__ void filter_one(unsigned *output, const unsigned *input, const unsigned *weights)
{
    unsigned sum = 0;

    for (unsigned tap = 0; tap < TAPS; tap++)
        sum += input[thread_index() + tap] * weights[tap];
    output[thread_index()] = sum;
}

__global__ void filter_several(unsigned *output, const unsigned *input, const unsigned *)
{
    const uint4 *samples = reinterpret_cast<const uint4 *>(input) + thread_index();
    unsigned sums[OUTPUTS] = {};
    uint4 low = samples[0];

    for (unsigned step = 0; step < TAPS / OUTPUTS; step++) {
        uint4 high = samples[step + 1], w = constant_weights[step];
        unsigned s[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z};

        for (unsigned i = 0; i < OUTPUTS; i++)
            sums[i] += s[i] * w.x + s[i + 1] * w.y + s[i + 2] * w.z + s[i + 3] * w.w;
        low = high;
    }
    reinterpret_cast<uint4 *>(output)[thread_index()] = {sums[0], sums[1], sums[2], sums[3]};
}

static unsigned expected(unsigned i)
{
    unsigned sum = 0;

    for (unsigned tap = 0; tap < TAPS; tap++)
        sum += (i + tap) * tap;
    return sum;
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    auto kernel = mended ? filter_several : filter_one;
    unsigned *input = counting_array(N + BLOCK), *output = device_array(N);

    CHECK(cudaMemcpyToSymbol(constant_weights, input, sizeof constant_weights, 0,
                             cudaMemcpyDeviceToDevice));
    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK / (mended ? OUTPUTS : 1), BLOCK>>>(output, input, input);
    return check_array(output, N, expected);
}
