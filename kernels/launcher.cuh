/* What the .cu files share. Each row of workloads.def has a function launch_KERNEL, which picks the
 * kernel for a job and hands it to the launcher with its arguments. Every kernel is right for any
 * size, any block and any grid. */
#ifndef UMPROF_KERNELS_LAUNCHER_CUH
#define UMPROF_KERNELS_LAUNCHER_CUH

#include <type_traits>

#include "kernels/catalog/shapes.h"
#include "kernels/launch.h"
#include "kernels/problem.h"

struct launch_shape {
    dim3 grid, block;
    size_t shared_bytes;
};

struct launcher {
    struct job job;
    void *arrays[JOB_MAX_ARRAYS];
    cudaStream_t stream;
    struct job_resources *query; /* if set, a kernel is described here instead of being launched */

    template <typename T> T *array(int index) const
    {
        return static_cast<T *>(arrays[index]);
    }

    launch_shape shape(size_t shared_bytes = 0) const
    {
        return {dim3(job.grid_x, job.grid_y), dim3(job.block_x, job.block_y), shared_bytes};
    }

    cudaError_t submit(const void *kernel, launch_shape shape, void **arguments) const;

    /* The arguments are converted to the types that the kernel declares. */
    template <typename... Parameters>
    cudaError_t run_in(launch_shape shape, void (*kernel)(Parameters...),
                       std::common_type_t<Parameters>... arguments) const
    {
        void *addresses[] = {&arguments...};
        return submit(reinterpret_cast<const void *>(kernel), shape, addresses);
    }

    template <typename Kernel, typename... Arguments>
    cudaError_t run(Kernel kernel, Arguments... arguments) const
    {
        return run_in(shape(), kernel, arguments...);
    }
};

#define WORKLOAD(kernel, ...) cudaError_t launch_##kernel(const launcher &launch);
#include "kernels/catalog/workloads.def"

/* Calls `choose` with a value of the job's element type. */
template <typename Choose> cudaError_t with_type(const launcher &launch, Choose choose)
{
    return launch.job.is_float ? choose(0.0F) : choose(0);
}

/* The usual counts of elements a thread get kernels that are fully unrolled. Any other goes to the
 * kernel for ANY_COUNT, which reads it from an argument. */
constexpr int ANY_COUNT = 0;

/* Calls `choose` with the job's count, or ANY_COUNT, as a compile-time constant. */
template <int Most, typename Choose> cudaError_t with_count(const launcher &launch, Choose choose)
{
    if constexpr (Most != ANY_COUNT) {
        if (launch.job.per_thread != Most)
            return with_count<Most / 2>(launch, choose);
    }
    return choose(std::integral_constant<int, Most>());
}

__device__ inline size_t thread_index()
{
    return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline size_t thread_count()
{
    return size_t(gridDim.x) * blockDim.x;
}

/* The caller's first element, where each thread takes `count` that are a block apart. */
__device__ inline size_t block_strided_index(unsigned count)
{
    return size_t(blockIdx.x) * blockDim.x * count + threadIdx.x;
}

/* The threads in the caller's warp: fewer than 32 in the last one of some blocks. */
__device__ inline unsigned warp_threads()
{
    return min(WARP_LANES, blockDim.x - threadIdx.x / WARP_LANES * WARP_LANES);
}

/* c = a + b on `Count` elements that are `gap` apart, as far as they lie before `end`. All loads
 * come before the first store, so that they are in flight together. `c` may be `b`. */
template <int Count, typename T>
__device__ void add_elements(const T *a, const T *b, T *c, size_t first, size_t gap, size_t end,
                             [[maybe_unused]] unsigned count)
{
    if constexpr (Count == ANY_COUNT) {
#pragma unroll 1
        for (size_t i = first; count > 0 && i < end; count--, i += gap)
            c[i] = a[i] + b[i];
    } else {
        T from_a[Count] = {}, from_b[Count] = {};
#pragma unroll
        for (int k = 0; k < Count; k++) {
            if (first + k * gap < end) {
                from_a[k] = a[first + k * gap];
                from_b[k] = b[first + k * gap];
            }
        }
#pragma unroll
        for (int k = 0; k < Count; k++)
            if (first + k * gap < end)
                c[first + k * gap] = from_a[k] + from_b[k];
    }
}

#endif
