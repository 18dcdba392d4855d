/* A stand-in for the CUDA runtime, the kernels' launchers and NVML, on which the tests run the real
 * worker. It is never installed, and none of its numbers is a measurement.
 *
 * Time is simulated. Queued work is done only when something waits for it, so a missing wait gives
 * a wrong result. The CPU cannot touch device memory, and faults on managed pages that are not on
 * the host. A use that would be undefined or harmful on a GPU ends the process with status 98.
 *
 * The environment chooses the machine:
 *   STANDIN_GPUS=N             0 to 8 GPUs (1); CUDA_VISIBLE_DEVICES picks by number or UUID
 *   STANDIN_NODE=N             0 to 255: gives the GPUs other UUIDs, as on another node
 *   STANDIN_MODEL=TEXT         is added to the GPUs' name
 *   STANDIN_DRIVER=VERSION     the driver's CUDA, such as 11080; 0 for no driver
 *   STANDIN_MEMORY=SIZE        of each GPU (1GiB)
 *   STANDIN_HOST_MEMORY=SIZE   what the host has available (the real figure)
 *   STANDIN_CPUS=N             that the staged mode sees (1, which keeps its times repeatable)
 *   STANDIN_UVM=VERSION        the Unified Memory driver whose rules apply, such as 590 (580)
 *   STANDIN_NO_CONCURRENT=1    no concurrent managed access: every launch moves all managed pages
 *   STANDIN_COHERENT=1         the CPU can map GPU memory, as on Grace Hopper
 *   STANDIN_NO_PEERS=1         no peer access: CUPTI refuses its counters if two GPUs are visible
 *   STANDIN_UVM_SILENT=1       CUPTI accepts the Unified Memory counters and sends no record
 *   STANDIN_SHARED=1, STANDIN_THROTTLED=1   what NVML says
 *   STANDIN_SLOWDOWN=PERCENT   work takes so much longer; on one GPU if STANDIN_SLOW_GPU=N names it
 *   STANDIN_NOISE=PERCENT      the standard deviation of every duration (0.3), from STANDIN_SEED
 *   CUDA_LAUNCH_BLOCKING=1     as in CUDA
 * and what goes wrong:
 *   STANDIN_DELAY=DURATION     a real pause before each point
 *   STANDIN_CRASH_AT, STANDIN_HANG_AT, STANDIN_WRONG_AT, STANDIN_ILLEGAL_AT (a sticky CUDA error)
 *                              at each request that has all the given fields of model/protocol.h
 *                              and struct point, such as "mode=pinned block_x=128 pass=timed"
 *   STANDIN_LOG=FILE           gets a line with the name of each runtime call */
#ifndef UMPROF_TESTS_STANDIN_H
#define UMPROF_TESTS_STANDIN_H

#include <cuda_runtime_api.h>

#include "base/error.h"
#include "kernels/workload.h"
#include "tests/standin/cupti_feed.h"

#define STANDIN_SMS 32
#define STANDIN_THREADS_PER_SM 2048
#define STANDIN_BLOCKS_PER_SM 32
#define STANDIN_REGISTERS 16
/* In bytes a nanosecond: */
#define STANDIN_MEMORY_RATE 900.0
#define STANDIN_LINK_RATE 25.0
#define STANDIN_PAGEABLE_RATE 10.0
#define STANDIN_CPU_RATE 12.0

/* switches.c */

int64_t switch_size(const char *name, int64_t fallback);
double switch_percent(const char *name, double fallback);
/* Whether the request at hand has all the fields that this variable lists. */
bool switch_matches(const char *name);
_Noreturn void violation(const char *format, ...) PRINTF_LIKE(1, 2);

/* time.c */

/* On the clock of realtime_ns(). */
int64_t sim_now(void);
void sim_pass(int64_t ns);
void sim_wait_until(int64_t time);
/* What work of that length takes on the current GPU, with noise. */
int64_t sim_duration(double ns);

/* api.c */

/* The body of a runtime call: `work` runs unless the driver is missing or an error has stuck. */
#define API(work) (api_enter(__func__) ? api_exit(work) : api_exit(api_refusal()))
bool api_enter(const char *name);
cudaError_t api_exit(cudaError_t status);
cudaError_t api_refusal(void);
void api_stick(cudaError_t status);

/* devices.c */

/* Starts the driver if nothing has, and returns why it could not. */
cudaError_t driver_start(void);
/* The ordinal that cudaSetDevice chose, and that GPU's number in the machine. */
int current_device(void);
int current_gpu(void);
size_t device_memory_bytes(void);
bool has_concurrent_access(void);
bool has_coherent_link(void);
int64_t uvm_version(void);

/* memory.c */

/* Where a managed page is. One that is in neither place has never been touched. */
enum place {
    ON_HOST = 1,
    ON_DEVICE = 2,
};

struct allocation {
    struct allocation *next;
    enum memory_kind kind;
    char *address; /* as the worker knows it */
    char *backing; /* the same bytes, which the stand-in can always reach */
    size_t bytes;
    unsigned char *pages; /* managed: where each page is */
    bool read_mostly;
    enum place preferred; /* or 0 */
};

struct allocation *allocation_first(void);
/* NULL for pageable memory. A range that runs past its allocation is a violation. */
struct allocation *allocation_find(const void *address, size_t bytes);
struct allocation *allocation_add(enum memory_kind kind, char *address, char *backing,
                                  size_t bytes);
char *backing_of(const void *address, size_t bytes);
size_t free_device_bytes(void);

/* pages.c. The functions that take a time start then, and return when they end. */

size_t page_bytes(void);
size_t page_count(const struct allocation *allocation);
/* Whether such an access causes no fault. */
bool page_is_usable(const struct allocation *allocation, size_t page, enum place by, bool writes);
int64_t pages_serve_fault(struct allocation *allocation, size_t page, enum place accessor,
                          bool writes, int64_t time);
/* Moves a range block by block, without faults. */
int64_t pages_move(struct allocation *allocation, size_t offset, size_t bytes, enum place to,
                   enum reason reason, int64_t time);

/* managed.c */

struct managed_use {
    struct allocation *allocation;
    bool writes;
};

/* A kernel walks through its arrays side by side, as one block does. Returns when its last fault
 * has been served. */
int64_t managed_demand(const struct managed_use *uses, size_t count, int64_t time);
/* Every launch begins with this. */
void managed_before_launch(void);
/* Gives CUPTI a record of the current GPU. */
void unified_report(struct feed_unified record);

/* streams.c */

/* Something that the GPU does later. */
struct work {
    void (*run)(const struct work *work);
    char *to;
    const char *from;
    size_t bytes;
    uint64_t value;
    struct job job;
    struct job_span span;
    void *arrays[JOB_MAX_ARRAYS];
};

int stream_number(cudaStream_t stream);
/* When work that is queued now would start. */
int64_t stream_next_start(cudaStream_t stream);
/* `work` may be NULL, for something that only takes time. */
void stream_push(cudaStream_t stream, const struct work *work, int64_t end);
/* Whether any work has not been waited for. */
bool streams_busy(void);
/* These do the work, and move the clock to its end. */
void stream_finish(cudaStream_t stream);
void streams_finish(void);

#endif
