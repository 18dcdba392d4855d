/* The potential of point charges on a line, with an exact root and an exact division for each pair.
 * Fixed: the hardware's reciprocal root. */
#include <cmath>

#include "examples/second/floats.cuh"

constexpr unsigned N = MEGA, CHARGES = 1024, ROUNDS = 5;

template <bool fast> __global__ void potential(float *field)
{
    float x = (float)thread_index() / N, sum = 0;

    for (unsigned charge = 0; charge < CHARGES; charge++) {
        float dx = x - (float)charge / CHARGES, square = dx * dx + 0.01f;
        sum += fast ? rsqrtf(square) : 1.0f / sqrtf(square);
    }
    field[thread_index()] = sum;
}

int main(int argc, char **argv)
{
    auto *kernel = is_mended(argc, argv) ? potential<true> : potential<false>;
    float *field = float_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(field);
    return check_floats(field, N, [](unsigned i) {
        double sum = 0;
        for (unsigned charge = 0; charge < CHARGES; charge++)
            sum += 1 / hypot((double)i / N - (double)charge / CHARGES, 0.1);
        return sum;
    });
}
