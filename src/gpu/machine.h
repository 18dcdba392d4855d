/* What Linux knows of a GPU and of the process that uses it. Nothing here ends the process or
 * prints, so the injection library may use it. */
#ifndef UMPROF_GPU_MACHINE_H
#define UMPROF_GPU_MACHINE_H

#include "model/model.h"

/* Holds the strings that machine_describe puts in a device row. */
struct machine_texts {
    char host[256], job[128], driver[80], cpus[1024], cpu_numa_nodes[256];
};

/* Fills in host, job, driver, the PCIe link, the NUMA placement and both bandwidths, as far as they
 * can be found from the fields that CUDA gives. What the row already has is kept. */
void machine_describe(struct device *device, struct machine_texts *texts);

/* The peak of a PCIe link in one direction, in bytes a second, or NAN. */
double pcie_bandwidth(int64_t generation, int64_t width);
/* How many CPUs this process may run on; 1 at least. */
int machine_cpu_count(void);
/* The scheduler's name for this job, or for its whole array. NULL outside a job. */
const char *machine_job(void);

/* The bytes that this process can still take without swapping or passing the limit of its control
 * group, as a batch job's is set. UNKNOWN if Linux does not say. */
int64_t machine_available_bytes(void);

#endif
