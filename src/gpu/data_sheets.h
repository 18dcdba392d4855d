/* Published limits of well-known GPUs, for logs that give only a device's name. */
#ifndef UMPROF_GPU_DATA_SHEETS_H
#define UMPROF_GPU_DATA_SHEETS_H

#include "model/model.h"

/* A copy of `device` (may be NULL) whose unknown compute capability, SM count and bandwidths are
 * filled in, if its name is in the table. */
struct device device_with_limits(const struct device *device);

#endif
