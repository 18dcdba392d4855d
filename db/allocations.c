#include "db/allocations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The smallest page. The driver reports the start of a page, where small allocations may not. */
#define PAGE_BYTES 4096
/* Each name makes activities of its own, so their number has a bound. */
#define MOST_NAMES 10000
#define OTHERS "managed (later ones)"

struct allocation {
    uint64_t begin, end;
    uint64_t reach; /* the highest end of this one and of all before it in the list */
    int64_t made_ns;
    struct managed_array array;
};

bool is_managed_allocation(const struct activity *what)
{
    return what->kind == ACTIVITY_ALLOCATE && what->memory == MEMORY_MANAGED;
}

void allocations_note(struct allocations *all, const struct event *event, const struct site *site)
{
    if (!known(event->address) || event->bytes <= 0)
        return;
    *LIST_PUSH(&all->arena, all->list) = (struct allocation){
        .begin = (uint64_t)event->address,
        .end = (uint64_t)event->address + (uint64_t)event->bytes,
        .made_ns = event->start_ns,
        .array.site = site,
    };
}

static int by_time(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;
    return (a->made_ns > b->made_ns) - (a->made_ns < b->made_ns);
}

static int by_address(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;
    return a->begin == b->begin ? by_time(a, b) : (a->begin > b->begin) - (a->begin < b->begin);
}

static const char *name_of(struct arena *arena, size_t number, const struct site *site)
{
    if (number > MOST_NAMES)
        return OTHERS;
    if (!site || !site->file || !known(site->line))
        return arena_printf(arena, "managed #%zu", number);
    const char *slash = strrchr(site->file, '/');
    return arena_printf(arena, "managed #%zu (%s:%" PRId64 ")", number,
                        slash ? slash + 1 : site->file, site->line);
}

size_t allocations_name(struct allocations *all, size_t earlier)
{
    if (!all->list.count)
        return 0;
    qsort(all->list.items, all->list.count, sizeof *all->list.items, by_time);
    size_t number = earlier;
    FOR_EACH (item, all->list)
        item->array.name = name_of(&all->arena, ++number, item->array.site);

    qsort(all->list.items, all->list.count, sizeof *all->list.items, by_address);
    uint64_t reach = 0;
    FOR_EACH (item, all->list)
        item->reach = reach = item->end > reach ? item->end : reach;
    return all->list.count;
}

/* How many come no later in the list than one made at that address and time would. */
static size_t count_up_to(const struct allocations *all, uint64_t address, int64_t time)
{
    struct allocation key = {.begin = address, .made_ns = time};
    size_t low = 0, high = all->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_address(&all->list.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Addresses are used again, so of those that overlap [begin, end) it is the latest made by then. */
static const struct allocation *overlapping(const struct allocations *all, uint64_t begin,
                                            uint64_t end, int64_t time)
{
    const struct allocation *items = all->list.items, *best = NULL;
    size_t count = count_up_to(all, end - 1, INT64_MAX);
    while (count && items[count - 1].reach > begin) {
        uint64_t address = items[count - 1].begin;
        size_t made = count_up_to(all, address, time);
        const struct allocation *item = made ? &items[made - 1] : NULL;
        if (item && item->begin == address && item->end > begin &&
            (!best || item->made_ns > best->made_ns))
            best = item;
        count = address ? count_up_to(all, address - 1, INT64_MAX) : 0;
    }
    return best;
}

static bool concerns_managed_memory(const struct activity *what)
{
    if (what->kind == ACTIVITY_ALLOCATE || what->kind == ACTIVITY_FREE)
        return what->memory == MEMORY_MANAGED;
    return what->kind >= ACTIVITY_MIGRATION && what->kind <= ACTIVITY_REMOTE_MAP;
}

const struct managed_array *allocations_find(const struct allocations *all,
                                             const struct activity *what, const struct event *event)
{
    if (!all->list.count || !concerns_managed_memory(what) || !known(event->address))
        return NULL;
    uint64_t address = (uint64_t)event->address;
    int64_t time = known(event->start_ns) ? event->start_ns : INT64_MAX;
    const struct allocation *found = overlapping(all, address, address + 1, time);
    if (!found)
        found = overlapping(all, address, address + PAGE_BYTES, time);
    return found ? &found->array : NULL;
}
