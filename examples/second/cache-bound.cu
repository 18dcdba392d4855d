/* A filter that loads a sample and a weight for every product. Fixed: a thread computes eight
 * outputs, and keeps what they share in registers. */
#include "examples/second/floats.cuh"

constexpr unsigned N = 8 * MEGA, TAPS = 128, OUTPUTS = 8, ROUNDS = 5;

__global__ void filter(const float *signal, const float *weights, float *out)
{
    float sum = 0;

    for (unsigned tap = 0; tap < TAPS; tap++)
        sum += weights[tap] * signal[thread_index() + tap * BLOCK];
    out[thread_index()] = sum;
}

__global__ void filter_in_registers(const float *signal, const float *weights, float *out)
{
    unsigned first = blockIdx.x * BLOCK * OUTPUTS + threadIdx.x;
    float sums[OUTPUTS] = {};

#pragma unroll
    for (unsigned tap = 0; tap < TAPS; tap++)
#pragma unroll
        for (unsigned i = 0; i < OUTPUTS; i++)
            sums[i] += weights[tap] * signal[first + (tap + i) * BLOCK];
    for (unsigned i = 0; i < OUTPUTS; i++)
        out[first + i * BLOCK] = sums[i];
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    float *signal = float_array(N + TAPS * BLOCK), *weights = float_array(BLOCK);
    float *out = float_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        if (mended)
            filter_in_registers<<<N / OUTPUTS / BLOCK, BLOCK>>>(signal, weights, out);
        else
            filter<<<N / BLOCK, BLOCK>>>(signal, weights, out);
    return check_floats(out, N, [](unsigned i) {
        double sum = 0;
        for (unsigned tap = 0; tap < TAPS; tap++)
            sum += first_value(tap) * first_value(i + tap * BLOCK);
        return sum;
    });
}
