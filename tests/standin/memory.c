/* Device and pinned memory, and copies. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "tests/standin/standin.h"

#define ALLOCATE_NS 100000
#define PINNING_RATE 4.0 /* bytes a nanosecond */
#define COPY_LATENCY_NS 1500

static struct allocation *allocations;

struct allocation *allocation_first(void)
{
    return allocations;
}

struct allocation *allocation_find(const void *address, size_t bytes)
{
    for (struct allocation *allocation = allocations; allocation; allocation = allocation->next) {
        size_t offset = (uintptr_t)address - (uintptr_t)allocation->address;
        if (offset >= allocation->bytes)
            continue;
        if (bytes > allocation->bytes - offset)
            violation("%zu bytes at offset %zu run past an allocation of %zu", bytes, offset,
                      allocation->bytes);
        return allocation;
    }
    return NULL;
}

char *backing_of(const void *address, size_t bytes)
{
    const struct allocation *allocation = allocation_find(address, bytes);
    if (!allocation)
        return (char *)address;
    return allocation->backing + ((const char *)address - allocation->address);
}

static enum memory_kind kind_of(const void *address)
{
    const struct allocation *allocation = allocation_find(address, 1);
    return allocation ? allocation->kind : MEMORY_PAGEABLE;
}

size_t free_device_bytes(void)
{
    size_t bytes = device_memory_bytes();
    for (struct allocation *allocation = allocations; allocation; allocation = allocation->next)
        if (allocation->kind != MEMORY_PINNED)
            bytes -= allocation->bytes;
    return bytes;
}

struct allocation *allocation_add(enum memory_kind kind, char *address, char *backing, size_t bytes)
{
    if (address == MAP_FAILED || backing == MAP_FAILED)
        violation("this machine has no room for %zu bytes", bytes);
    struct allocation *allocation = xcalloc(1, sizeof *allocation);
    *allocation = (struct allocation){allocations, kind, address, backing, bytes};
    allocations = allocation;
    sim_pass(ALLOCATE_NS);
    feed_allocate(kind, current_device(), (uintptr_t)address, (int64_t)bytes);
    return allocation;
}

static char *map(size_t bytes, int protection)
{
    return mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static cudaError_t allocate(enum memory_kind kind, void **address, size_t bytes)
{
    if (kind == MEMORY_DEVICE && bytes > free_device_bytes())
        return cudaErrorMemoryAllocation;
    char *backing = map(bytes, PROT_READ | PROT_WRITE);
    *address = kind == MEMORY_DEVICE ? map(bytes, PROT_NONE) : backing;
    sim_pass(kind == MEMORY_PINNED ? (int64_t)((double)bytes / PINNING_RATE) : 0);
    allocation_add(kind, *address, backing, bytes);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return API(allocate(MEMORY_DEVICE, devPtr, size));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    (void)flags;
    return API(allocate(MEMORY_PINNED, pHost, size));
}

static cudaError_t release(void *address, bool pinned)
{
    struct allocation **link = &allocations;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    struct allocation *allocation = *link;
    if (!allocation || (allocation->kind == MEMORY_PINNED) != pinned)
        violation("memory was freed twice, or by the wrong call");
    streams_finish();
    feed_free(allocation->kind, current_device(), (uintptr_t)address, (int64_t)allocation->bytes);
    *link = allocation->next;
    munmap(allocation->backing, allocation->bytes);
    if (!pinned)
        munmap(allocation->address, allocation->bytes);
    free(allocation->pages);
    free(allocation);
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr)
{
    return API(release(devPtr, false));
}

cudaError_t cudaFreeHost(void *ptr)
{
    return API(release(ptr, true));
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    *pDevice = pHost;
    return API(kind_of(pHost) == MEMORY_PINNED && !flags ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    *free = free_device_bytes();
    *total = device_memory_bytes();
    return API(cudaSuccess);
}

static void run_copy(const struct work *work)
{
    memcpy(work->to, work->from, work->bytes);
}

static cudaError_t copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                        cudaStream_t stream, bool wait)
{
    bool up = kind == cudaMemcpyHostToDevice;
    struct feed_copy record = {.direction = up ? DIRECTION_HTOD : DIRECTION_DTOH,
                               .source = kind_of(from),
                               .destination = kind_of(to),
                               .device = current_device(),
                               .stream = stream_number(stream),
                               .bytes = (int64_t)bytes,
                               .start_ns = stream_next_start(stream)};
    enum memory_kind host = up ? record.source : record.destination;
    if ((up ? record.destination : record.source) != MEMORY_DEVICE ||
        (host != MEMORY_PINNED && host != MEMORY_PAGEABLE))
        return cudaErrorInvalidValue;
    double rate = host == MEMORY_PINNED ? STANDIN_LINK_RATE : STANDIN_PAGEABLE_RATE;
    record.end_ns = record.start_ns + sim_duration(COPY_LATENCY_NS + (double)bytes / rate);
    feed_copy(&record);
    struct work work = {run_copy, backing_of(to, bytes), backing_of(from, bytes), bytes};
    stream_push(stream, &work, record.end_ns);
    if (wait || host == MEMORY_PAGEABLE)
        stream_finish(stream);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return API(copy(dst, src, count, kind, NULL, true));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return API(copy(dst, src, count, kind, stream, false));
}

static void run_set(const struct work *work)
{
    memset(work->to, (int)work->value, work->bytes);
}

static cudaError_t set(void *address, int value, size_t bytes)
{
    if (kind_of(address) != MEMORY_DEVICE)
        return cudaErrorInvalidValue;
    struct feed_copy record = {.destination = MEMORY_DEVICE,
                               .device = current_device(),
                               .stream = stream_number(NULL),
                               .bytes = (int64_t)bytes,
                               .start_ns = stream_next_start(NULL)};
    record.end_ns = record.start_ns + sim_duration((double)bytes / STANDIN_MEMORY_RATE);
    feed_memset(&record);
    struct work work = {run_set, backing_of(address, bytes), NULL, bytes, (uint64_t)value};
    stream_push(NULL, &work, record.end_ns);
    return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return API(set(devPtr, value, count));
}
