/* A program that takes its seed from the clock or from std::random_device gets other data in each
 * run, so that its results could not be compared. Such a seed follows from the start of the
 * experiment instead. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <time.h>

#include "base/random.h"
#include "model/alteration.h"

/* Programs add a rank or the like to the time. */
#define LARGEST_OFFSET 1024

/* All move by the same amount, as a program may use a seed twice to get the same numbers. */
static long steady(long seed)
{
    static _Atomic long first_time;
    const char *start = getenv(SEED_TIME_VARIABLE);
    long now = time(NULL), from = first_time ? first_time : now;
    if (!start || seed < from || seed - now >= LARGEST_OFFSET)
        return seed;
    first_time = from;
    return strtol(start, NULL, 10) + (seed - from);
}

#define NEXT(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

void srand(unsigned seed)
{
    NEXT(srand)((unsigned)steady(seed));
}

void srandom(unsigned seed)
{
    NEXT(srandom)((unsigned)steady(seed));
}

void srand48(long seedval)
{
    NEXT(srand48)(steady(seedval));
}

static const void *module_of(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) ? info.dli_fbase : NULL;
}

unsigned random_device_value(void *device) __asm__("_ZNSt13random_device9_M_getvalEv");

/* Libraries keep their entropy, as they make names and keys from it. */
unsigned random_device_value(void *device)
{
    static _Atomic uint64_t calls;
    const char *start = getenv(SEED_TIME_VARIABLE);
    const void *program = (const void *)getauxval(AT_ENTRY); /* NOLINT(*-int-to-ptr) */
    unsigned value = 0;
    (void)device;
    if (start && module_of(__builtin_return_address(0)) == module_of(program))
        return (unsigned)random_at(strtoull(start, NULL, 10), calls++);
    return getrandom(&value, sizeof value, 0) == sizeof value ? value : (unsigned)clock();
}
