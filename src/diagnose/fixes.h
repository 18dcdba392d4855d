/* The code that findings suggest. A test compiles each piece with CUDA 12 and 13. */
#ifndef UMPROF_DIAGNOSE_FIXES_H
#define UMPROF_DIAGNOSE_FIXES_H

enum fix {
    FIX_PREFETCH,
    FIX_UNSHARE,
    FIX_PREFETCH_BACK,
    FIX_PREFETCH_CHUNKS,
    FIX_PREFER_GPU,
    FIX_DEVICE_MEMORY,
    FIX_PINNED,
    FIX_KEEP_RESIDENT,
    FIX_ONE_COPY,
    FIX_FUSE,
    FIX_GRAPH,
    FIX_WARM_UP,
    FIX_FULL_GRID,
    FIX_GRID_STRIDE,
    FIX_LAUNCH_BOUNDS,
    FIX_BLOCK_BY_OCCUPANCY,
    FIX_WHOLE_WARPS,
    FIX_WHOLE_WAVES,
    FIX_COALESCE,
    FIX_PAD_TILE,
    FIX_REDUCE_FIRST,
    FIX_CHECK_LAUNCH,
    FIX_COUNT
};

enum fix_place {
    IN_HOST_FUNCTION,
    IN_KERNEL,
    AT_FILE_SCOPE
};

struct fix_code {
    enum fix_place place;
    const char *code;
};

extern const struct fix_code fixes[FIX_COUNT];

#endif
