#include "worker/describe.h"

#include <string.h>

#include "gpu/description.h"
#include "worker/nvml.h"
#include "worker/runtime.h"

static bool ask_identity(int ordinal, struct gpu_identity *out)
{
    struct cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess)
        return false;
    memcpy(out->name, properties.name, sizeof out->name);
    memcpy(out->uuid, properties.uuid.bytes, sizeof out->uuid);
    out->has_uuid = true;
    out->memory_bytes = properties.totalGlobalMem;
    out->toolkit_version = CUDART_VERSION;
    (void)cudaDriverGetVersion(&out->driver_version);
    (void)cudaGetDeviceCount(&out->device_count);
    (void)cudaDeviceGetPCIBusId(out->pci_bus_id, sizeof out->pci_bus_id, ordinal);
    return true;
}

static bool ask_attribute(int ordinal, int attribute, int *value)
{
    return cudaDeviceGetAttribute(value, (enum cudaDeviceAttr)attribute, ordinal) == cudaSuccess;
}

static bool ask_access(int ordinal, int peer, int *can)
{
    return cudaDeviceCanAccessPeer(can, ordinal, peer) == cudaSuccess;
}

bool describe_gpu(int ordinal, struct arena *arena, struct device *device, struct error *err)
{
    static const struct gpu_questions runtime = {ask_identity, ask_attribute, ask_access,
                                                 nvml_describe};
    struct gpu_description description;
    bool answered = gpu_describe(ordinal, &runtime, &description);
    cudaError_t refusal = cudaGetLastError();
    if (!answered)
        return FAIL(err, ERROR_NO_GPU, "GPU %d does not answer: %s", ordinal,
                    cudaGetErrorString(refusal));
    *device = description.row;
    row_keep(&device_type, device, arena);
    return true;
}
