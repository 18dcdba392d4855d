/* The C entry points of the GPU half. */
#include "kernels/launcher.cuh"

/* In the order of the catalog. */
static cudaError_t (*const launches[])(const launcher &) = {
#define WORKLOAD(kernel, ...) launch_##kernel,
#include "kernels/catalog/workloads.def"
};

static cudaError_t describe(const void *kernel, launch_shape shape, struct job_resources *resources)
{
    cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
    if (status != cudaSuccess)
        return status;
    int64_t threads = int64_t(shape.block.x) * shape.block.y;
    int blocks = 0;
    if (threads <= attributes.maxThreadsPerBlock)
        status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, int(threads),
                                                               shape.shared_bytes);
    *resources = {attributes.numRegs, int64_t(attributes.sharedSizeBytes + shape.shared_bytes),
                  blocks};
    return status;
}

cudaError_t launcher::submit(const void *kernel, launch_shape shape, void **arguments) const
{
    cudaError_t status = query ? describe(kernel, shape, query)
                               : cudaLaunchKernel(kernel, shape.grid, shape.block, arguments,
                                                  shape.shared_bytes, stream);
    if (status != cudaSuccess)
        cudaGetLastError();
    return status;
}

cudaError_t job_resources(const struct job *job, struct job_resources *resources)
{
    return launches[job->entry - catalog]({*job, {}, nullptr, resources});
}

cudaError_t job_launch(const struct job *job, void *const arrays[], struct job_span span,
                       cudaStream_t stream)
{
    bool whole = span.count == job->n;
    if (span.first < 0 || span.count < 1 || span.first + span.count > job->n ||
        (!whole && (!job->chunk_unit || span.first % job->chunk_unit)))
        return cudaErrorInvalidValue;
    launcher launch = {whole ? *job : job_chunk(job, span.count), {}, stream, nullptr};
    for (size_t i = 0; i < job->array_count; i++)
        launch.arrays[i] = static_cast<uint32_t *>(arrays[i]) + span.first;
    return launches[job->entry - catalog](launch);
}

__global__ void fill_inputs(size_t n, struct values values, uint32_t *array)
{
    for (size_t i = thread_index(); i < n; i += thread_count())
        array[i] = value_at(values, i);
}

__global__ void poison_result(size_t n, uint32_t *array)
{
    for (size_t i = thread_index(); i < n; i += thread_count())
        array[i] = JOB_POISON_WORD;
}

cudaError_t job_fill_device(const struct job *job, uint64_t seed, void *const arrays[],
                            cudaStream_t stream)
{
    constexpr int threads = 256, most_blocks = 8192;
    const launcher launch = {*job, {}, stream, nullptr};
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; i < job->array_count && status == cudaSuccess; i++) {
        int64_t n = job->arrays[i].bytes / JOB_ELEMENT_BYTES;
        launch_shape shape = {dim3(at_most(ceil_div(n, threads), most_blocks)), dim3(threads), 0};
        auto *array = static_cast<uint32_t *>(arrays[i]);
        if (job->arrays[i].read)
            status = launch.run_in(shape, fill_inputs, n, job_values(job, seed, i), array);
        else if (job->arrays[i].written)
            status = launch.run_in(shape, poison_result, n, array);
    }
    return status;
}
