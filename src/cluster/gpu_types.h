/* Finding out, before a batch is sent, whether its tasks may get GPUs of different models. */
#ifndef UMPROF_CLUSTER_GPU_TYPES_H
#define UMPROF_CLUSTER_GPU_TYPES_H

#include "cluster/batch.h"

/* A warning for each partition of the batch that has several types, unless the request already
 * chooses among them. None if Slurm cannot be asked. */
struct words gpu_type_warnings(struct batch *batch);

#endif
