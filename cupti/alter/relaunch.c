#include "cupti/alter/relaunch.h"

#include <stdio.h>

#include "base/system.h"
#include "cupti/alter/managed.h"
#include "cupti/alter/timer.h"

static bool fail(struct reply *reply, enum reply_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

static bool fail(struct reply *reply, enum reply_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reply->reason, sizeof reply->reason, format, arguments);
    va_end(arguments);
    reply->kind = kind;
    return false;
}

static bool survives(struct reply *reply, CUresult result)
{
    return result == CUDA_SUCCESS || fail(reply, REPLY_BROKEN, "%s", error_name(result));
}

static CUresult finish_work(const struct relaunch *relaunch)
{
    return CALL(cuStreamSynchronize, relaunch->snapshot.stream);
}

/* Moves the managed areas, or only those that the launch has to fetch. Unlike faults, prefetches do
 * not make the driver suspect thrashing. */
static CUresult move_managed(const struct relaunch *relaunch, CUdevice to, bool all)
{
    CUresult result = CUDA_SUCCESS;
    bool moved = false;
    FOR_EACH (area, relaunch->snapshot.areas) {
        if (relaunch->can_prefetch && area->region.kind == REGION_MANAGED &&
            (all || area->starts_on_host) && result == CUDA_SUCCESS) {
            result = managed_prefetch(&area->region, to, relaunch->snapshot.stream);
            moved = true;
        }
    }
    return moved && result == CUDA_SUCCESS ? finish_work(relaunch) : result;
}

static bool no_room(const struct relaunch *relaunch, struct reply *reply)
{
    size_t available = 0, total = 0;
    CALL(cuMemGetInfo, &available, &total);
    return fail(reply, REPLY_REFUSED,
                "there is no room on the GPU to copy the program's %s and a result (%s is free). "
                "Run it with less data",
                format_bytes((int64_t)snapshot_bytes(&relaunch->snapshot)).text,
                format_bytes((int64_t)available).text);
}

static bool survey_managed(struct relaunch *relaunch, struct reply *reply)
{
    size_t bytes = 0, available = 0, total = 0, saved = snapshot_bytes(&relaunch->snapshot);
    uint64_t kernel = launch_kernel(relaunch->launch);
    FOR_EACH (area, relaunch->snapshot.areas) {
        area->starts_on_host = managed_is_faulted(&area->region, area->is_argument, kernel, 0);
        bytes += area->region.kind == REGION_MANAGED ? area->region.bytes : 0;
    }
    if (!bytes)
        return true;
    if (UMPROF_NO_MANAGED)
        return fail(reply, REPLY_REFUSED,
                    "the program uses managed memory, and this umprof was built without it");
    CALL(cuMemGetInfo, &available, &total);
    if (available < saved || !managed_fits(bytes, available - saved))
        return fail(reply, REPLY_REFUSED,
                    "the program's %s of managed memory and its copy are over umprof's limit for "
                    "managed memory. Run it with less data",
                    format_bytes((int64_t)bytes).text);
    relaunch->can_prefetch = managed_can_prefetch(relaunch->device);
    return true;
}

static int64_t attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value;
    return CALL_OK(cuFuncGetAttribute, &value, attribute, function) ? value : UNKNOWN;
}

static bool check_launch(struct relaunch *relaunch, struct reply *reply)
{
    const struct launch *launch = relaunch->launch;
    if (launch->cooperative)
        return fail(reply, REPLY_REFUSED,
                    "it is a cooperative launch: its blocks wait for each other, so another grid "
                    "could hang");
    if (launch->clustered)
        return fail(reply, REPLY_REFUSED,
                    "it is launched in clusters, whose blocks depend on each other");
    CUfunction function = launch_function(launch);
    if (!function || !CALL_OK(cuCtxGetDevice, &relaunch->device))
        return fail(reply, REPLY_REFUSED, "the driver does not describe the kernel");
    CUresult earlier = DRIVER(cuCtxSynchronize)();
    if (earlier != CUDA_SUCCESS)
        return fail(reply, REPLY_REFUSED, "the program's earlier GPU work failed with %s",
                    error_name(earlier));
    reply->device = relaunch->device;
    reply->max_threads = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    reply->max_dynamic_shared =
        attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    const char *obstacle =
        reach_find(launch, function, relaunch->device, &relaunch->snapshot.areas);
    return !obstacle || fail(reply, REPLY_REFUSED, "%s", obstacle);
}

static bool save(struct relaunch *relaunch, struct reply *reply)
{
    struct snapshot *snapshot = &relaunch->snapshot;
    if (!check_launch(relaunch, reply) || !survey_managed(relaunch, reply))
        return false;
    FOR_EACH (area, snapshot->areas)
        reply->argument_bytes += area->is_argument ? (int64_t)area->region.bytes : 0;
    CUresult result = CALL(cuStreamCreate, &snapshot->stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS)
        result = move_managed(relaunch, relaunch->device, true);
    if (result == CUDA_SUCCESS)
        result = snapshot_take(snapshot);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return no_room(relaunch, reply);
    if (result != CUDA_SUCCESS)
        return fail(reply, REPLY_REFUSED, "copying the program's memory failed with %s",
                    error_name(result));
    relaunch->saved = true;
    relaunch->timing = timer_start();
    return relaunch->timing || fail(reply, REPLY_REFUSED, "CUPTI does not record kernels here");
}

static bool run_trial(struct relaunch *relaunch, const struct order *order, uint32_t trial,
                      struct reply *reply)
{
    const struct launch *launch = relaunch->launch;
    const struct shape *shape = &order->shape;
    if ((trial && !survives(reply, snapshot_restore_own(&relaunch->snapshot))) ||
        !survives(reply, move_managed(relaunch, CU_DEVICE_CPU, false)))
        return false;
    int64_t start_ns = realtime_ns();
    if (order->prefetch && !survives(reply, move_managed(relaunch, relaunch->device, false)))
        return false;
    reply->prefetch_ns[trial] = order->prefetch ? realtime_ns() - start_ns : 0;

    CUresult result =
        CALL(cuLaunchKernel, launch->function, shape->grid[AXIS_X], shape->grid[AXIS_Y],
             shape->grid[AXIS_Z], shape->block[AXIS_X], shape->block[AXIS_Y], shape->block[AXIS_Z],
             shape->dynamic_shared, relaunch->snapshot.stream, launch->arguments, launch->extra);
    if (result != CUDA_SUCCESS && trial == 0 && finish_work(relaunch) == CUDA_SUCCESS)
        return fail(reply, REPLY_REFUSED, "the driver does not accept this launch (%s)",
                    error_name(result));
    return survives(reply, result);
}

static bool compare(struct relaunch *relaunch, const struct order *order, bool everything,
                    struct reply *reply)
{
    return survives(reply, move_managed(relaunch, relaunch->device, true)) &&
           survives(reply, snapshot_compare(&relaunch->snapshot, order, everything, reply)) &&
           (!relaunch->snapshot.damaged ||
            fail(reply, REPLY_BROKEN, "it wrote outside the program's memory"));
}

static bool measure(struct relaunch *relaunch, const struct order *order, struct reply *reply)
{
    struct snapshot *snapshot = &relaunch->snapshot;
    for (uint32_t trial = 0; trial < order->trials; trial++)
        if (!run_trial(relaunch, order, trial, reply))
            return false;
    if (!survives(reply, finish_work(relaunch)))
        return false;
    bool timed = timer_take(reply->kernel_ns, order->trials);

    bool first = order->keep && order->result == KEPT_OWN;
    if (!compare(relaunch, order, first, reply))
        return false;
    CUresult kept = order->keep ? snapshot_keep(snapshot, order->result) : CUDA_SUCCESS;
    if (!survives(reply, snapshot_restore(snapshot)))
        return false;
    FOR_EACH (area, snapshot->areas)
        reply->managed |=
            area->region.kind == REGION_MANAGED && (area->is_argument || area->starts_on_host);
    reply->can_prefetch = relaunch->can_prefetch;
    if (kept == CUDA_ERROR_OUT_OF_MEMORY)
        return no_room(relaunch, reply);
    return survives(reply, kept) &&
           (timed || fail(reply, REPLY_REFUSED, "CUPTI did not record its time"));
}

static bool resume(struct relaunch *relaunch, struct reply *reply)
{
    struct snapshot *snapshot = &relaunch->snapshot;
    if (relaunch->saved) {
        if (!compare(relaunch, &(struct order){.keep = true}, true, reply) ||
            !survives(reply, move_managed(relaunch, CU_DEVICE_CPU, false)))
            return false;
        if (reply->changed_bytes)
            return fail(reply, REPLY_BROKEN, "%s of its memory changed during the sweep",
                        format_bytes(reply->changed_bytes).text);
    }
    if (relaunch->timing)
        timer_stop();
    snapshot_free(snapshot);
    if (snapshot->stream)
        CALL(cuStreamDestroy, snapshot->stream);
    return true;
}

struct reply relaunch_obey(struct relaunch *relaunch, const struct order *order)
{
    struct reply reply = {.kind = REPLY_DONE};
    if (order->kind == ORDER_SAVE)
        save(relaunch, &reply);
    else if (order->kind == ORDER_LAUNCH)
        measure(relaunch, order, &reply);
    else
        resume(relaunch, &reply);
    return reply;
}
