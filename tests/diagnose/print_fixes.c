/* Prints every suggested fix inside the smallest CUDA source that gives it a meaning. */
#include <stdio.h>

#include "diagnose/fixes.h"

static const char prelude[] =
    "#include <cstdio>\n"
    "__global__ void kernel(int n, float *x, float *y);\n"
    "#define HOST int n, int chunk, int steps, int blocks, int threads, int flag, size_t bytes, "
    "\\\n"
    "    size_t shared_bytes, float *x, float *y, float *d_x, float *d_y, int *d_flag, \\\n"
    "    cudaStream_t stream, cudaEvent_t start\n"
    "#define DEVICE int n, int i, int width, float *x, float *y\n";

int main(void)
{
    fputs(prelude, stdout);
    for (int i = 0; i < FIX_COUNT; i++) {
        if (!fixes[i].code)
            return 1;
        if (fixes[i].place == AT_FILE_SCOPE)
            printf("namespace fix_%d {\n%s\n}\n", i, fixes[i].code);
        else if (fixes[i].place == IN_KERNEL)
            printf("__global__ void fix_%d(DEVICE) {{\n%s\n}}\n", i, fixes[i].code);
        else
            printf("void fix_%d(HOST) {\n%s\n}\n", i, fixes[i].code);
    }
    return 0;
}
