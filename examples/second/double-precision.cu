/* Damped oscillators are stored as floats but integrated in doubles, which they do not need.
 * Fixed: floats throughout. */
#include "examples/second/floats.cuh"

constexpr unsigned N = 4 * MEGA, STEPS = 1000, ROUNDS = 5;

template <typename Real> __host__ __device__ Real settle(Real position)
{
    Real speed = 0;

    for (unsigned step = 0; step < STEPS; step++) {
        speed = Real(0.999) * speed - Real(0.001) * position;
        position += Real(0.001) * speed;
    }
    return position;
}

template <typename Real> __global__ void integrate(const float *start, float *end)
{
    end[thread_index()] = (float)settle<Real>(start[thread_index()]);
}

int main(int argc, char **argv)
{
    auto *kernel = is_mended(argc, argv) ? integrate<float> : integrate<double>;
    float *start = float_array(N), *end = float_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(start, end);
    return check_floats(end, N, [](unsigned i) { return settle<double>(first_value(i)); });
}
