/* The CUDA runtime's errors as umprof's. */
#ifndef UMPROF_WORKER_RUNTIME_H
#define UMPROF_WORKER_RUNTIME_H

#include <cuda_runtime_api.h>

#include "base/error.h"
#include "base/units.h"

/* Of a version as CUDART_VERSION has it. */
#define CUDA_MAJOR(version) ((version) / 1000)
#define CUDA_MINOR(version) ((version) % 1000 / 10)

/* While a point is measured, an error of this kind means that it cannot be attempted here. */
#define ERROR_SKIP ERROR_INPUT

/* `call` is the text of the call; the message names its function. Running out of memory is an
 * ERROR_SKIP, and all else ERROR_FAILED. */
bool cuda_ok(cudaError_t status, const char *call, struct error *err);
#define CUDA_OK(call, err) cuda_ok((call), #call, (err))

/* Waits for all the GPU's work. */
bool cuda_wait(struct error *err);
/* The time between two events that have happened. */
bool cuda_elapsed(cudaEvent_t start, cudaEvent_t stop, int64_t *ns, struct error *err);
/* Clears the last error. True if it is sticky, so that this process can use CUDA no more. */
bool cuda_is_spoilt(void);
/* Tells an attached profiler to record or to pause. */
bool cuda_profile(bool on, struct error *err);

/* Starts the runtime and counts the visible GPUs, one at least. Fails with ERROR_NO_GPU. */
bool cuda_start(int *gpu_count, struct error *err);
/* Creates the context on a GPU and makes it current. Fails with ERROR_NO_GPU. */
bool cuda_enter(int ordinal, struct error *err);

#endif
