/* The fixes that act on launches. */
#include "cupti/alter/fixes.h"

#include <stdatomic.h>

#include "base/system.h"
#include "cupti/alter/managed.h"
#include "cupti/sink.h"

void fix_record(const char *name, int64_t start_ns, int64_t end_ns, size_t bytes)
{
    struct activity what = activity_blank(ACTIVITY_OVERHEAD);
    what.name = name;
    what.process = sink_process();
    struct event event = event_blank();
    event.start_ns = start_ns;
    event.end_ns = end_ns;
    event.bytes = (int64_t)bytes;
    sink_event(&what, &event);
}

#define WRITE_SHAPE(to, shape)                                                           \
    ((to)->gridDimX = (shape)->grid[AXIS_X], (to)->gridDimY = (shape)->grid[AXIS_Y],     \
     (to)->gridDimZ = (shape)->grid[AXIS_Z], (to)->blockDimX = (shape)->block[AXIS_X],   \
     (to)->blockDimY = (shape)->block[AXIS_Y], (to)->blockDimZ = (shape)->block[AXIS_Z], \
     (to)->sharedMemBytes = (shape)->dynamic_shared)

void fix_launch(const struct launch *launch)
{
    /* The program may use its own configuration again, so a copy is changed. */
    static _Thread_local CUlaunchConfig config;
    for (uint32_t i = 0; i < alteration.target_count && !launch->cooperative; i++) {
        const struct shape *better = &alteration.targets[i].better;
        if (!launch_is_of(launch, &alteration.targets[i]))
            continue;
        if (launch->plain) {
            WRITE_SHAPE(launch->plain, better);
        } else {
            config = *launch->extended->config;
            WRITE_SHAPE(&config, better);
            launch->extended->config = &config;
        }
    }
}

/* The number of this launch among those of its kernel; negative if it faults on nothing. */
static int64_t count_launch(uint64_t kernel)
{
    static _Atomic int64_t launches[MOST_ARRAYS]; /* at the kernel's first entry */
    for (uint32_t i = 0; i < alteration.array_count; i++)
        if (alteration.arrays[i].kernel == kernel)
            return launches[i]++;
    return -1;
}

struct pointing {
    const struct region *region;
    bool found;
};

static void look_for_region(void *context, uint64_t word, bool whole)
{
    struct pointing *pointing = context;
    (void)whole;
    pointing->found |= word - pointing->region->address < pointing->region->bytes;
}

static bool is_faulted(const struct launch *launch, const struct region *region, int64_t number)
{
    uint64_t kernel = launch_kernel(launch);
    if (managed_is_faulted(region, false, kernel, number))
        return true;
    struct pointing pointing = {region, false};
    if (managed_is_faulted(region, true, kernel, number))
        launch_visit_arguments(launch, look_for_region, &pointing);
    return pointing.found;
}

void fix_prefetch(const struct launch *launch)
{
    int64_t number = count_launch(launch_kernel(launch));
    CUdevice device;
    size_t bytes = 0, total;
    if (number < 0 || !CALL_OK(cuCtxGetDevice, &device) || !managed_can_prefetch(device) ||
        stream_is_captured(launch->stream) || !CALL_OK(cuDeviceTotalMem, &total, device))
        return;
    struct regions regions = {0};
    regions_list(1U << REGION_MANAGED, &regions);
    int64_t start_ns = realtime_ns();
    FOR_EACH (region, regions)
        if (is_faulted(launch, region, number) && managed_fits(bytes + region->bytes, total) &&
            managed_prefetch(region, device, launch->stream) == CUDA_SUCCESS)
            bytes += region->bytes;
    if (bytes)
        fix_record(OVERHEAD_PREFETCH, start_ns, realtime_ns(), bytes);
    free(regions.items);
}
