/* The memory that one launch can change. */
#ifndef UMPROF_CUPTI_ALTER_REACH_H
#define UMPROF_CUPTI_ALTER_REACH_H

#include "cupti/alter/regions.h"

/* Offsets in an area: whole chunks, but for the area's end. Empty if they are equal. */
struct extent {
    size_t start, end;
};

struct area {
    struct region region; /* with the address that the GPU uses */
    bool is_argument;     /* an argument points into it */
    bool starts_on_host;  /* managed, and the launch has to fetch it */

    /* For the snapshot: */
    bool watched; /* compared after each launch */
    size_t saved_at;
    uint64_t checksum; /* of its copy, once `summed` */
    bool summed;
    struct extent dirty, kept[KEPT_RESULTS];
    size_t kept_at[KEPT_RESULTS];
};

struct areas {
    GROWING_OF(struct area);
};

/* Lists the areas, by address. Returns NULL, or why the launch can change something that cannot be
 * restored. */
const char *reach_find(const struct launch *launch, CUfunction function, CUdevice device,
                       struct areas *areas);
bool area_is_on_host(const struct area *area);

#endif
