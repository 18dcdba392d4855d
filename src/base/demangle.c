#include "base/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);

static demangler *function;

/* libstdc++ is loaded on first use, so that commands that demangle nothing start without it. */
static void find_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "__cxa_demangle") : NULL;
    memcpy(&function, &symbol, sizeof function);
}

char *demangled(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!name || !text_starts(name, "_Z"))
        return NULL;
    pthread_once(&once, find_demangler);
    int status;
    return function ? function(name, NULL, NULL, &status) : NULL;
}

const char *demangle(struct arena *arena, const char *name)
{
    char *plain = demangled(name);
    if (!plain)
        return name;
    name = arena_strdup(arena, plain);
    free(plain);
    return name;
}
