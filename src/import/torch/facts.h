/* What a trace of PyTorch's profiler says about its run as a whole. */
#ifndef UMPROF_IMPORT_TORCH_FACTS_H
#define UMPROF_IMPORT_TORCH_FACTS_H

#include "import/limits.h"
#include "import/sink.h"

struct torch_facts {
    struct sink *sink;
    struct device devices[MAX_DEVICES];
    int64_t world_size;
    /* From the events: */
    int64_t untimed_events, untimed_calls, first_step;
    bool has_functions, is_rocm;
};

void torch_facts_begin(struct torch_facts *facts, struct sink *sink);
/* Takes a value in a member of the file. `item` counts that member's objects from 0. */
void torch_facts_add(struct torch_facts *facts, const char *member, int64_t item, const char *key,
                     const char *value);
/* Gives them to the sink's run. `path` is the trace's. */
void torch_facts_store(struct torch_facts *facts, const char *path);

#endif
