/* The constants of a sum of bell curves lack the suffix f, so all of its arithmetic is done in
 * double precision, although the data is float. Fixed: the constants are floats. */
#include "example.cuh"

constexpr unsigned N = 8 * MEGA, CURVES = 32, ROUNDS = 10;

template <typename Constant> __host__ __device__ float density(float x)
{
    Constant sum = 0;

    for (unsigned curve = 0; curve < CURVES; curve++) {
        Constant distance = x - Constant(0.03) * curve;

        sum += exp(Constant(-0.5) * distance * distance);
    }
    return sum;
}

template <typename Constant> __global__ void estimate(float *output, const unsigned *input)
{
    output[thread_index()] = density<Constant>(fraction(input[thread_index()]));
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? estimate<float> : estimate<double>;
    unsigned *input = counting_array(N);
    float *output = device_array<float>(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(output, input);
    return check_array(output, N, [](unsigned i) { return density<double>(fraction(i)); });
}
