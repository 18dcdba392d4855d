/* What the causes on Unified Memory share. */
#ifndef UMPROF_DIAGNOSE_CAUSES_SHARED_PAGING_H
#define UMPROF_DIAGNOSE_CAUSES_SHARED_PAGING_H

#include "diagnose/cause.h"

/* CUDA 13 takes a location and flags where CUDA 12 takes a device and a stream, so with these
 * declarations one call, ending in 0, is right for both. */
#define GPU_LOCATION                                          \
    "#if CUDART_VERSION >= 13000\n"                           \
    "cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};\n" \
    "#else\n"                                                 \
    "int gpu = 0;\n"                                          \
    "#endif\n"
#define CPU_LOCATION                                        \
    "#if CUDART_VERSION >= 13000\n"                         \
    "cudaMemLocation cpu = {cudaMemLocationTypeHost, 0};\n" \
    "#else\n"                                               \
    "int cpu = cudaCpuDeviceId;\n"                          \
    "#endif\n"

/* The kernel that waited longest for pages, or NULL. */
const struct kernel_facts *most_paged_kernel(const struct run_facts *run);
/* Whether nearly all of the waiting was this kernel's. */
bool waited_alone(const struct run_facts *run, const struct kernel_facts *kernel);
/* The time of the kernels that a finding on paging speaks of. */
double waiting_kernel_ns(const struct run_facts *run);
bool paging_matters(const struct run_facts *run);
/* Sets the finding's kernel, stake, evidence and figures. */
void describe_paging(const struct subject *on, struct finding *found);
/* The least that the waiting kernels can take once their data is resident, or NAN. */
double resident_ns(const struct run_facts *run, const char **basis);
/* Sets both gains, for kernels that go from `now_ns` to `best_ns` while the data takes `link_ns`
 * to arrive before them. Those two may be NAN. */
void set_paging_gain(const struct subject *on, struct finding *found, double now_ns, double best_ns,
                     double link_ns);

/* For PAGING_NEW_ARRAYS. */
extern const struct fix fix_allocate_once;

#endif
