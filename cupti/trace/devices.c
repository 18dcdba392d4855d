#include "cupti/trace/devices.h"

#include <cuda.h>
#include <stdatomic.h>
#include <string.h>

#include "cupti/driver.h"
#include "cupti/sink.h"
#include "gpu/description.h"

#define MOST_DEVICES 64

#define ATTRIBUTE(member, name, number) \
    _Static_assert(CU_DEVICE_ATTRIBUTE_##name == (number), #name);
#include "gpu/attributes.def"

/* Every driver that runs CUDA 12 has all of these. */
#define ASK(function, ...) (DRIVER(function) && DRIVER(function)(__VA_ARGS__) == CUDA_SUCCESS)

static _Atomic uint64_t used; /* a bit for each ordinal */
static uint64_t described;

void devices_mark_used(uint32_t ordinal)
{
    if (ordinal < MOST_DEVICES)
        used |= UINT64_C(1) << ordinal;
}

static bool ask_identity(int ordinal, struct gpu_identity *out)
{
    CUdevice device = 0;
    CUuuid uuid = {0};
    if (!ASK(cuDeviceGet, &device, ordinal))
        return false;
    (void)ASK(cuDeviceGetName, out->name, sizeof out->name, device);
    (void)ASK(cuDeviceGetPCIBusId, out->pci_bus_id, sizeof out->pci_bus_id, device);
    (void)ASK(cuDeviceTotalMem, &out->memory_bytes, device);
    (void)ASK(cuDriverGetVersion, &out->driver_version);
    (void)ASK(cuDeviceGetCount, &out->device_count);
    out->has_uuid = ASK(cuDeviceGetUuid, &uuid, device);
    memcpy(out->uuid, uuid.bytes, sizeof out->uuid);
    return true;
}

static bool ask_attribute(int ordinal, int attribute, int *value)
{
    CUdevice device = 0;
    return ASK(cuDeviceGet, &device, ordinal) &&
           ASK(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device);
}

static bool ask_access(int ordinal, int peer, int *can)
{
    CUdevice device = 0, other = 0;
    return ASK(cuDeviceGet, &device, ordinal) && ASK(cuDeviceGet, &other, peer) &&
           ASK(cuDeviceCanAccessPeer, can, device, other);
}

static bool describe(int ordinal)
{
    static const struct gpu_questions driver = {ask_identity, ask_attribute, ask_access};
    struct gpu_description description;
    if (!gpu_describe(ordinal, &driver, &description))
        return false;
    sink_row(&device_type, &description.row);
    return true;
}

void devices_describe_used(void)
{
    for (int ordinal = 0; ordinal < MOST_DEVICES; ordinal++) {
        uint64_t bit = UINT64_C(1) << ordinal;
        if ((used & ~described & bit) && describe(ordinal))
            described |= bit;
    }
}

void devices_describe_last(void)
{
    if (!used)
        devices_mark_used(0);
    devices_describe_used();
}
