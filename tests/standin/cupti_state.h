/* What the files of the stand-in CUPTI share. */
#ifndef UMPROF_TESTS_STANDIN_CUPTI_STATE_H
#define UMPROF_TESTS_STANDIN_CUPTI_STATE_H

#include <cupti.h>

#include "tests/standin/cupti_feed.h"

#define STANDIN_GPUS 16

/* The newest version of each record, as the real CUPTI of these headers delivers. */
union record {
    CUpti_Activity any;
#if CUPTI_API_VERSION >= 130000
    CUpti_ActivityKernel10 kernel;
#else
    CUpti_ActivityKernel9 kernel;
#endif
#if CUPTI_API_VERSION >= 26
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityUnifiedMemoryCounter3 unified;
#else
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityUnifiedMemoryCounter2 unified;
#endif
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityMemory3 memory;
    CUpti_ActivityOverhead overhead;
};

/* cupti_control.c */

/* The number in an environment variable, or `otherwise`. */
/* A time of realtime_ns() on CUPTI's clock. 0 stays 0. */
uint64_t control_time(uint64_t real);
long control_switch(const char *name, long otherwise);
/* Ends the process unless the rule holds. */
void control_require(bool holds, const char *rule);
/* Begins every CUPTI function. */
void control_enter(void);
void control_init_finished(void);
bool control_records(CUpti_ActivityKind kind);
bool control_counts(CUpti_ActivityUnifiedMemoryCounterKind kind);
/* Calls the subscriber, if it asked for this. */
void control_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
bool control_in_resource_callback(void);
/* 0 if there is no call of that name. */
CUpti_CallbackId control_call_id(CUpti_CallbackDomain domain, const char *name);
/* Each device has one context. */
CUcontext control_context(int device);

/* cupti_delivery.c */

/* Queues the record if its kind is enabled. `device` is -1 for the host's records. */
void delivery_add(const union record *record, int device, int64_t finished_ns);
void delivery_forget_device(int device);

/* cupti_sampling.c */

void sampling_use_module(const char *cubin, size_t size);
uint64_t sampling_module_crc(void);

/* cupti_driver.c */

void driver_set(const struct feed_driver *devices);
/* Sets the calling thread's device. */
void driver_use(int device);

#endif
