/* The one file that is compiled with -G. */
#include "examples/second/debug-build/blur.cuh"

void launch_debug_blur(const float *image, float *blurred)
{
    launch_blur<true>(image, blurred);
}
