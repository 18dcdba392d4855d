/* Textbook kernels, slow and healthy, on which the rules for kernels are checked. Each runs three
 * times. tests/fixtures/textbook has their counters and says what limits each. Arguments choose
 * kernels by a part of their name. Only the speed is of interest, so no result is checked. */
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr unsigned MEGA = 1 << 20, WORDS = 64 * MEGA;

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
#define X INDEX
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define KERNEL extern "C" __global__ void
/* Every kernel takes an output, floats in [0, 1), random words and a size. */
#define ARGS                                                                              \
    float *out, [[maybe_unused]] const float *in, [[maybe_unused]] const unsigned *words, \
        [[maybe_unused]] int n

__device__ unsigned scramble(unsigned x)
{
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

__device__ float warp_sum(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(~0U, value, distance);
    return value;
}

__global__ void fill(float *in, unsigned *words)
{
    words[INDEX] = scramble(INDEX + 1);
    in[INDEX] = (scramble(INDEX + WORDS) >> 8) / 16777216.0f;
}

// clang-format off
#include "streams.cuh"
#include "matrices.cuh"
#include "uneven.cuh"
#include "arithmetic.cuh"
// clang-format on

struct launch {
    const char *name;
    void (*kernel)(ARGS);
    dim3 grid, block;
    int n;
};

#define ROW(kernel, ...)             \
    {                                \
#kernel, kernel, __VA_ARGS__ \
    }
#define EACH(kernel, count, n) ROW(kernel, (count) / 256, 256, n)
#define SQUARE(kernel, side, x, y) ROW(kernel, {(side) / (x), (side) / (y)}, {x, y}, side)

static const launch launches[] = {
    EACH(saxpy, WORDS, 0),
    EACH(copy_scalar, WORDS, 0),
    EACH(copy_vector, WORDS / 4, 0),
    EACH(copy_bytes, 4 * WORDS, 0),
    EACH(copy_stride2, WORDS / 2, 0),
    EACH(copy_offset, WORDS / 2, 0),
    EACH(set_values, WORDS, 0),
    EACH(daxpy, WORDS / 2, 0),
    EACH(rgb_to_gray, WORDS, 0),
    ROW(loop_full, 4224, 256, WORDS),
    ROW(loop_8_blocks, 8, 256, WORDS / 8),
    ROW(loop_64_blocks, 64, 256, WORDS),
    ROW(loop_132_blocks, 132, 256, WORDS),
    ROW(loop_264_blocks, 264, 256, WORDS),
    ROW(loop_one_thread, 1, 1, 20000),
    ROW(block_1, MEGA, 1, 0),
    ROW(block_8, MEGA, 8, 0),
    ROW(block_32, 2 * MEGA, 32, 0),
    ROW(block_48, MEGA, 48, 0),
    ROW(block_64, MEGA, 64, 0),
    EACH(chunk_per_thread, MEGA, 64),
    EACH(particles_aos, 8 * MEGA, 0),
    EACH(particles_soa, 8 * MEGA, 8 * MEGA),
    EACH(field_aos, 4 * MEGA, 0),
    EACH(field_soa, 4 * MEGA, 0),
    EACH(gather_random, 16 * MEGA, 0),
    EACH(gather_near, 16 * MEGA, 0),
    EACH(scatter_random, 16 * MEGA, 0),
    EACH(l2_resident, MEGA, 0),
    SQUARE(matmul_naive, 2048, 16, 16),
    SQUARE(matmul_swapped, 1024, 32, 32),
    SQUARE(matmul_in_place, 1024, 32, 8),
    SQUARE(matmul_double, 1024, 32, 8),
    SQUARE(matmul_tiled, 2048, 32, 32),
    ROW(matmul_registers, {16, 16}, {16, 16}, 2048),
    SQUARE(transpose_naive, 8192, 32, 8),
    SQUARE(transpose_reads, 8192, 32, 8),
    ROW(transpose_tiled, {256, 256}, {32, 8}, 8192),
    ROW(transpose_padded, {256, 256}, {32, 8}, 8192),
    EACH(matvec_thread, 8192, 8192),
    EACH(matvec_thread_tall, MEGA / 4, 256),
    EACH(matvec_warp, 8192 * 32, 8192),
    EACH(softmax_thread, 65536, 512),
    SQUARE(jacobi_rows, 8192, 128, 2),
    SQUARE(jacobi_square, 8192, 16, 16),
    SQUARE(jacobi_columns, 8192, 32, 8),
    SQUARE(blur_9x9, 4096, 32, 8),
    EACH(constant_scattered, MEGA, 32),
    SQUARE(median_5x5, 2048, 32, 8),
    EACH(histogram_global, 16 * MEGA, 0),
    EACH(histogram_4096, 16 * MEGA, 0),
    EACH(histogram_wide, 16 * MEGA, 0),
    ROW(histogram_shared, 1056, 256, 16 * MEGA),
    ROW(histogram_shared_hot, 1056, 256, 16 * MEGA),
    ROW(histogram_shared_float, 1056, 256, 4 * MEGA),
    EACH(sum_atomic, 2 * MEGA, 0),
    EACH(sum_atomic_warps, 16 * MEGA, 0),
    EACH(sum_modulo, 16 * MEGA, 0),
    EACH(sum_strided, 16 * MEGA, 0),
    EACH(sum_sequential, 16 * MEGA, 0),
    EACH(sum_by_first_thread, 16 * MEGA, 0),
    ROW(scan_steps, 16384, 1024, 0),
    ROW(sum_shuffle, 2112, 256, WORDS),
    EACH(spmv_thread, MEGA, 0),
    EACH(spmv_warp, 32 * MEGA, 0),
    EACH(spmv_long_rows, MEGA, 0),
    EACH(spmv_power_law, MEGA, 0),
    ROW(heavy_blocks, 1000, 256, 2000),
    ROW(heavy_tail, 8192, 256, 1000),
    ROW(heavy_warps, 4096, 512, 1000),
    EACH(triangle, 65536, 0),
    ROW(even_blocks, 8192, 256, 1000),
    ROW(chain_few_warps, 132, 128, 100000),
    ROW(last_wave, 140, 1024, 20000),
    EACH(cases_mixed, 4 * MEGA, 200),
    EACH(cases_odd_even, 4 * MEGA, 200),
    EACH(cases_sorted, 4 * MEGA, 200),
    EACH(rare_work, 4 * MEGA, 500),
    EACH(collatz, 4 * MEGA, 0),
    SQUARE(mandelbrot_float, 4096, 16, 16),
    SQUARE(mandelbrot_double, 4096, 16, 16),
    EACH(nbody_float, MEGA / 4, 4096),
    EACH(nbody_double, MEGA / 4, 4096),
    EACH(nbody_literal, MEGA / 4, 4096),
    EACH(option_float, 16 * MEGA, 0),
    EACH(option_double, 16 * MEGA, 0),
    EACH(wave_float, 4 * MEGA, 32),
    EACH(wave_double, 4 * MEGA, 32),
    EACH(wave_fast, 4 * MEGA, 32),
    EACH(poly_literal, 4 * MEGA, 256),
    EACH(poly_float, 4 * MEGA, 256),
    EACH(power_call, 4 * MEGA, 32),
    EACH(power_root, 4 * MEGA, 32),
    EACH(integer_division, 4 * MEGA, 32),
    EACH(integer_hash, 4 * MEGA, 128),
    EACH(integer_multiply, 4 * MEGA, 512),
    EACH(half_pairs, 4 * MEGA, 512),
    EACH(local_counts, MEGA, 128),
    EACH(local_scratch, MEGA, 256),
    EACH(local_small, 4 * MEGA, 500),
    EACH(spill_capped, MEGA, 32),
    EACH(spill_free, MEGA, 32),
    EACH(registers_many, MEGA, 32),
    EACH(chase_full, MEGA, 32),
    ROW(chase_some, 264, 64, 500),
    EACH(chase_cached, MEGA, 64),
    EACH(chase_together, MEGA, 200),
    EACH(binary_search, 4 * MEGA, 0),
    ROW(one_load_at_a_time, 528, 256, WORDS),
    ROW(shared_hog, 16 * MEGA / 64, 64, 0),
};

static void check(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    float *out, *in;
    unsigned *words;

    check(cudaMalloc(&out, WORDS * sizeof *out), "cudaMalloc");
    check(cudaMalloc(&in, WORDS * sizeof *in), "cudaMalloc");
    check(cudaMalloc(&words, WORDS * sizeof *words), "cudaMalloc");
    fill<<<WORDS / 256, 256>>>(in, words);
    for (const launch &row : launches) {
        bool chosen = argc == 1;

        for (int i = 1; i < argc; i++)
            chosen |= strstr(row.name, argv[i]) != nullptr;
        for (int round = 0; chosen && round < 3; round++)
            row.kernel<<<row.grid, row.block>>>(out, in, words, row.n);
        check(cudaDeviceSynchronize(), row.name);
    }
    return EXIT_SUCCESS;
}
