/* The fixes that umprof can apply to a program from outside: what the command, the injected library
 * and the diagnosis all know of them. A set of fixes is a sum of FIX_BITs. */
#ifndef UMPROF_MODEL_FIXES_H
#define UMPROF_MODEL_FIXES_H

#include "base/memory.h"

enum fix_trait {
    FIX_CHANGES_KERNELS = 1 << 0,  /* it is for the kernels that it names, and makes them faster */
    FIX_CHANGES_ROUNDING = 1 << 1, /* on purpose, so whether to use it is the user's choice */
    FIX_READS_LAUNCHES = 1 << 2,   /* its hooks have on_launch */
    FIX_SHARES_WORK = 1 << 3,      /* among other threads, so no advice for the old ones holds */
};

enum fix_id {
#define FIX(id, ...) FIX_##id,
#include "model/fixes.def"
#undef FIX
    FIX_COUNT
};

#define FIX_BIT(id) (1U << (id))
/* Declares `id`, each member of the set in turn. */
#define FOR_FIXES(id, fixes)                           \
    for (enum fix_id id = 0; (id) < FIX_COUNT; (id)++) \
        if ((fixes)&FIX_BIT(id))

/* A tried fix lists no more of its lines. */
#define MOST_FIX_LINES 5

/* In the code of the fixes that share a loop's rounds, for a loop of any form. */
#define LOOP_FOR_GRID                                                    \
    "for (long k = blockIdx.x * blockDim.x + threadIdx.x; k < rounds;\n" \
    "     k += blockDim.x * gridDim.x) { i = start + k * step; ... }"
#define LOOP_FOR_WARP \
    "for (int k = lane; k < rounds; k += 32) { i = start + k * step; ... }  // k as wide as i"

extern const char *const fix_names[FIX_COUNT];

/* The fixes in a list of names with commas between, which may be NULL. Other names are left out. */
unsigned fixes_named(const char *list);
/* The names of a set, with `separator` between. */
const char *fixes_text(unsigned fixes, const char *separator, struct arena *arena);
/* Whether the set is no combination. */
bool fixes_are_one(unsigned fixes);
/* Whether any of the set has the trait. */
bool fixes_have(unsigned fixes, enum fix_trait trait);

/* A smaller buffer is copied as fast without pinning. */
#define SMALLEST_PIN_BYTES 16384

#endif
