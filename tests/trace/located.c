/* A program for the stand-in CUPTI whose calls have known lines. A comment that begins with "@"
 * marks a line for tests/trace/test_sites.py. */
#include "tests/trace/located_runtime.h"

#define FIRST 0x200000
#define SECOND 0x400000
#define BYTES 4096

static volatile int rounds = 300;

__attribute__((always_inline)) static inline void wait_inlined(void)
{
    cudaDeviceSynchronize(); /* @wait */
}

__attribute__((noinline)) static void copy(void)
{
    cudaMemcpy(); /* @copy */
    rounds = rounds + 0;
}

int main(void)
{
    cudaStart();
    cudaManagedArray(FIRST, BYTES);  /* @first */
    cudaManagedArray(SECOND, BYTES); /* @second */
    cudaFaultOnCpu(FIRST);           /* @touch */
    cudaFaultOnGpu(SECOND);
    for (int i = 0; i < rounds; i++) {
        copy(); /* @often */
        if (i % 3 == 0)
            copy(); /* @seldom */
    }
    wait_inlined();     /* @waiter */
    cudaSetDevice(101); /* @failure */
    return 0;
}
