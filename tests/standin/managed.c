/* Managed memory: its calls, and the faults of both sides. Pages that the CPU cannot use are
 * protected, so the worker's own reads and writes cause the CPU's faults. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/standin/standin.h"

#define GPU_FAULT_GROUP_NS 80000
#define CPU_FAULT_NS 10000

static struct sigaction earlier_action;
static pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;

void unified_report(struct feed_unified record)
{
    record.device = current_device();
    if (!switch_size("STANDIN_UVM_SILENT", 0))
        feed_unified(&record);
}

static struct feed_unified fault_record(enum activity_kind kind,
                                        const struct allocation *allocation, size_t page,
                                        bool writes, int64_t start)
{
    return (struct feed_unified){.kind = kind,
                                 .reason = writes ? REASON_WRITE : REASON_READ,
                                 .address = (uintptr_t)allocation->address + page * page_bytes(),
                                 .start_ns = start};
}

/* The faults of all arrays at one step of the walk are one group. */
static int64_t serve_step(const struct managed_use *uses, size_t count, size_t step, size_t steps,
                          int64_t time)
{
    struct feed_unified group = {0};
    for (const struct managed_use *use = uses; use < uses + count; use++) {
        size_t page = step * page_count(use->allocation) / steps;
        if (page_is_usable(use->allocation, page, ON_DEVICE, use->writes))
            continue;
        if (!group.kind) {
            group = fault_record(ACTIVITY_GPU_FAULT, use->allocation, page, use->writes, time);
            time += sim_duration(GPU_FAULT_GROUP_NS);
        }
        group.value++;
        group.end_ns = time =
            pages_serve_fault(use->allocation, page, ON_DEVICE, use->writes, time);
    }
    if (group.kind)
        unified_report(group);
    return time;
}

int64_t managed_demand(const struct managed_use *uses, size_t count, int64_t time)
{
    size_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps = page_count(uses[i].allocation) > steps ? page_count(uses[i].allocation) : steps;
    for (size_t step = 0; step < steps; step++)
        time = serve_step(uses, count, step, steps, time);
    return time;
}

void managed_before_launch(void)
{
    if (has_concurrent_access())
        return;
    for (struct allocation *allocation = allocation_first(); allocation;
         allocation = allocation->next)
        if (allocation->kind == MEMORY_MANAGED)
            sim_wait_until(pages_move(allocation, 0, allocation->bytes, ON_DEVICE, 0, sim_now()));
}

/* The signal does not say whether the access was a write. It is taken for one where the page is
 * untouched or can already be read. */
static void serve_cpu_fault(struct allocation *allocation, size_t page)
{
    if (page_is_usable(allocation, page, ON_HOST, true))
        return; /* another thread has just brought it */
    if (!has_concurrent_access() && streams_busy())
        violation("the CPU touched managed memory during a kernel, without concurrent access");
    bool writes = !allocation->pages[page] || page_is_usable(allocation, page, ON_HOST, false);
    unified_report(fault_record(ACTIVITY_CPU_FAULT, allocation, page, writes, sim_now()));
    sim_pass(sim_duration(CPU_FAULT_NS));
    sim_wait_until(pages_serve_fault(allocation, page, ON_HOST, writes, sim_now()));
}

/* The signal comes from the worker's own loops, never from inside the C library's allocator, so
 * the usual limits on a handler do not apply. */
static void on_segfault(int number, siginfo_t *info, void *context)
{
    (void)context;
    pthread_mutex_lock(&fault_lock);
    struct allocation *allocation = allocation_find(info->si_addr, 1);
    if (allocation && allocation->kind == MEMORY_MANAGED)
        serve_cpu_fault(allocation,
                        (size_t)((char *)info->si_addr - allocation->address) / page_bytes());
    else
        sigaction(number, &earlier_action, NULL);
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

static cudaError_t find_target(const void *address, size_t bytes, int device,
                               struct allocation **allocation)
{
    *allocation = allocation_find(address, bytes);
    if (!*allocation || (*allocation)->kind != MEMORY_MANAGED)
        return cudaErrorInvalidValue;
    if (!has_concurrent_access() || (device != cudaCpuDeviceId && device != current_device()))
        return cudaErrorInvalidDevice;
    return cudaSuccess;
}

static enum place place_of(int device)
{
    return device == cudaCpuDeviceId ? ON_HOST : ON_DEVICE;
}

static cudaError_t prefetch(const void *address, size_t bytes, int device, cudaStream_t stream)
{
    struct allocation *allocation = NULL;
    cudaError_t status = find_target(address, bytes, device, &allocation);
    if (status != cudaSuccess)
        return status;
    size_t offset = (size_t)((const char *)address - allocation->address);
    stream_push(stream, NULL,
                pages_move(allocation, offset, bytes, place_of(device), REASON_USER,
                           stream_next_start(stream)));
    return cudaSuccess;
}

/* Advice moves no page, and removes no mapping that the CPU has. */
static cudaError_t advise(const void *address, size_t bytes, enum cudaMemoryAdvise advice,
                          int device)
{
    struct allocation *allocation = NULL;
    cudaError_t status = find_target(address, bytes, device, &allocation);
    if (status != cudaSuccess)
        return status;
    if (bytes != allocation->bytes)
        violation("advice on a part of an allocation is not modelled");
    if (advice == cudaMemAdviseSetReadMostly)
        allocation->read_mostly = true;
    else if (advice == cudaMemAdviseSetPreferredLocation)
        allocation->preferred = place_of(device);
    else if (advice == cudaMemAdviseUnsetPreferredLocation)
        allocation->preferred = 0;
    else
        violation("advice %d is not modelled", (int)advice);
    return cudaSuccess;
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
