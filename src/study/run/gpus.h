/* The GPUs of this machine, as a worker finds them. */
#ifndef UMPROF_STUDY_RUN_GPUS_H
#define UMPROF_STUDY_RUN_GPUS_H

#include "base/memory.h"
#include "model/model.h"

struct gpus {
    LIST_OF(struct device);
    size_t visible; /* before gpus_choose */
    bool chosen;    /* by the user */
};

/* Those that CUDA_VISIBLE_DEVICES leaves, by ordinal, with host and job. ERROR_NO_GPU if none. */
bool gpus_find(struct arena *arena, struct gpus *gpus, struct error *err);
/* Narrows them to `choice`: "all", or ordinals such as "0,2" or "0..3". NULL gives the first. */
bool gpus_choose(struct gpus *gpus, const char *choice, struct arena *arena, struct error *err);

/* This process's environment, changed so that CUDA sees GPU number `index` of the list alone. */
char **gpus_environment(struct gpus gpus, size_t index, struct arena *arena);

#endif
