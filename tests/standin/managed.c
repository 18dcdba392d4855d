/* Managed memory. Pages that are not on the host are protected, so the worker's own reads and
 * writes cause the CPU's faults. A fault moves what NVIDIA's driver would: the largest aligned
 * region of its 2 MiB block that is then more than half present. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/standin/standin.h"

#define PAGE_BYTES ((size_t)64 << 10)
#define BLOCK_PAGES ((size_t)32)
#define FAULTED_BYTES ((size_t)4 << 10) /* the rest of a move is the driver's speculation */
#define GPU_FAULT_NS 40000
#define CPU_FAULT_NS 10000
#define FAULTS_IN_A_GROUP 6

/* The bits of allocation.pages. A page with neither has never been touched. */
enum place {
    ON_HOST = 1,
    ON_DEVICE = 2,
};

struct region {
    size_t first, end; /* pages */
};

static struct sigaction earlier_action;
static pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t page_count(const struct allocation *allocation)
{
    return (allocation->bytes + PAGE_BYTES - 1) / PAGE_BYTES;
}

static struct region region_around(const struct allocation *allocation, size_t page, size_t size)
{
    size_t first = page / size * size;
    return (struct region){first, smaller(first + size, page_count(allocation))};
}

static struct region region_for_fault(const struct allocation *allocation, size_t page,
                                      enum place to)
{
    struct region chosen = {page, page + 1};
    for (size_t size = 2; size <= BLOCK_PAGES; size *= 2) {
        struct region region = region_around(allocation, page, size);
        size_t present = 1;
        for (size_t i = region.first; i < region.end; i++)
            present += (allocation->pages[i] & to) != 0;
        if (2 * present > size)
            chosen = region;
    }
    return chosen;
}

/* Returns the bytes that have to cross the link for it. */
static size_t settle(struct allocation *allocation, struct region region, enum place to, bool keep)
{
    size_t moved = 0;
    for (size_t i = region.first; i < region.end; i++) {
        unsigned char *page = &allocation->pages[i];
        if (*page && !(*page & to))
            moved += smaller(PAGE_BYTES, allocation->bytes - i * PAGE_BYTES);
        *page = (unsigned char)(keep ? *page | to : to);
    }
    size_t offset = region.first * PAGE_BYTES;
    int protection = to == ON_HOST ? PROT_READ | PROT_WRITE : keep ? PROT_READ : PROT_NONE;
    mprotect(allocation->address + offset,
             smaller(region.end * PAGE_BYTES, allocation->bytes) - offset, protection);
    return moved;
}

/* Returns when it ends. */
static int64_t migrate(uint64_t address, size_t bytes, enum place to, enum reason reason,
                       int64_t start)
{
    if (bytes == 0)
        return start;
    int64_t end = start + sim_duration((double)bytes / STANDIN_LINK_RATE);
    feed_unified(&(struct feed_unified){ACTIVITY_MIGRATION,
                                        to == ON_HOST ? DIRECTION_DTOH : DIRECTION_HTOD, reason,
                                        current_device(), address, (int64_t)bytes, start, end});
    return end;
}

/* Returns when it has been served. */
static int64_t fault(struct allocation *allocation, size_t page, enum place to, bool writes,
                     int64_t start)
{
    uint64_t address = (uintptr_t)allocation->address + page * PAGE_BYTES;
    bool keep = allocation->read_mostly && !writes;
    size_t bytes = settle(allocation, region_for_fault(allocation, page, to), to, keep);
    size_t faulted = smaller(bytes, FAULTED_BYTES);
    int64_t end = start + sim_duration(to == ON_HOST ? CPU_FAULT_NS : GPU_FAULT_NS);
    end = migrate(address, faulted, to, REASON_FAULT, end);
    end = migrate(address + faulted, bytes - faulted, to, REASON_SPECULATION, end);
    feed_unified(&(struct feed_unified){to == ON_HOST ? ACTIVITY_CPU_FAULT : ACTIVITY_GPU_FAULT, 0,
                                        writes ? REASON_WRITE : REASON_READ, current_device(),
                                        address, FAULTS_IN_A_GROUP, start, end});
    return end;
}

/* Moves whole blocks, without faults. */
static int64_t move_all(struct allocation *allocation, enum place to, enum reason reason,
                        int64_t time)
{
    for (size_t page = 0; page < page_count(allocation); page += BLOCK_PAGES) {
        size_t bytes = settle(allocation, region_around(allocation, page, BLOCK_PAGES), to, false);
        time = migrate((uintptr_t)allocation->address + page * PAGE_BYTES, bytes, to, reason, time);
    }
    return time;
}

int64_t managed_demand(struct allocation *allocation, bool writes, int64_t start)
{
    if (!has_concurrent_access())
        return move_all(allocation, ON_DEVICE, 0, start);
    for (size_t page = 0; page < page_count(allocation); page++)
        if (!(allocation->pages[page] & ON_DEVICE))
            start = fault(allocation, page, ON_DEVICE, writes, start);
    return start;
}

/* The signal comes from the worker's own loops, never from inside the C library's allocator, so
 * the usual limits on a handler do not apply. */
static void on_segfault(int number, siginfo_t *info, void *context)
{
    (void)context;
    pthread_mutex_lock(&fault_lock);
    struct allocation *allocation = allocation_find(info->si_addr, 1);
    if (allocation && allocation->kind == MEMORY_MANAGED) {
        size_t page = (size_t)((char *)info->si_addr - allocation->address) / PAGE_BYTES;
        unsigned char place = allocation->pages[page];
        if (place == (ON_HOST | ON_DEVICE))
            settle(allocation, (struct region){page, page + 1}, ON_HOST, false);
        else if (place != ON_HOST) /* or another thread has just brought it */
            sim_wait_until(fault(allocation, page, ON_HOST, place == 0, sim_now()));
    } else {
        sigaction(number, &earlier_action, NULL);
    }
    pthread_mutex_unlock(&fault_lock);
}

static cudaError_t allocate_managed(void **address, size_t bytes, unsigned flags)
{
    static bool handling;
    struct sigaction action = {.sa_sigaction = on_segfault, .sa_flags = SA_SIGINFO};
    if (bytes == 0 || flags != cudaMemAttachGlobal)
        return cudaErrorInvalidValue;
    if (bytes > free_device_bytes())
        violation("more managed memory was asked for than the GPU has free, which can hang it");
    if (!handling)
        handling = sigaction(SIGSEGV, &action, &earlier_action) == 0;

    int file = memfd_create("managed", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)bytes) != 0)
        violation("this machine has no room for %zu bytes", bytes);
    *address = mmap(NULL, bytes, PROT_NONE, MAP_SHARED, file, 0);
    char *backing = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
    struct allocation *allocation = allocation_add(MEMORY_MANAGED, *address, backing, bytes);
    allocation->pages = xcalloc(page_count(allocation), 1);
    return cudaSuccess;
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return API(allocate_managed(devPtr, size, flags));
}

/* Only whole allocations are modelled. */
static cudaError_t find_target(const void *address, size_t bytes, int device,
                               struct allocation **allocation)
{
    *allocation = allocation_find(address, bytes);
    if (!*allocation || (*allocation)->kind != MEMORY_MANAGED || (*allocation)->bytes != bytes)
        return cudaErrorInvalidValue;
    if (!has_concurrent_access() || (device != cudaCpuDeviceId && device != current_device()))
        return cudaErrorInvalidDevice;
    return cudaSuccess;
}

static cudaError_t prefetch(const void *address, size_t bytes, int device, cudaStream_t stream)
{
    struct allocation *allocation = NULL;
    cudaError_t status = find_target(address, bytes, device, &allocation);
    enum place to = device == cudaCpuDeviceId ? ON_HOST : ON_DEVICE;
    if (status == cudaSuccess)
        stream_push(stream, NULL, move_all(allocation, to, REASON_USER, stream_next_start(stream)));
    return status;
}

static cudaError_t advise(const void *address, size_t bytes, enum cudaMemoryAdvise advice,
                          int device)
{
    struct allocation *allocation = NULL;
    cudaError_t status = find_target(address, bytes, device, &allocation);
    if (status == cudaSuccess && advice == cudaMemAdviseSetReadMostly)
        allocation->read_mostly = true;
    return status;
}

#if CUDART_VERSION >= 13000
static int device_at(struct cudaMemLocation location)
{
    if (location.type == cudaMemLocationTypeDevice && location.id >= 0)
        return location.id;
    return location.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : cudaInvalidDeviceId;
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    return API(flags ? cudaErrorInvalidValue
                     : prefetch(devPtr, count, device_at(location), stream));
}

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
{
    return API(advise(devPtr, count, advice, device_at(location)));
}
#else
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int dstDevice,
                                 cudaStream_t stream)
{
    return API(prefetch(devPtr, count, dstDevice, stream));
}

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          int device)
{
    return API(advise(devPtr, count, advice, device));
}
#endif
