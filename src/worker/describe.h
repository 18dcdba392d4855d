/* A GPU's row, from the CUDA runtime, NVML and Linux. */
#ifndef UMPROF_WORKER_DESCRIBE_H
#define UMPROF_WORKER_DESCRIBE_H

#include "base/memory.h"
#include "model/model.h"

/* Creates no context. The row's strings live in the arena. */
bool describe_gpu(int ordinal, struct arena *arena, struct device *device, struct error *err);

#endif
