#include "cupti/table.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

void *table_find(const struct table *table, uint64_t key)
{
    FOR_CANDIDATES (i, &table->index, key)
        if (table->keys[i] == key)
            return (char *)table->items + (size_t)i * table->item_size;
    return NULL;
}

static bool make_room(struct table *table)
{
    if (table->count < table->capacity)
        return true;
    size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    void *items = realloc(table->items, capacity * table->item_size);
    if (!items)
        return false;
    table->items = items;
    uint64_t *keys = realloc(table->keys, capacity * sizeof *keys);
    if (!keys)
        return false;
    table->keys = keys;
    table->capacity = capacity;
    return true;
}

void *table_add(struct table *table, uint64_t key)
{
    void *item = table_find(table, key);
    if (item || !make_room(table) || !index_add(&table->index, key, table->count))
        return item;
    table->keys[table->count] = key;
    return memset((char *)table->items + table->count++ * table->item_size, 0, table->item_size);
}

void table_free(struct table *table)
{
    free(table->items);
    free(table->keys);
    index_free(&table->index);
    *table = (struct table){.item_size = table->item_size};
}
