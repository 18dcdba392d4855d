/* Some toolkits lack nvml.h, so the few calls in use are declared here. Each returns 0 for success.
 */
#include "worker/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "base/memory.h"

#define MOST_PROCESSES 64

/* The reasons for low clocks that come from power or heat, and not from idling or a setting. */
enum {
    SLOWED_BY_POWER_CAP = 0x04,
    SLOWED_BY_HARDWARE = 0x08,
    SLOWED_BY_DRIVER_FOR_HEAT = 0x20,
    SLOWED_BY_HARDWARE_FOR_HEAT = 0x40,
    SLOWED_BY_POWER_BRAKE = 0x80,
    SLOWED = SLOWED_BY_POWER_CAP | SLOWED_BY_HARDWARE | SLOWED_BY_DRIVER_FOR_HEAT |
             SLOWED_BY_HARDWARE_FOR_HEAT | SLOWED_BY_POWER_BRAKE,
};

struct process_info {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

static struct {
    int (*init)(void);
    int (*driver_version)(char *text, unsigned size);
    int (*find)(const char *uuid, void **gpu);
    int (*link_generation)(void *gpu, unsigned *generation);
    int (*link_width)(void *gpu, unsigned *width);
    int (*processes)(void *gpu, unsigned *count, struct process_info *infos);
    int (*clock_reasons)(void *gpu, unsigned long long *reasons);
} nvml;

static const struct {
    void *function;
    const char *name, *older_name;
} symbols[] = {
    {&nvml.init, "nvmlInit_v2"},
    {&nvml.driver_version, "nvmlSystemGetDriverVersion"},
    {&nvml.find, "nvmlDeviceGetHandleByUUID"},
    {&nvml.link_generation, "nvmlDeviceGetMaxPcieLinkGeneration"},
    {&nvml.link_width, "nvmlDeviceGetCurrPcieLinkWidth"},
    {&nvml.processes, "nvmlDeviceGetComputeRunningProcesses_v3"},
    {&nvml.clock_reasons, "nvmlDeviceGetCurrentClocksEventReasons",
     "nvmlDeviceGetCurrentClocksThrottleReasons"},
};

static bool load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    for (size_t i = 0; library && i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && symbols[i].older_name)
            address = dlsym(library, symbols[i].older_name);
        memcpy(symbols[i].function, &address, sizeof address);
    }
    return nvml.init && nvml.find && nvml.init() == 0;
}

/* NULL if NVML cannot be used or does not know the GPU. */
static void *find_gpu(const struct device *device)
{
    static bool tried, usable;
    if (!tried)
        usable = load();
    tried = true;
    void *gpu = NULL;
    return usable && device->uuid && nvml.find(device->uuid, &gpu) == 0 ? gpu : NULL;
}

void nvml_describe(struct device *device)
{
    static char driver[80];
    void *gpu = find_gpu(device);
    unsigned value = 0;
    if (!gpu)
        return;
    if (nvml.driver_version && nvml.driver_version(driver, sizeof driver) == 0)
        device->driver = driver;
    if (nvml.link_generation && nvml.link_generation(gpu, &value) == 0 && value > 0)
        device->pcie_generation = value;
    if (nvml.link_width && nvml.link_width(gpu, &value) == 0 && value > 0)
        device->pcie_width = value;
}

void nvml_observe(const struct device *device, struct point *point)
{
    void *gpu = find_gpu(device);
    if (!gpu)
        return;
    /* In a container the list has other ids than ours, or is empty, which then tells nothing. */
    struct process_info infos[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (nvml.processes && nvml.processes(gpu, &count, infos) == 0 && count > 0)
        point->gpu_shared = count > 1;
    unsigned long long reasons = 0;
    if (nvml.clock_reasons && nvml.clock_reasons(gpu, &reasons) == 0)
        point->throttled = (reasons & SLOWED) != 0;
}
