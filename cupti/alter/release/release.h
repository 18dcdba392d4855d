/* A preloaded library that says when the program is about to give memory back. */
#ifndef UMPROF_CUPTI_ALTER_RELEASE_RELEASE_H
#define UMPROF_CUPTI_ALTER_RELEASE_RELEASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `whole_block` is set for a block of malloc's, and not for pages. */
typedef void release_listener(uintptr_t start, size_t bytes, bool whole_block);

/* The name of its one variable, a `release_listener *_Atomic`. */
#define RELEASE_LISTENER "umprof_release_listener"

#endif
