/* What the causes on a kernel's launch shape share. */
#ifndef UMPROF_DIAGNOSE_CAUSES_SHARED_SHAPE_H
#define UMPROF_DIAGNOSE_CAUSES_SHARED_SHAPE_H

#include "diagnose/causes/shared/limits.h"

/* A simple kernel needs blocks of this size for memory to be its limit, and not their start. */
#define ENOUGH_THREADS 160.0
#define FOR_DEPENDENT_ROUNDS                                                         \
    "A total or a running sum cannot be split so: get it from cub::DeviceReduce or " \
    "cub::DeviceScan."
/* Follows advice on a launch that no sweep has checked. */
#define KEEP_THE_WORK                                                                         \
    " The kernel must still do the same work: adapt each index, bound and shared array that " \
    "assumes the old launch."

/* False if the kernel is too short, or a unit is already at its limit. A library's short kernels
 * are a matter of launching. */
bool shape_matters(const struct kernel_facts *kernel);
/* Whether the SMs are busy enough with the warps that they have. */
bool hides_latency(const struct kernel_facts *kernel);
/* Whether its registers keep blocks that are waiting off the SMs. */
bool is_short_of_registers(const struct kernel_facts *kernel);
/* Whether the blocks end as fast as the GPU can start new ones. This needs no counters. */
bool waits_for_blocks(const struct kernel_facts *kernel);
/* A share of a launch's time, as one of the time between its start and its end. */
double without_floor(const struct kernel_facts *kernel, double share);
/* The same for the time in which the average SM has work. */
double active_share(const struct kernel_facts *kernel);
/* The share of the SMs' time that the grid could fill if all of its blocks took as long. */
double even_fill(const struct kernel_facts *kernel);
/* Whether each thread seems to follow a chain of pointers, while no unit is near its peak. */
bool follows_pointers(const struct kernel_facts *kernel);
void add_shape_figures(const struct subject *on, struct finding *found);

#endif
