/* The driver, and the GPUs that it shows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tests/standin/standin.h"

#define MOST_GPUS 8
#define DEFAULT_MEMORY_BYTES (INT64_C(1) << 30)
#define CONTEXT_NS 200000000
#define DEFAULT_UVM_VERSION 580
#define NOT_SUPPORTED_ON_NON_P2P_DEVICES "30" /* cupti_result.h */

static int visible[MOST_GPUS]; /* the GPU behind each ordinal */
static int visible_count, current = -1;

static const struct {
    enum cudaDeviceAttr attribute;
    int value;
} attributes[] = {
    {cudaDevAttrComputeCapabilityMajor, 9},
    {cudaDevAttrComputeCapabilityMinor, 0},
    {cudaDevAttrMultiProcessorCount, STANDIN_SMS},
    {cudaDevAttrWarpSize, 32},
    {cudaDevAttrMaxThreadsPerBlock, MAX_BLOCK_THREADS},
    {cudaDevAttrMaxThreadsPerMultiProcessor, STANDIN_THREADS_PER_SM},
    {cudaDevAttrMaxBlocksPerMultiprocessor, STANDIN_BLOCKS_PER_SM},
    {cudaDevAttrMaxBlockDimX, MAX_BLOCK_THREADS},
    {cudaDevAttrMaxBlockDimY, MAX_BLOCK_THREADS},
    {cudaDevAttrMaxBlockDimZ, 64},
    {cudaDevAttrMaxGridDimX, MAX_GRID_X},
    {cudaDevAttrMaxGridDimY, MAX_GRID_Y},
    {cudaDevAttrMaxGridDimZ, MAX_GRID_Y},
    {cudaDevAttrMaxRegistersPerBlock, 64 << 10},
    {cudaDevAttrMaxRegistersPerMultiprocessor, 64 << 10},
    {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
    {cudaDevAttrMaxSharedMemoryPerBlockOptin, 227 << 10},
    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 228 << 10},
    {cudaDevAttrReservedSharedMemoryPerBlock, 1 << 10},
    {cudaDevAttrTotalConstantMemory, 64 << 10},
    {cudaDevAttrL2CacheSize, 4 << 20},
    {cudaDevAttrClockRate, 1500000},
    {cudaDevAttrMemoryClockRate, 1953125}, /* 1000 GB/s */
    {cudaDevAttrGlobalMemoryBusWidth, 2048},
    {cudaDevAttrAsyncEngineCount, 2},
    {cudaDevAttrEccEnabled, 0},
    {cudaDevAttrIntegrated, 0},
    {cudaDevAttrUnifiedAddressing, 1},
    {cudaDevAttrCanMapHostMemory, 1},
    {cudaDevAttrManagedMemory, 1},
};

static bool exists(int ordinal)
{
    return ordinal >= 0 && ordinal < visible_count;
}

static bool attribute_of(int ordinal, int attribute, int *value)
{
    bool by_link = attribute == cudaDevAttrPageableMemoryAccess ||
                   attribute == cudaDevAttrPageableMemoryAccessUsesHostPageTables;
    *value = by_link ? has_coherent_link() : has_concurrent_access();
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if ((int)attributes[i].attribute == attribute) {
            *value = attributes[i].value;
            return exists(ordinal);
        }
    }
    return exists(ordinal) && (by_link || attribute == cudaDevAttrConcurrentManagedAccess);
}

/* The UUID is GPU-57a0NNGG-0000-4000-8000-000000000000, for node NN and GPU GG. */
static void describe(int ordinal, struct feed_device *device)
{
    const char *model = getenv("STANDIN_MODEL");
    *device =
        (struct feed_device){.uuid = {0x57, 0xa0, (unsigned char)switch_size("STANDIN_NODE", 0),
                                      (unsigned char)visible[ordinal], [6] = 0x40, [8] = 0x80},
                             .memory_bytes = device_memory_bytes()};
    snprintf(device->name, sizeof device->name, "Stand-in%s%s (not a GPU)", model ? " " : "",
             model ? model : "");
}

/* -1 for an entry that names none. */
static int gpu_named(const char *entry)
{
    char prefix[16];
    char *end = NULL;
    int length =
        snprintf(prefix, sizeof prefix, "GPU-57a0%02x", (unsigned)switch_size("STANDIN_NODE", 0));
    if (strncmp(entry, prefix, (size_t)length) == 0)
        return (int)strtol(entry + length, NULL, 16);
    long number = strtol(entry, &end, 10);
    return end == entry ? -1 : (int)number;
}

/* As in CUDA, the list ends at its first bad entry. */
static void find_visible(void)
{
    int gpus = (int)switch_size("STANDIN_GPUS", 1);
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    for (entry = entry ? entry : "0,1,2,3,4,5,6,7"; entry && visible_count < MOST_GPUS;) {
        int gpu = gpu_named(entry);
        if (gpu < 0 || gpu >= gpus)
            return;
        visible[visible_count++] = gpu;
        entry = strchr(entry, ',');
        entry = entry ? entry + 1 : NULL;
    }
}

static bool has_peer_access(void)
{
    return !switch_size("STANDIN_NO_PEERS", 0);
}

cudaError_t driver_start(void)
{
    static struct feed_driver driver = {.describe = describe, .attribute = attribute_of};
    static cudaError_t status = cudaErrorNotReady;
    if (status != cudaErrorNotReady)
        return status;
    find_visible();
    if (switch_size("STANDIN_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return status = cudaErrorInsufficientDriver;
    if (visible_count == 0)
        return status = cudaErrorNoDevice;
    if (visible_count > 1 && !has_peer_access())
        setenv("STANDIN_CUPTI_REFUSE_UNIFIED", NOT_SUPPORTED_ON_NON_P2P_DEVICES, 0);
    driver.device_count = visible_count;
    feed_driver_init(&driver);
    return status = cudaSuccess;
}

int current_device(void)
{
    if (current < 0)
        violation("a GPU was used before cudaSetDevice chose it");
    return current;
}

int current_gpu(void)
{
    return visible[current_device()];
}

size_t device_memory_bytes(void)
{
    return (size_t)switch_size("STANDIN_MEMORY", DEFAULT_MEMORY_BYTES);
}

bool has_concurrent_access(void)
{
    return !switch_size("STANDIN_NO_CONCURRENT", 0);
}

bool has_coherent_link(void)
{
    return switch_size("STANDIN_COHERENT", 0);
}

int64_t uvm_version(void)
{
    return switch_size("STANDIN_UVM", DEFAULT_UVM_VERSION);
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)switch_size("STANDIN_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

static cudaError_t answer(bool valid, int *place, int value)
{
    *place = value;
    return valid ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return API(answer(true, count, visible_count));
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    return API(answer(exists(device) && exists(peerDevice), canAccessPeer,
                      device != peerDevice && has_peer_access()));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return API(attribute_of(device, (int)attr, value) ? cudaSuccess : cudaErrorInvalidValue);
}

static cudaError_t set_device(int ordinal)
{
    if (!exists(ordinal))
        return cudaErrorInvalidDevice;
    sim_pass(ordinal == current ? 0 : CONTEXT_NS);
    current = ordinal;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    return API(set_device(device));
}

static cudaError_t get_properties(struct cudaDeviceProp *properties, int ordinal)
{
    struct feed_device device;
    if (!exists(ordinal))
        return cudaErrorInvalidDevice;
    describe(ordinal, &device);
    *properties = (struct cudaDeviceProp){.totalGlobalMem = device.memory_bytes};
    memcpy(properties->name, device.name, sizeof properties->name);
    memcpy(&properties->uuid, device.uuid, sizeof properties->uuid);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    return API(get_properties(prop, device));
}

/* In a PCI domain that no machine has. */
static cudaError_t get_bus_id(char *text, int size, int ordinal)
{
    if (!exists(ordinal))
        return cudaErrorInvalidDevice;
    snprintf(text, (size_t)size, "FFFF:%02X:00.0", (unsigned)visible[ordinal] + 1);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    return API(get_bus_id(pciBusId, len, device));
}
