/* The same points measured on several GPUs: how the types compare, and which nodes lag. */
#ifndef UMPROF_COMPARE_FLEET_H
#define UMPROF_COMPARE_FLEET_H

#include "compare/point_groups.h"

/* A node counts as slow from this ratio to its peers on. */
#define SLOW_NODE_RATIO 1.05

enum fleet_time {
    FLEET_KERNEL,
    FLEET_TOTAL,
    FLEET_TIMES
};

struct gpu_type {
    const char *name;
    size_t points; /* that it shares with the first type */
    /* Its time over the first type's: the geometric mean over those points. */
    double ratio[FLEET_TIMES];
};

/* A host, or one of its GPUs where several of them repeated the same points. */
struct node {
    const char *name, *gpu;
    size_t points; /* that others with the same type of GPU measured too */
    /* The median, over those points, of its time over the median of its peers'. */
    double ratio[FLEET_TIMES];
    /* The ratio is SLOW_NODE_RATIO or more, and at most points its interval lies above the peers.
     */
    bool slow[FLEET_TIMES];
    bool throttled, shared; /* at any of those points */
};

struct fleet {
    LIST(struct gpu_type) types; /* empty, or at least two */
    LIST(struct node) nodes;     /* that have peers, the slowest first */
};

struct fleet fleet_of(struct arena *arena, struct profiles runs);

#endif
