/* A growing array whose items are found by a 64-bit hash of what identifies them. Running out of
 * memory is an ordinary failure. It has no lock. */
#ifndef UMPROF_CUPTI_TABLE_H
#define UMPROF_CUPTI_TABLE_H

#include "base/index.h"

struct table {
    size_t item_size, count, capacity;
    void *items; /* in the order added; adding may move them */
    uint64_t *keys;
    struct index index;
};

#define TABLE_OF(type)            \
    {                             \
        .item_size = sizeof(type) \
    }

/* NULL if there is none. */
void *table_find(const struct table *table, uint64_t key);
/* The same, but adds a zeroed item if there is none. NULL if memory ran out. */
void *table_add(struct table *table, uint64_t key);
/* Leaves it empty. */
void table_free(struct table *table);

#endif
