/* A blur that was left compiled with -G. Fixed: the same source, compiled without it. */
#include "examples/second/debug-build/blur.cuh"
#include "examples/second/floats.cuh"

constexpr unsigned N = SIDE * SIDE, ROUNDS = 10;

int main(int argc, char **argv)
{
    auto *launch = is_mended(argc, argv) ? launch_blur<false> : launch_debug_blur;
    float *image = float_array(N), *blurred = float_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        launch(image, blurred);
    return check_floats(blurred, N, [](unsigned i) {
        double sum = 0;
        for (unsigned tap = 0; tap < WINDOW * WINDOW; tap++)
            sum += first_value((i / SIDE + tap / WINDOW) % SIDE * SIDE + (i + tap % WINDOW) % SIDE);
        return sum / (WINDOW * WINDOW);
    });
}
