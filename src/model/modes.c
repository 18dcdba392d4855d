#include "model/modes.h"

#include <stddef.h>
#include <string.h>

#define ROW(identifier, name, flags, description) {name, flags, description},

const struct mode modes[] = {MANAGED_MODES(ROW) UNMANAGED_MODES(ROW){NULL}};

const struct mode *mode_find(const char *name)
{
    for (const struct mode *mode = modes; name && mode->name; mode++)
        if (strcmp(mode->name, name) == 0)
            return mode;
    return NULL;
}

bool mode_has(const char *name, unsigned flags)
{
    const struct mode *mode = mode_find(name);
    return mode && (mode->flags & flags);
}
