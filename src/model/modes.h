/* The memory modes: how a workload's arrays get to the GPU and back. */
#ifndef UMPROF_MODEL_MODES_H
#define UMPROF_MODEL_MODES_H

#include <stdbool.h>
#include <stdint.h>

enum mode_flag {
    MODE_MANAGED = 1 << 0,       /* allocates managed memory, so the managed limit applies */
    MODE_CONCURRENT = 1 << 1,    /* needs a GPU with concurrent managed access */
    MODE_ON_DEMAND = 1 << 2,     /* the inputs migrate while the kernel runs */
    MODE_COPIES = 1 << 3,        /* moves the data with explicit copies */
    MODE_PINNED = 1 << 4,        /* the host's arrays are page-locked */
    MODE_CHUNKED = 1 << 5,       /* launches once a chunk, so it needs an element-wise workload */
    MODE_HOST_RESIDENT = 1 << 6, /* the kernel works across the link */
    MODE_NO_UPLOAD = 1 << 7,     /* the inputs never come from the host, so times do not compare */
};

/* X(identifier, name, flags, description). The worker has `mode_IDENTIFIER` for each row. */
#define MANAGED_MODES(X)                                                                          \
    X(managed, "managed", MODE_MANAGED | MODE_ON_DEMAND, "cudaMallocManaged, migrated on demand") \
    X(prefetch, "prefetch", MODE_MANAGED | MODE_CONCURRENT,                                       \
      "managed, with cudaMemPrefetchAsync both ways")                                             \
    X(advise, "advise", MODE_MANAGED | MODE_CONCURRENT | MODE_ON_DEMAND,                          \
      "managed, with cudaMemAdvise")                                                              \
    X(device_init, "device-init", MODE_MANAGED | MODE_NO_UPLOAD,                                  \
      "managed, first touched on the GPU")

#define UNMANAGED_MODES(X)                                                                 \
    X(explicit, "explicit", MODE_COPIES, "cudaMalloc and cudaMemcpy from ordinary arrays") \
    X(pinned, "pinned", MODE_COPIES | MODE_PINNED, "the same from page-locked arrays")     \
    X(overlap, "overlap", MODE_COPIES | MODE_PINNED | MODE_CHUNKED,                        \
      "pinned, in chunks, with both copy directions and the kernel overlapped")            \
    X(staged, "staged", MODE_COPIES | MODE_CHUNKED,                                        \
      "ordinary arrays, fed through pinned buffers by several threads")                    \
    X(zero_copy, "zero-copy", MODE_PINNED | MODE_HOST_RESIDENT,                            \
      "the kernel reads mapped host memory")

struct mode {
    const char *name;
    unsigned flags;
    const char *description;
};

/* In the order for showing them. Ends with a row whose name is NULL. */
extern const struct mode modes[];

/* NULL if there is none of that name; `name` may be NULL. */
const struct mode *mode_find(const char *name);
/* Whether there is such a mode, with any of these flags. */
bool mode_has(const char *name, unsigned flags);

/* Managed memory is limited to this share of the device's free memory. */
#define MANAGED_LIMIT_PERCENT 80
/* Holds a size that lowers the limit. The worker reads it too. */
#define MANAGED_LIMIT_VARIABLE "UMPROF_MANAGED_LIMIT"

#endif
