/* A polynomial is evaluated with a call of powf for each term, and the SMs do nothing else.
 * Fixed: Horner's rule needs one multiply-add for each term. */
#include "example.cuh"

constexpr unsigned N = 32 * MEGA, TERMS = 4, ROUNDS = 10;

__host__ __device__ inline float horner(float x)
{
    float sum = 0;

    for (unsigned power = TERMS; power > 0; power--)
        sum = (sum + 1.0F / (float)power) * x;
    return sum;
}

__global__ void series_by_powers(float *output, const unsigned *input)
{
    float x = fraction(input[thread_index()]), sum = 0;

    for (unsigned power = 1; power <= TERMS; power++)
        sum += powf(x, (float)power) / (float)power;
    output[thread_index()] = sum;
}

__global__ void series_by_horner(float *output, const unsigned *input)
{
    output[thread_index()] = horner(fraction(input[thread_index()]));
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? series_by_horner : series_by_powers;
    unsigned *input = counting_array(N);
    float *output = device_array<float>(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(output, input);
    return check_array(output, N, [](unsigned i) { return horner(fraction(i)); });
}
