#include "worker/describe.h"

#include "base/text.h"
#include "base/uuid.h"
#include "gpu/machine.h"
#include "worker/nvml.h"
#include "worker/runtime.h"

#define AT(member) offsetof(struct device, member)

static const struct {
    size_t offset;
    enum cudaDeviceAttr attribute;
} attributes[] = {
    {AT(cc_major), cudaDevAttrComputeCapabilityMajor},
    {AT(cc_minor), cudaDevAttrComputeCapabilityMinor},
    {AT(sm_count), cudaDevAttrMultiProcessorCount},
    {AT(warp_size), cudaDevAttrWarpSize},
    {AT(max_threads_per_block), cudaDevAttrMaxThreadsPerBlock},
    {AT(max_threads_per_sm), cudaDevAttrMaxThreadsPerMultiProcessor},
    {AT(max_blocks_per_sm), cudaDevAttrMaxBlocksPerMultiprocessor},
    {AT(max_block_x), cudaDevAttrMaxBlockDimX},
    {AT(max_block_y), cudaDevAttrMaxBlockDimY},
    {AT(max_block_z), cudaDevAttrMaxBlockDimZ},
    {AT(max_grid_x), cudaDevAttrMaxGridDimX},
    {AT(max_grid_y), cudaDevAttrMaxGridDimY},
    {AT(max_grid_z), cudaDevAttrMaxGridDimZ},
    {AT(registers_per_block), cudaDevAttrMaxRegistersPerBlock},
    {AT(registers_per_sm), cudaDevAttrMaxRegistersPerMultiprocessor},
    {AT(shared_per_block), cudaDevAttrMaxSharedMemoryPerBlock},
    {AT(shared_per_block_optin), cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {AT(shared_per_sm), cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {AT(shared_reserved_per_block), cudaDevAttrReservedSharedMemoryPerBlock},
    {AT(constant_bytes), cudaDevAttrTotalConstantMemory},
    {AT(l2_bytes), cudaDevAttrL2CacheSize},
    {AT(clock_khz), cudaDevAttrClockRate},
    {AT(memory_clock_khz), cudaDevAttrMemoryClockRate},
    {AT(memory_bus_bits), cudaDevAttrGlobalMemoryBusWidth},
    {AT(copy_engines), cudaDevAttrAsyncEngineCount},
    {AT(ecc), cudaDevAttrEccEnabled},
    {AT(integrated), cudaDevAttrIntegrated},
    {AT(unified_addressing), cudaDevAttrUnifiedAddressing},
    {AT(can_map_host), cudaDevAttrCanMapHostMemory},
    {AT(managed_memory), cudaDevAttrManagedMemory},
    {AT(concurrent_managed_access), cudaDevAttrConcurrentManagedAccess},
    {AT(pageable_access), cudaDevAttrPageableMemoryAccess},
    {AT(host_page_tables), cudaDevAttrPageableMemoryAccessUsesHostPageTables},
};

static const char *version_text(int version, struct arena *arena)
{
    return arena_printf(arena, "%d.%d", CUDA_MAJOR(version), CUDA_MINOR(version));
}

static const char *peers_text(int ordinal, struct arena *arena)
{
    const char *peers = "";
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess)
        return NULL;
    for (int peer = 0; peer < count; peer++) {
        int can_access = 0;
        if (peer != ordinal && cudaDeviceCanAccessPeer(&can_access, ordinal, peer) != cudaSuccess)
            return NULL;
        if (can_access)
            peers = arena_printf(arena, "%s%s%d", peers, *peers ? "," : "", peer);
    }
    return peers;
}

bool describe_gpu(int ordinal, struct arena *arena, struct device *device, struct error *err)
{
    struct cudaDeviceProp properties;
    if (!CUDA_OK(cudaGetDeviceProperties(&properties, ordinal), err))
        return FAIL(err, ERROR_NO_GPU, "GPU %d does not answer: %s", ordinal, err->text);

    *device = device_blank();
    device->ordinal = ordinal;
    device->name = properties.name;
    device->uuid = arena_printf(arena, "GPU-%s", uuid_text(properties.uuid.bytes).text);
    device->memory_bytes = (int64_t)properties.totalGlobalMem;
    device->toolkit = version_text(CUDART_VERSION, arena);
    device->peers = peers_text(ordinal, arena);

    int value = 0;
    char bus_id[32];
    if (cudaDriverGetVersion(&value) == cudaSuccess)
        device->driver_cuda = version_text(value, arena);
    if (cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, ordinal) == cudaSuccess)
        device->pci_bus_id = bus_id;
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (cudaDeviceGetAttribute(&value, attributes[i].attribute, ordinal) == cudaSuccess)
            *FIELD_AT(int64_t, device, &attributes[i]) = value;
    (void)cudaGetLastError(); /* a fact that is refused stays unknown */

    struct machine_texts texts;
    nvml_describe(device);
    machine_describe(device, &texts);
    row_keep(&device_type, device, arena);
    return true;
}
