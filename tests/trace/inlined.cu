/* Kernels whose cubins the tests read. A comment that begins with "@" marks a line. */
__device__ __forceinline__ float twice(const float *value)
{
    return 2 * __ldg(value); /* @load */
}

extern "C" __global__ void gather(float *total, const float *values) /* @gather */
{
    float value = twice(values + 32 * threadIdx.x);
    atomicAdd(total, value); /* @atomic */
} /* @gather-end */

extern "C" __global__ void spill(float *data, int pick) /* @spill */
{
    float slots[100];
    for (int i = 0; i < 100; i++)
        slots[i] = data[i];
    atomicAdd(data, slots[pick]);
} /* @spill-end */
