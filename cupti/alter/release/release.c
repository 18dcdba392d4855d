#include "cupti/alter/release/release.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

release_listener *_Atomic umprof_release_listener;

static void (*next_free)(void *);
static void *(*next_realloc)(void *, size_t);
static void *(*next_mremap)(void *, size_t, size_t, int, ...);

static void find_next(const char *name, void *function)
{
    void *address = dlsym(RTLD_NEXT, name);
    memcpy(function, &address, sizeof address);
}

static void announce(const void *start, size_t bytes, bool whole_block)
{
    release_listener *listener = umprof_release_listener;
    int program_errno = errno;
    if (listener && start)
        listener((uintptr_t)start, whole_block ? malloc_usable_size((void *)start) : bytes,
                 whole_block);
    errno = program_errno;
}

__attribute__((constructor)) static void find_free(void)
{
    find_next("free", &next_free);
}

/* dlsym calls free, so the few blocks that are freed before the constructor has run are kept. */
void free(void *ptr)
{
    announce(ptr, 0, true);
    if (next_free)
        next_free(ptr);
}

void *realloc(void *ptr, size_t size)
{
    if (!next_realloc)
        find_next("realloc", &next_realloc);
    announce(ptr, 0, true);
    return next_realloc(ptr, size);
}

int munmap(void *addr, size_t len)
{
    announce(addr, len, false);
    return (int)syscall(SYS_munmap, addr, len);
}

int madvise(void *addr, size_t len, int advice)
{
    if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE)
        announce(addr, len, false);
    return (int)syscall(SYS_madvise, addr, len, advice);
}

void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *destination = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!next_mremap)
        find_next("mremap", &next_mremap);
    announce(addr, old_len, false);
    return next_mremap(addr, old_len, new_len, flags, destination);
}
