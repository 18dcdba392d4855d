/* A job set up in one memory mode, ready for trials, and the operations that make up a mode. */
#ifndef UMPROF_WORKER_RIG_H
#define UMPROF_WORKER_RIG_H

#include "kernels/workload.h"
#include "model/modes.h"
#include "worker/gpu.h"

struct rig {
    struct gpu *gpu;
    struct job job;
    const struct mode *mode;
    const struct mode_ops *ops;
    uint64_t seed;
    int64_t managed_limit; /* what the user lowered it to, or UNKNOWN */

    /* The job's arrays as each side addresses them. `device` never holds pageable memory. */
    void *host[JOB_MAX_ARRAYS], *device[JOB_MAX_ARRAYS];
    int64_t allocate_ns;
    int64_t chunks; /* chunked modes */
    void *state;    /* the mode's own */
};

typedef bool rig_step(struct rig *rig, struct error *err);

/* A step that is NULL has nothing to do. Steps need not wait for the GPU: the trial does. */
struct mode_ops {
    /* Pageable and pinned arrays, and their twins on the device if the mode copies, are there
     * before `open`. Managed arrays are left to `prepare`. */
    enum memory_kind host_memory;
    rig_step *open;
    void (*close)(struct rig *rig); /* also after `open` failed */

    rig_step *prepare; /* fresh inputs and a poisoned result; not timed */
    rig_step *to_device, *to_host;

    /* Chunked modes run these in place of one launch: all of the work, with its copies, and then,
     * once the GPU is idle, the reading of the kernels' time. */
    rig_step *run;
    bool (*kernel_time)(struct rig *rig, int64_t *ns, struct error *err);
};

#define DECLARE_MODE(identifier, name, flags, description) \
    extern const struct mode_ops mode_##identifier;
MANAGED_MODES(DECLARE_MODE)
UNMANAGED_MODES(DECLARE_MODE)

/* Given `gpu`, `mode` and an unfitted `job`, finds `ops`, or says why the point is skipped. */
bool rig_admit(struct rig *rig, struct error *err);
/* Allocates for a fitted job. Call rig_close afterwards, whatever the result. */
bool rig_open(struct rig *rig, struct error *err);
void rig_close(struct rig *rig);

/* For the modes: */

/* Memory from the pool, whose cost counts as the point's. NULL on failure. */
void *rig_allocate(struct rig *rig, enum memory_kind kind, size_t bytes, struct error *err);
/* The bytes of the job's inputs and result. */
int64_t rig_data_bytes(const struct rig *rig);
/* The index of the result among the arrays. */
size_t rig_result(const struct rig *rig);
/* Queues the job's kernels, and explains a refusal. */
bool rig_launch(const struct rig *rig, struct job_span span, cudaStream_t stream,
                struct error *err);
/* A `prepare`: fills the host's arrays, and poisons their twins on the device. */
rig_step rig_fill;

#endif
