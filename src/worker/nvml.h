/* What only NVML, the driver's management library, knows of a GPU. It is loaded at run time and
 * only read from. Where it or one of its calls is missing, the facts stay unknown. */
#ifndef UMPROF_WORKER_NVML_H
#define UMPROF_WORKER_NVML_H

#include "model/model.h"

/* Fills in the driver's version and the PCIe link, finding the GPU by device->uuid. */
void nvml_describe(struct device *device);
/* Sets gpu_shared and throttled to what holds now. Call it with a context on the GPU. */
void nvml_observe(const struct device *device, struct point *point);

#endif
