/* How much of a GPU a launch can fill. */
#ifndef UMPROF_GPU_OCCUPANCY_H
#define UMPROF_GPU_OCCUPANCY_H

#include "model/model.h"

#define WARP_SIZE 32

enum occupancy_limit {
    LIMIT_WARPS = 1,
    LIMIT_BLOCKS,
    LIMIT_REGISTERS,
    LIMIT_SHARED
};

/* What cannot be worked out is UNKNOWN, NAN or 0 (the limit). */
struct occupancy {
    int64_t blocks_per_sm; /* resident at once; 0 if a block does not fit */
    enum occupancy_limit limit;
    double theoretical; /* resident warps over the SM's most, 0 to 1 */
    double waves;       /* the grid over the blocks that the whole GPU holds at once */
    double idle_lanes;  /* the share of a block's warp lanes that has no thread */
};

/* Limits that `device` (may be NULL) lacks are taken from its compute capability. Unknown
 * registers or shared bytes are taken as no limit. */
struct occupancy occupancy_of(const struct device *device, int64_t blocks, int64_t threads,
                              int64_t registers, int64_t shared_bytes);
struct occupancy occupancy_of_kernel(const struct device *device, const struct activity *kernel);
struct occupancy occupancy_of_point(const struct device *device, const struct point *point);

#endif
