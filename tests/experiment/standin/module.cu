/* The code that the stand-in says it has loaded. Only its symbols are read. */
__device__ unsigned visits;

extern "C" __global__ void with_state()
{
    visits++;
}

extern "C" __global__ void allocating(void **block)
{
    *block = malloc(16);
}
