/* Describes a GPU. The worker asks CUDA's runtime and the injected library asks its driver, so the
 * questions are functions. Nothing here ends the process or prints. */
#ifndef UMPROF_GPU_DESCRIPTION_H
#define UMPROF_GPU_DESCRIPTION_H

#include <stdbool.h>

#include "gpu/machine.h"

/* What is unknown stays empty or 0. */
struct gpu_identity {
    char name[256], pci_bus_id[32];
    unsigned char uuid[16];
    bool has_uuid;
    size_t memory_bytes;
    int driver_version, toolkit_version; /* 13000 for 13.0 */
    int device_count;
};

/* Each is false if CUDA does not answer. */
struct gpu_questions {
    bool (*identity)(int ordinal, struct gpu_identity *identity);
    bool (*attribute)(int ordinal, int attribute, int *value);
    bool (*can_access)(int ordinal, int peer, int *can);
    /* Adds what another source knows, before Linux is asked. May be NULL. */
    void (*add_more)(struct device *row);
};

/* A row and the strings that it points to. */
struct gpu_description {
    struct device row;
    struct gpu_identity identity;
    char uuid[48], driver_cuda[32], toolkit[32], peers[512];
    struct machine_texts machine;
};

/* False if the GPU has no identity. Any other fact that CUDA refuses stays unknown. */
bool gpu_describe(int ordinal, const struct gpu_questions *ask, struct gpu_description *out);

#endif
