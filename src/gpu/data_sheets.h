/* Published limits of well-known GPUs, for logs that give only a device's name. */
#ifndef UMPROF_GPU_DATA_SHEETS_H
#define UMPROF_GPU_DATA_SHEETS_H

#include "model/model.h"

/* A copy of `device` (may be NULL) whose unknown compute capability, SM count and bandwidths are
 * filled in, if its name is in the table. */
struct device device_with_limits(const struct device *device);

enum link_source {
    LINK_REPORTED,  /* by the machine, in the run */
    LINK_PUBLISHED, /* the card's best link; its slot may be slower */
    LINK_UNKNOWN,   /* any figure for it is an assumption, and must be worded as one */
};

/* Where the link_bandwidth of device_with_limits(device) comes from. Give it the run's own row. */
enum link_source link_source_of(const struct device *device);

#endif
