/* A way to weigh instructions. Both add to the tally, under the lock of lines.c. */
#ifndef UMPROF_CUPTI_LINES_METHOD_H
#define UMPROF_CUPTI_LINES_METHOD_H

#include <cupti.h>

struct method {
    const char *needed_function; /* of CUPTI's; older versions lack it */
    /* Starts measuring in a new context. On success, *state is for the other two. */
    CUptiResult (*start)(CUcontext context, void **state);
    /* Takes what is ready, without waiting for the GPU. May be NULL. */
    void (*collect)(void *state);
    /* Takes the rest, and frees the state. */
    void (*stop)(void *state);
};

/* Samples the program counters of warps, with the reason that each is stalled. */
extern const struct method sampling_method;
/* Has CUPTI instrument the kernels, to count the sectors that each access touches and needs. */
extern const struct method traffic_method;

#endif
