#include "model/activity_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FIRST_CAPACITY 64

/* The integers of the identity lie together, from `process` to `point_id`. */
#define INTEGERS_AT offsetof(struct activity, process)
#define INTEGERS_SIZE (offsetof(struct activity, array) - INTEGERS_AT)

static uint64_t hash_of(const struct activity *a)
{
    uint64_t hash = hash_word(0, a->kind | a->direction << 8 | a->memory << 12 | a->reason << 16 |
                                     a->phase << 24);
    hash = hash_bytes(hash, (const char *)a + INTEGERS_AT, INTEGERS_SIZE);
    return hash_text(hash, a->name);
}

static bool same_identity(const struct activity *a, const struct activity *b)
{
    return a->kind == b->kind && a->direction == b->direction && a->memory == b->memory &&
           a->reason == b->reason && a->phase == b->phase &&
           memcmp((const char *)a + INTEGERS_AT, (const char *)b + INTEGERS_AT, INTEGERS_SIZE) ==
               0 &&
           text_equal(a->name, b->name) && text_equal(a->error, b->error) &&
           text_equal(a->array, b->array);
}

static bool make_room(struct activity_set *set)
{
    if (set->count < set->capacity)
        return true;
    size_t capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
    struct activity *items = realloc(set->items, capacity * sizeof *items);
    if (!items)
        return false;
    set->items = items;
    set->capacity = capacity;
    return true;
}

static bool copy_text(const char **copy, const char *text)
{
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

static void free_texts(const struct activity *item)
{
    free((char *)item->name);
    free((char *)item->error);
    free((char *)item->array);
}

int64_t activity_set_find(struct activity_set *set, const struct activity *what)
{
    uint64_t hash = hash_of(what);
    FOR_CANDIDATES (number, &set->index, hash)
        if (same_identity(&set->items[number], what))
            return number;
    if (!make_room(set))
        return -1;

    struct activity *item = &set->items[set->count];
    *item = activity_blank(what->kind);
    item->direction = what->direction;
    item->memory = what->memory;
    item->reason = what->reason;
    item->phase = what->phase;
    memcpy((char *)item + INTEGERS_AT, (const char *)what + INTEGERS_AT, INTEGERS_SIZE);
    if (!copy_text(&item->name, what->name) || !copy_text(&item->error, what->error) ||
        !copy_text(&item->array, what->array) || !index_add(&set->index, hash, set->count)) {
        free_texts(item);
        return -1;
    }
    return (int64_t)set->count++;
}

void activity_set_free(struct activity_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free_texts(&set->items[i]);
    free(set->items);
    index_free(&set->index);
    *set = (struct activity_set){0};
}
