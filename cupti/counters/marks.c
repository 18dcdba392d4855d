#include "cupti/counters/marks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cupti/counters/counters.h"

struct id_set {
    uint32_t *ids; /* ascending */
    atomic_size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_set delayed, replayed;

/* Ids come nearly in order, so little is moved. */
static bool add(struct id_set *set, uint32_t id)
{
    pthread_mutex_lock(&lock);
    size_t at = set->count;
    uint32_t *grown = realloc(set->ids, (at + 1) * sizeof *grown);
    if (grown) {
        for (; at > 0 && grown[at - 1] > id; at--)
            grown[at] = grown[at - 1];
        grown[at] = id;
        set->ids = grown;
        set->count++;
    }
    pthread_mutex_unlock(&lock);
    return grown != NULL;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static bool holds(const struct id_set *set, uint32_t id)
{
    if (set->count == 0) /* a trace without counters asks about every record */
        return false;
    pthread_mutex_lock(&lock);
    bool found = bsearch(&id, set->ids, set->count, sizeof id, compare_ids) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

bool marks_add_delayed(uint32_t correlation)
{
    return add(&delayed, correlation);
}

bool marks_add_replayed(uint32_t correlation)
{
    return add(&replayed, correlation);
}

bool marks_any_replayed(void)
{
    return replayed.count > 0;
}

bool counters_delayed(uint32_t correlation)
{
    return holds(&delayed, correlation);
}

bool counters_replayed(uint32_t correlation)
{
    return holds(&replayed, correlation);
}
