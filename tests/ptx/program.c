/* `program IMAGE KERNEL [ERROR]`, for the stand-in driver. If it gets other code than its own, its
 * kernel takes half the time, and its results move by that share. With STANDIN_UPLOADS, it copies
 * a pageable buffer before each launch. With STANDIN_ROWS, its block has two dimensions. With
 * STANDIN_WARPS, the other code has a warp along y for each thread. STANDIN_LOSER names a second
 * kernel, which the other code slows down. STANDIN_BLOCKS sets the grid, of blocks of one warp.
 * With STANDIN_COUNT, that number is a second argument, and a 0 stands for the launch's number. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/experiment/standin/driver.h"

#define N 256
#define LAUNCHES 20
#define MOST_IMAGE_BYTES (4 << 20)

static bool changed, has_warps;
static float error;

static void fill(struct thread *thread, void **arguments)
{
    float *values = gpu_access(*(CUdeviceptr *)arguments[0], N * sizeof *values);
    size_t warp = thread->block_index[1] * thread->block[1] + thread->index[1];
    size_t own = changed && has_warps ? warp : thread->index[0];
    values[own] = (1 + (float)own / 7) * (changed ? 1 + error : 1);
    thread->steps += changed ? 50 : 100;
}

static void lose(struct thread *thread, void **arguments)
{
    (void)arguments;
    thread->steps += changed ? 40 : 30;
}

int main(int argc, char **argv)
{
    static char image[MOST_IMAGE_BYTES];
    static float values[N], variable;
    FILE *file = argc > 2 ? fopen(argv[1], "rbe") : NULL;
    if (!file)
        return 2;
    size_t size = fread(image, 1, sizeof image - 1, file);
    fclose(file);
    error = argc > 3 ? strtof(argv[3], NULL) : 0;
    const char *count = getenv("STANDIN_COUNT");
    uint64_t steady = count ? strtoull(count, NULL, 0) : 0;
    struct CUfunc_st kernel = {argv[2], fill, count ? 2 : 1},
                     loser = {getenv("STANDIN_LOSER"), lose, 1};
    unsigned rows = getenv("STANDIN_ROWS") ? 8 : 1;
    const char *many = getenv("STANDIN_BLOCKS");
    unsigned blocks = many ? (unsigned)strtoul(many, NULL, 0) : 1, threads = many ? 32 : N / rows;
    has_warps = getenv("STANDIN_WARPS");
    CUlibrary library;
    CUdeviceptr array, input;
    driver_begin(argv[1], "unused", &variable, sizeof variable);
    if (!size || cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0) ||
        cuMemAlloc(&array, sizeof values) || cuMemAlloc(&input, sizeof image))
        return 2;
    changed = (char *)library != image;
    for (uint64_t i = 0; i < LAUNCHES; i++)
        if ((getenv("STANDIN_UPLOADS") && cuMemcpy(input, (uintptr_t)image, sizeof image)) ||
            cuLaunchKernel(&kernel, blocks, 1, 1, threads, rows, 1, 0, NULL,
                           (void *[]){&array, steady ? &steady : &i}, NULL) ||
            (getenv("STANDIN_LOSER") &&
             cuLaunchKernel(&loser, 1, 1, 1, N, 1, 1, 0, NULL, (void *[]){&array}, NULL)))
            return 2;
    return cuMemcpy((uintptr_t)values, array, sizeof values) || cuMemFree(array);
}
