#include "cupti/trace/devices.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/uuid.h"
#include "cupti/driver.h"
#include "cupti/sink.h"
#include "gpu/machine.h"

#define MOST_DEVICES 64

#define ATTRIBUTE(member, name)                                     \
    {                                                               \
        offsetof(struct device, member), CU_DEVICE_ATTRIBUTE_##name \
    }

static const struct {
    size_t offset; /* of an int64_t */
    CUdevice_attribute attribute;
} attributes[] = {
    ATTRIBUTE(cc_major, COMPUTE_CAPABILITY_MAJOR),
    ATTRIBUTE(cc_minor, COMPUTE_CAPABILITY_MINOR),
    ATTRIBUTE(sm_count, MULTIPROCESSOR_COUNT),
    ATTRIBUTE(warp_size, WARP_SIZE),
    ATTRIBUTE(max_threads_per_block, MAX_THREADS_PER_BLOCK),
    ATTRIBUTE(max_threads_per_sm, MAX_THREADS_PER_MULTIPROCESSOR),
    ATTRIBUTE(max_blocks_per_sm, MAX_BLOCKS_PER_MULTIPROCESSOR),
    ATTRIBUTE(max_block_x, MAX_BLOCK_DIM_X),
    ATTRIBUTE(max_block_y, MAX_BLOCK_DIM_Y),
    ATTRIBUTE(max_block_z, MAX_BLOCK_DIM_Z),
    ATTRIBUTE(max_grid_x, MAX_GRID_DIM_X),
    ATTRIBUTE(max_grid_y, MAX_GRID_DIM_Y),
    ATTRIBUTE(max_grid_z, MAX_GRID_DIM_Z),
    ATTRIBUTE(registers_per_block, MAX_REGISTERS_PER_BLOCK),
    ATTRIBUTE(registers_per_sm, MAX_REGISTERS_PER_MULTIPROCESSOR),
    ATTRIBUTE(shared_per_block, MAX_SHARED_MEMORY_PER_BLOCK),
    ATTRIBUTE(shared_per_block_optin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    ATTRIBUTE(shared_per_sm, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    ATTRIBUTE(shared_reserved_per_block, RESERVED_SHARED_MEMORY_PER_BLOCK),
    ATTRIBUTE(constant_bytes, TOTAL_CONSTANT_MEMORY),
    ATTRIBUTE(l2_bytes, L2_CACHE_SIZE),
    ATTRIBUTE(clock_khz, CLOCK_RATE),
    ATTRIBUTE(memory_clock_khz, MEMORY_CLOCK_RATE),
    ATTRIBUTE(memory_bus_bits, GLOBAL_MEMORY_BUS_WIDTH),
    ATTRIBUTE(copy_engines, ASYNC_ENGINE_COUNT),
    ATTRIBUTE(ecc, ECC_ENABLED),
    ATTRIBUTE(integrated, INTEGRATED),
    ATTRIBUTE(unified_addressing, UNIFIED_ADDRESSING),
    ATTRIBUTE(can_map_host, CAN_MAP_HOST_MEMORY),
    ATTRIBUTE(managed_memory, MANAGED_MEMORY),
    ATTRIBUTE(concurrent_managed_access, CONCURRENT_MANAGED_ACCESS),
    ATTRIBUTE(pageable_access, PAGEABLE_MEMORY_ACCESS),
    ATTRIBUTE(host_page_tables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
};

/* A row and the strings that it points to. */
struct description {
    struct device row;
    char name[256], uuid[48], pci_bus_id[32], driver_cuda[32];
    struct machine_texts machine;
};

/* Every driver that runs CUDA 12 has all of these. */
#define ASK(function, ...) (DRIVER(function) && DRIVER(function)(__VA_ARGS__) == CUDA_SUCCESS)

static _Atomic uint64_t used; /* a bit for each ordinal */
static uint64_t described;

void devices_mark_used(uint32_t ordinal)
{
    if (ordinal < MOST_DEVICES)
        used |= UINT64_C(1) << ordinal;
}

static const char *version_text(int version, char *text, size_t size)
{
    snprintf(text, size, "%d.%d", version / 1000, version % 1000 / 10);
    return text;
}

static void ask_identity(CUdevice device, struct description *out)
{
    if (ASK(cuDeviceGetName, out->name, sizeof out->name, device))
        out->row.name = out->name;
    if (ASK(cuDeviceGetPCIBusId, out->pci_bus_id, sizeof out->pci_bus_id, device))
        out->row.pci_bus_id = out->pci_bus_id;
    CUuuid uuid = {0};
    if (ASK(cuDeviceGetUuid, &uuid, device)) {
        snprintf(out->uuid, sizeof out->uuid, "GPU-%s", uuid_text(uuid.bytes).text);
        out->row.uuid = out->uuid;
    }
    int version = 0;
    if (ASK(cuDriverGetVersion, &version))
        out->row.driver_cuda = version_text(version, out->driver_cuda, sizeof out->driver_cuda);
}

static void ask_limits(CUdevice device, struct device *row)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        int value = 0;
        if (ASK(cuDeviceGetAttribute, &value, attributes[i].attribute, device))
            *FIELD_AT(int64_t, row, &attributes[i]) = value;
    }
    size_t bytes = 0;
    if (ASK(cuDeviceTotalMem, &bytes, device))
        row->memory_bytes = (int64_t)bytes;
}

static bool describe(int ordinal)
{
    CUdevice device = 0;
    if (!ASK(cuDeviceGet, &device, ordinal))
        return false;
    struct description description = {.row = device_blank()};
    description.row.ordinal = ordinal;
    ask_identity(device, &description);
    ask_limits(device, &description.row);
    machine_describe(&description.row, &description.machine);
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
