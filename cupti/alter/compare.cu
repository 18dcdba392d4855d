/* Compares memory on the GPU. On the host, that would take longer than most kernels. */
#include "cupti/alter/compare.h"

static __device__ void add_to(uint64_t *sum, uint64_t value)
{
    if (value)
        atomicAdd(reinterpret_cast<unsigned long long *>(sum), value);
}

/* Doubles that are not negative have the order of their bits. */
static __device__ void raise_to(double *largest, double value)
{
    if (value > 0)
        atomicMax(reinterpret_cast<long long *>(largest), __double_as_longlong(value));
}

template <void visit(difference *, uint64_t, uint64_t, uint64_t)>
static __device__ difference walk(const chunk &piece)
{
    difference mine = {};
    for (uint64_t at = threadIdx.x * sizeof(uint64_t); at < piece.bytes;
         at += COMPARE_THREADS * sizeof(uint64_t))
        visit(&mine, difference_word(piece.before, at, piece.bytes),
              difference_word(piece.expected, at, piece.bytes),
              difference_word(piece.found, at, piece.bytes));
    return mine;
}

extern "C" __global__ void __launch_bounds__(COMPARE_THREADS)
    umprof_compare(const chunk *chunks, difference *results)
{
    __shared__ difference sum;
    const chunk piece = chunks[blockIdx.x];
    if (threadIdx.x == 0)
        sum = {};
    __syncthreads();

    difference mine = walk<difference_count>(piece);
    add_to(&sum.changed, mine.changed);
    add_to(&sum.differing, mine.differing);
    add_to(&sum.unordered, mine.unordered);
    add_to(&sum.checksum, mine.checksum);
    __syncthreads();

    if (sum.differing) {
        mine = walk<difference_weigh>(piece);
        for (int format = 0; format < FLOAT_FORMATS; format++) {
            raise_to(&sum.gap[format], mine.gap[format]);
            raise_to(&sum.size[format], mine.size[format]);
            raise_to(&sum.change[format], mine.change[format]);
        }
    }
    __syncthreads();
    if (threadIdx.x == 0)
        results[blockIdx.x] = sum;
}
