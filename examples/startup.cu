/* The timer runs while the first launch compiles and loads the kernel, so it reports that as work.
 * Fixed: the kernel is built for this GPU, and is launched once before the timer starts. */
#include "example.cuh"

constexpr unsigned N = 4 * MEGA, ROUNDS = 10, STEPS = 256;

/* The same kernel, from a file that is built as PTX alone. */
extern void (*const generate_from_ptx)(unsigned *values, unsigned steps);

static __global__ void generate(unsigned *values, unsigned steps)
{
    values[thread_index()] = mix(thread_index(), steps);
}

int main(int argc, char **argv)
{
    /* Every run is like the first: the driver keeps no compiled code. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);

    bool mended = is_mended(argc, argv);
    auto kernel = mended ? generate : generate_from_ptx;
    unsigned *values = device_array(N);
    cudaEvent_t start, stop;
    float milliseconds;

    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    if (mended)
        kernel<<<N / BLOCK, BLOCK>>>(values, STEPS);
    CHECK(cudaEventRecord(start));
    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / BLOCK, BLOCK>>>(values, STEPS);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    printf("a launch seems to take %.3f ms\n", milliseconds / ROUNDS);
    return check_array(values, N, [](unsigned i) { return mix(i, STEPS); });
}
