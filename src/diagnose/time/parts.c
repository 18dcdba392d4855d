#include "diagnose/time/parts.h"

#include <string.h>

#include "base/text.h"
#include "gpu/kernel_family.h"
#include "gpu/metrics.h"

const char jit_compilation[] = "JIT compilation";

static const struct {
    const char *key, *title;
} parts[PART_COUNT] = {
    [PART_KERNELS] = {"kernels", "Kernels"},
    [PART_GRAPHS] = {"graphs", "Graphs (kernels not recorded)"},
    [PART_COMMUNICATION] = {"communication", "Communication between GPUs"},
    [PART_TRANSFERS] = {"transfers", "Transfers to and from the host"},
    [PART_DEVICE_COPIES] = {"device_copies", "Copies and memsets on the GPU"},
    [PART_STARTUP] = {"startup", "Idle: starting up"},
    [PART_PROFILER] = {"profiler", "Idle: the profiler's own work"},
    [PART_ALLOCATING] = {"allocating", "Idle: allocating or freeing"},
    [PART_COPYING] = {"copying", "Idle: in a blocking copy"},
    [PART_LAUNCHING] = {"launching", "Idle: launching"},
    [PART_WAITING] = {"waiting", "Idle: returning from a wait"},
    [PART_HOST_WORK] = {"host_work", "Idle: the host's own work"},
    [PART_QUEUED] = {"queued", "Idle: queued work is held up"},
    [PART_UNKNOWN] = {"unknown", "Idle: API calls not recorded"},
    [PART_OUTSIDE] = {"outside", "Outside the trace"},
};

const char *part_key(enum time_part part)
{
    return parts[part].key;
}

const char *part_title(enum time_part part)
{
    return parts[part].title;
}

/* The name without "cuda" or "cu", so that one word covers the runtime and the driver. */
static const char *stem_of(const char *name)
{
    if (!name)
        return "";
    return name + (text_starts(name, "cuda") ? 4 : text_starts(name, "cu") ? 2 : 0);
}

static bool stem_starts(const char *name, const char *const *words)
{
    const char *stem = stem_of(name);
    while (*words && !text_starts(stem, *words))
        words++;
    return *words != NULL;
}

#define STEM_STARTS(name, ...) stem_starts(name, (const char *const[]){__VA_ARGS__, NULL})

bool is_launch_call(const char *name)
{
    return STEM_STARTS(name, "Launch") && !strstr(name, "HostFunc");
}

bool is_async_call(const char *name)
{
    return strstr(stem_of(name), "Async") != NULL;
}

bool is_polling_call(const char *name)
{
    return STEM_STARTS(name, "StreamQuery", "EventQuery");
}

bool is_free_call(const char *name)
{
    return STEM_STARTS(name, "Free", "MemFree", "HostUnregister", "MemHostUnregister", "MemRelease",
                       "MemUnmap", "MemAddressFree", "ArrayDestroy", "MemPoolTrim",
                       "StreamDestroy");
}

bool may_create_context(const char *name)
{
    return STEM_STARTS(name, "Malloc", "SetDevice", "Free", "EventCreate", "StreamCreate",
                       "HostAlloc", "MemGetInfo", "CtxCreate", "DevicePrimaryCtxRetain",
                       "InitDevice");
}

static enum time_part part_of_call(const char *name)
{
    if (strstr(stem_of(name), "Synchronize") || is_polling_call(name))
        return PART_WAITING;
    if (STEM_STARTS(name, "Memcpy", "MemPrefetch"))
        return PART_COPYING;
    if (STEM_STARTS(name, "Launch", "Memset", "Graph", "EventRecord", "StreamWait",
                    "StreamAddCallback", "StreamBeginCapture", "StreamEndCapture", "ConfigureCall",
                    "SetupArgument") &&
        !STEM_STARTS(name, "Graphics"))
        return PART_LAUNCHING;
    if (is_free_call(name) ||
        STEM_STARTS(name, "Malloc", "MemAlloc", "HostAlloc", "MemHostAlloc", "HostRegister",
                    "MemHostRegister", "MemCreate", "MemMap", "MemSetAccess", "MemAddressReserve",
                    "ArrayCreate", "Array3DCreate", "StreamCreate"))
        return PART_ALLOCATING;
    if (STEM_STARTS(name, "Init", "CtxCreate", "CtxDestroy", "DevicePrimaryCtxRetain",
                    "DevicePrimaryCtxRelease", "DeviceReset", "ModuleLoad", "ModuleUnload",
                    "LibraryLoad", "LibraryUnload", "Link"))
        return PART_STARTUP;
    return STEM_STARTS(name, "Profiler") ? PART_PROFILER : NO_PART;
}

static bool is_profiler_overhead(const char *name)
{
    return text_equal(name, COUNTERS_OVERHEAD) || strcasestr(name, "CUPTI") ||
           strcasestr(name, "profil");
}

const char *setup_name(const char *overhead)
{
    if (!overhead || is_profiler_overhead(overhead))
        return NULL;
    if (strcasestr(overhead, "JIT") || strcasestr(overhead, "compil"))
        return jit_compilation;
    if (strcasestr(overhead, "lazy") || strcasestr(overhead, "module"))
        return "loading the kernel";
    return strcasestr(overhead, "context") ? "creating the CUDA context" : NULL;
}

static enum time_part part_of_transfer(const struct activity *row)
{
    bool within_gpu = row->kind == ACTIVITY_COPY;
    switch (row->direction) {
    case DIRECTION_PTOP:
        return PART_COMMUNICATION;
    case DIRECTION_DTOD:
        return within_gpu ? PART_DEVICE_COPIES : PART_COMMUNICATION;
    case DIRECTION_HTOH:
        return NO_PART;
    default:
        return PART_TRANSFERS;
    }
}

enum time_part part_of(const struct activity *row)
{
    switch (row->kind) {
    case ACTIVITY_KERNEL:
        return kernel_kind_of(row->name).family == FAMILY_COMMUNICATION ? PART_COMMUNICATION
                                                                        : PART_KERNELS;
    case ACTIVITY_GRAPH:
        return PART_GRAPHS;
    case ACTIVITY_COPY:
    case ACTIVITY_MIGRATION:
        return part_of_transfer(row);
    case ACTIVITY_MEMSET:
        return PART_DEVICE_COPIES;
    case ACTIVITY_API:
        return part_of_call(row->name);
    case ACTIVITY_OVERHEAD:
        if (row->name && is_profiler_overhead(row->name))
            return PART_PROFILER;
        return setup_name(row->name) ? PART_STARTUP : NO_PART;
    default:
        return NO_PART;
    }
}

bool is_python_run(const struct profile *profile)
{
    if (text_equal(profile_property(profile, PROPERTY_LANGUAGE), LANGUAGE_PYTHON))
        return true;
    const char *command = profile->run.origin == ORIGIN_IMPORT
                              ? profile->run.command
                              : profile_property(profile, "program");
    if (command && (strstr(command, ".py ") || text_ends(command, ".py")))
        return true;
    FOR_EACH (row, profile->activities) {
        if (row->kind == ACTIVITY_KERNEL && row->name &&
            (strstr(row->name, "at::native::") || text_starts(row->name, "cupy_") ||
             text_starts(row->name, "triton_") || text_starts(row->name, "cudapy::")))
            return true;
    }
    return false;
}
