/* The launchers of kernels/launch.h and worker/gate.h. The CPU does the work. A kernel's time is
 * that of its page faults, plus the longer of its threads' latency and its bytes at full speed. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "gpu/occupancy.h"
#include "kernels/launch.h"
#include "tests/standin/standin.h"
#include "worker/gate.h"

#define LAUNCH_NS 2500 /* on the host, besides the call */
#define LOAD_NS 300000
#define EMPTY_KERNEL_NS 2000
#define GATE_HOLD_NS 12000
/* For one element of one thread: */
#define DEVICE_LATENCY_NS 50.0
#define LINK_LATENCY_NS 1000.0
#define MOST_KERNELS 64

void __real_job_run_cpu(const struct job *job, void *const arrays[], struct job_span span);

/* 0 if the block cannot be launched. */
static int64_t blocks_per_sm(const struct job *job)
{
    int64_t threads = job->block_x * job->block_y;
    if (threads < 1 || threads > MAX_BLOCK_THREADS)
        return 0;
    int64_t blocks = STANDIN_THREADS_PER_SM / WARP_SIZE / ((threads + WARP_SIZE - 1) / WARP_SIZE);
    return blocks < STANDIN_BLOCKS_PER_SM ? blocks : STANDIN_BLOCKS_PER_SM;
}

static cudaError_t load(const struct job *job)
{
    static bool loaded[MOST_KERNELS];
    size_t index = (size_t)(job->entry - catalog) % MOST_KERNELS;
    if (!loaded[index]) {
        sim_pass(LOAD_NS);
        feed_lazy_loading(sim_now() - LOAD_NS, sim_now());
    }
    loaded[index] = true;
    return cudaSuccess;
}

/* As API, for a call that the real launcher would make. Like it, this leaves no error behind. */
#define LAUNCHER(name, work) forget(api_enter(name) ? api_exit(work) : api_exit(api_refusal()))

static cudaError_t forget(cudaError_t status)
{
    (void)cudaGetLastError();
    return status;
}

cudaError_t job_resources(const struct job *job, struct job_resources *resources)
{
    *resources = (struct job_resources){STANDIN_REGISTERS, 0, blocks_per_sm(job)};
    return LAUNCHER("cudaFuncGetAttributes", load(job));
}

static void run_job(const struct work *work)
{
    const struct job *job = &work->job;
    if (switch_matches("STANDIN_CRASH_AT"))
        raise(SIGKILL);
    while (switch_matches("STANDIN_HANG_AT"))
        pause();
    if (switch_matches("STANDIN_ILLEGAL_AT"))
        api_stick(cudaErrorIllegalAddress);
    if (!switch_matches("STANDIN_WRONG_AT"))
        __real_job_run_cpu(job, work->arrays, work->span);
    if (job->entry->prints)
        puts("a line from the stand-in's kernel");
}

static void run_fill(const struct work *work)
{
    job_fill(&work->job, work->value, work->arrays);
}

/* Finds the arrays of `work`, and returns when the managed ones have reached the GPU. */
static int64_t reach_arrays(struct work *work, void *const arrays[], int64_t time,
                            bool *across_link)
{
    struct managed_use uses[JOB_MAX_ARRAYS];
    size_t count = 0;
    for (size_t i = 0; i < work->job.array_count; i++) {
        const struct job_array *array = &work->job.arrays[i];
        struct allocation *allocation = allocation_find(arrays[i], array->bytes);
        if (!allocation)
            violation("a kernel was given memory that CUDA did not allocate, as array %s",
                      array->name);
        work->arrays[i] = backing_of(arrays[i], array->bytes);
        *across_link |= allocation->kind == MEMORY_PINNED;
        if (allocation->kind == MEMORY_MANAGED)
            uses[count++] =
                (struct managed_use){allocation, array->written || work->run == run_fill};
    }
    return managed_demand(uses, count, time);
}

static double compute_ns(const struct job *job, struct job_span span, bool across_link)
{
    double blocks = (double)job->grid_x * (double)job->grid_y;
    double threads = blocks * (double)(job->block_x * job->block_y);
    double waves = ceil(blocks / (double)(STANDIN_SMS * blocks_per_sm(job)));
    double steps = waves * (double)span.count / threads;
    double bytes = (double)job->kernel_bytes * (double)span.count / (double)job->n;
    return EMPTY_KERNEL_NS + fmax(steps * (across_link ? LINK_LATENCY_NS : DEVICE_LATENCY_NS),
                                  bytes / (across_link ? STANDIN_LINK_RATE : STANDIN_MEMORY_RATE));
}

static void queue(struct feed_kernel *kernel, const struct work *work, cudaStream_t stream)
{
    kernel->device = current_device();
    kernel->stream = stream_number(stream);
    kernel->registers = STANDIN_REGISTERS;
    feed_kernel(kernel);
    stream_push(stream, work, kernel->end_ns);
    if (switch_size("CUDA_LAUNCH_BLOCKING", 0))
        stream_finish(stream);
}

static cudaError_t launch(const char *name, struct work *work, void *const arrays[],
                          cudaStream_t stream)
{
    const struct job *job = &work->job;
    if (blocks_per_sm(job) == 0 || job->grid_x < 1 || job->grid_x > MAX_GRID_X || job->grid_y < 1 ||
        job->grid_y > MAX_GRID_Y)
        return cudaErrorInvalidConfiguration;
    sim_pass(LAUNCH_NS);
    managed_before_launch();
    struct feed_kernel kernel = {.name = name,
                                 .grid = {(int)job->grid_x, (int)job->grid_y, 1},
                                 .block = {(int)job->block_x, (int)job->block_y, 1},
                                 .start_ns = stream_next_start(stream)};
    bool across_link = false;
    kernel.end_ns = reach_arrays(work, arrays, kernel.start_ns, &across_link);
    kernel.end_ns += sim_duration(compute_ns(job, work->span, across_link));
    queue(&kernel, work, stream);
    return cudaSuccess;
}

cudaError_t job_launch(const struct job *job, void *const arrays[], struct job_span span,
                       cudaStream_t stream)
{
    if (span.count != job->n && (!job->chunk_unit || span.first % job->chunk_unit))
        violation("a chunk does not start at a multiple of the job's unit");
    struct work work = {.run = run_job, .job = *job, .span = span};
    return LAUNCHER("cudaLaunchKernel", launch(job->entry->workload, &work, arrays, stream));
}

cudaError_t job_fill_device(const struct job *job, uint64_t seed, void *const arrays[],
                            cudaStream_t stream)
{
    struct work work = {.run = run_fill, .job = *job, .span = job_whole(job), .value = seed};
    work.job.block_x = MAX_BLOCK_THREADS;
    work.job.grid_x = STANDIN_SMS;
    work.job.block_y = work.job.grid_y = 1;
    return LAUNCHER("cudaLaunchKernel", launch("fill", &work, arrays, stream));
}

static void run_gate(const struct work *work)
{
    struct gate *gate = (struct gate *)work->to;
    if (!gate->open) {
        gate->expired = 1;
        sim_pass((int64_t)work->value);
    }
}

static cudaError_t launch_gate(struct gate *gate, long long patience_ns, cudaStream_t stream)
{
    if (!allocation_find(gate, sizeof *gate))
        violation("the gate is not in memory that CUDA allocated");
    managed_before_launch();
    struct work work = {.run = run_gate, .to = (char *)gate, .value = (uint64_t)patience_ns};
    struct feed_kernel kernel = {.name = "umprof_gate", .grid = {1, 1, 1}, .block = {1, 1, 1}};
    kernel.start_ns = stream_next_start(stream);
    kernel.end_ns = sim_now() + GATE_HOLD_NS;
    queue(&kernel, &work, stream);
    return cudaSuccess;
}

cudaError_t gate_launch(struct gate *flags, long long patience_ns, cudaStream_t stream)
{
    return LAUNCHER("cudaLaunchKernel", launch_gate(flags, patience_ns, stream));
}
