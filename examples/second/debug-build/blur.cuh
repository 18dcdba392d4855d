/* The kernel that is compiled twice. `copy` keeps the two apart. */
#ifndef UMPROF_EXAMPLES_SECOND_BLUR_CUH
#define UMPROF_EXAMPLES_SECOND_BLUR_CUH

constexpr unsigned SIDE = 4096, WINDOW = 3;

template <bool copy> __global__ void blur(const float *image, float *blurred)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;

    for (unsigned dy = 0; dy < WINDOW; dy++)
        for (unsigned dx = 0; dx < WINDOW; dx++)
            sum += image[(y + dy) % SIDE * SIDE + (x + dx) % SIDE];
    blurred[y * SIDE + x] = sum / (WINDOW * WINDOW);
}

template <bool copy> void launch_blur(const float *image, float *blurred)
{
    blur<copy><<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(image, blurred);
}

void launch_debug_blur(const float *image, float *blurred);

#endif
