#ifndef UMPROF_BASE_DEMANGLE_H
#define UMPROF_BASE_DEMANGLE_H

#include "base/memory.h"

/* A C++ symbol as its source spells it, in the arena. Any other name, NULL too, comes back as it
 * is, as does every name on a machine without libstdc++. */
const char *demangle(struct arena *arena, const char *name);
/* The same for the injected libraries: the caller frees it, and any other name gives NULL. */
char *demangled(const char *name);

#endif
