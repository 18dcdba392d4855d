/* The calling thread's native stack. */
#ifndef UMPROF_CUPTI_TRACE_STACK_H
#define UMPROF_CUPTI_TRACE_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Thrust without optimisation puts about 25 frames between CUDA and the user's call. */
#define MOST_FRAMES 56

struct stack {
    size_t count;
    uintptr_t returns[MOST_FRAMES]; /* return addresses, the innermost first */
};

/* Gives a stack a number, which is not negative, or UNKNOWN. */
typedef int64_t stack_namer(const struct stack *stack);

/* The number of the current stack. Unwinding costs as much as a launch, so a stack that this thread
 * had recently is recognised without it, and `name` is not called. With `sparingly`, it is
 * UNKNOWN where this thread has had to unwind too often. */
int64_t stack_identify(stack_namer *name, bool sparingly);

#endif
