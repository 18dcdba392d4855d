/* The part of the time that an activity belongs to. */
#ifndef UMPROF_DIAGNOSE_TIME_PARTS_H
#define UMPROF_DIAGNOSE_TIME_PARTS_H

#include "diagnose/time/account.h"

/* For what takes no part, such as a call that only asks for a value. */
#define NO_PART PART_COUNT

#define GPU_WORK_KINDS                                                                            \
    (KIND(ACTIVITY_KERNEL) | KIND(ACTIVITY_GRAPH) | KIND(ACTIVITY_COPY) | KIND(ACTIVITY_MEMSET) | \
     KIND(ACTIVITY_MIGRATION))

/* A busy part for GPU work, and an idle part for API calls and overheads. All copy calls are
 * PART_COPYING. */
enum time_part part_of(const struct activity *row);

/* Whether the API call starts a kernel. */
bool is_launch_call(const char *name);
/* Whether it returns at once, unless its memory is pageable. */
bool is_async_call(const char *name);
/* Whether it asks if work is done. A loop of these is one wait. */
bool is_polling_call(const char *name);
bool is_free_call(const char *name);
/* Whether it is quick by nature, unless it is the first call to need the context. */
bool may_create_context(const char *name);
/* What an overhead is in words, or NULL if it is not set-up. */
const char *setup_name(const char *overhead);
extern const char jit_compilation[];

/* Whether the run is of a Python program: by its property, its command or its kernels. */
bool is_python_run(const struct profile *profile);

#endif
