/* The times of one run, read from its spools. Only one run of a series is stored whole. */
#ifndef UMPROF_EXPERIMENT_RUN_TIMES_H
#define UMPROF_EXPERIMENT_RUN_TIMES_H

#include "model/alteration.h"

struct run_times {
    bool whole; /* every process finished its recording, and there was GPU work */
    int64_t kernel_ns, copy_ns, span_ns;
    int64_t pinning_ns; /* of buffers that were used again */

    int64_t returned_bytes; /* by copies to the host */

    /* Signs that a fix took effect: */
    int64_t own_launches, better_launches; /* of the targets */
    int64_t pinned_bytes, prefetched_bytes;
};

/* kernel_ns is that of the kernels that `fix` names, or of all if it names none. */
struct run_times run_times_read(const char *folder, const struct alteration *fix);

#endif
