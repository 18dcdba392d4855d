#include "cupti/trace/stack.h"

#include <unwind.h>

#include "base/units.h"

#define REMEMBERED_STACKS 64
/* Sparingly means this many times, and then once in so many calls. */
#define FREE_UNWINDS 1000
#define CALLS_PER_UNWIND 50

/* A stack is the same if it ends at the same address and holds the same return addresses. */
struct memory {
    const void *top; /* NULL if it cannot be recognised */
    struct stack stack;
    const uintptr_t *slots[MOST_FRAMES]; /* where each return address lies */
    int64_t number;
};

static _Thread_local struct memory memories[REMEMBERED_STACKS];
static _Thread_local size_t calls, unwinds;

/* Stops at the first difference, so it reads only frames that exist. */
__attribute__((no_sanitize("address"))) static bool still_holds(const struct memory *memory)
{
    for (size_t i = 0; i < memory->stack.count; i++)
        if (*memory->slots[i] != memory->stack.returns[i])
            return false;
    return true;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct memory *memory = context;
    uintptr_t address = _Unwind_GetIP(frame), bottom = _Unwind_GetCFA(frame);
    if (!address || memory->stack.count == MOST_FRAMES)
        return _URC_END_OF_STACK;
    if (bottom <= (uintptr_t)memory->top) /* this file's own frames */
        return _URC_NO_REASON;
    /* That is where x86-64 keeps it. On other processors still_holds fails, and each call unwinds.
     */
    memory->slots[memory->stack.count] = (const uintptr_t *)bottom - 1; /* NOLINT(*-int-to-ptr) */
    memory->stack.returns[memory->stack.count++] = address;
    return _URC_NO_REASON;
}

__attribute__((noinline)) int64_t stack_identify(stack_namer *name, bool sparingly)
{
    const void *top = __builtin_frame_address(0);
    calls++;
    for (const struct memory *memory = memories; memory < memories + REMEMBERED_STACKS; memory++)
        if (memory->top == top && still_holds(memory))
            return memory->number;

    if (sparingly && unwinds > FREE_UNWINDS + calls / CALLS_PER_UNWIND)
        return UNKNOWN;
    struct memory *memory = &memories[unwinds++ % REMEMBERED_STACKS];
    memory->top = top;
    memory->stack.count = 0;
    _Unwind_Backtrace(add_frame, memory);
    memory->number = name(&memory->stack);
    if (!still_holds(memory))
        memory->top = NULL;
    return memory->number;
}
