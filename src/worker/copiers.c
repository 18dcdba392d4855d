#include "worker/copiers.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define QUEUE_PIECES 1024
/* With fewer threads than this, the owner's copying is worth more than its quick answers. */
#define ENOUGH_THREADS 4

struct piece {
    char *to;
    const char *from;
    size_t bytes;
    atomic_int *pending;
    atomic_bool busy; /* from its queueing until it is done */
};

struct copiers {
    struct piece queue[QUEUE_PIECES]; /* a ring that only the owner adds to */
    atomic_size_t queued, taken, done;

    atomic_bool roused; /* changes under the lock, as does `ending` */
    bool ending;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t *threads;
    int thread_count;
};

static bool copy_one_piece(struct copiers *copiers)
{
    size_t next = atomic_load(&copiers->taken);
    do {
        if (next == atomic_load(&copiers->queued))
            return false;
    } while (!atomic_compare_exchange_weak(&copiers->taken, &next, next + 1));
    struct piece *piece = &copiers->queue[next % QUEUE_PIECES];
    /* Stores that bypass the cache are slower here, since the GPU can read from the cache. */
    memcpy(piece->to, piece->from, piece->bytes);
    atomic_fetch_sub(piece->pending, 1);
    atomic_store(&piece->busy, false);
    atomic_fetch_add(&copiers->done, 1);
    return true;
}

static void work_or_yield(struct copiers *copiers)
{
    if (!copy_one_piece(copiers))
        sched_yield();
}

static bool sleep_until_roused(struct copiers *copiers)
{
    pthread_mutex_lock(&copiers->lock);
    while (!atomic_load(&copiers->roused) && !copiers->ending)
        pthread_cond_wait(&copiers->wake, &copiers->lock);
    bool ending = copiers->ending;
    pthread_mutex_unlock(&copiers->lock);
    return !ending;
}

static void *serve(void *argument)
{
    struct copiers *copiers = argument;
    while (sleep_until_roused(copiers))
        while (atomic_load(&copiers->roused))
            work_or_yield(copiers);
    return NULL;
}

static void announce(struct copiers *copiers, bool roused, bool ending)
{
    pthread_mutex_lock(&copiers->lock);
    atomic_store(&copiers->roused, roused);
    copiers->ending = ending;
    pthread_mutex_unlock(&copiers->lock);
    pthread_cond_broadcast(&copiers->wake);
}

struct copiers *copiers_create(int threads)
{
    struct copiers *copiers = xcalloc(1, sizeof *copiers);
    pthread_mutex_init(&copiers->lock, NULL);
    pthread_cond_init(&copiers->wake, NULL);
    copiers->threads = xcalloc((size_t)threads + 1, sizeof *copiers->threads);
    while (copiers->thread_count < threads &&
           pthread_create(&copiers->threads[copiers->thread_count], NULL, serve, copiers) == 0)
        copiers->thread_count++;
    return copiers;
}

void copiers_destroy(struct copiers *copiers)
{
    if (!copiers)
        return;
    announce(copiers, false, true);
    for (int i = 0; i < copiers->thread_count; i++)
        pthread_join(copiers->threads[i], NULL);
    pthread_cond_destroy(&copiers->wake);
    pthread_mutex_destroy(&copiers->lock);
    free(copiers->threads);
    free(copiers);
}

void copiers_rouse(struct copiers *copiers)
{
    announce(copiers, true, false);
}

void copiers_rest(struct copiers *copiers)
{
    while (atomic_load(&copiers->done) != atomic_load(&copiers->queued))
        work_or_yield(copiers);
    announce(copiers, false, false);
}

void copiers_queue(struct copiers *copiers, char *to, const char *from, size_t bytes,
                   atomic_int *pending)
{
    for (size_t offset = 0; offset < bytes; offset += COPIERS_PIECE_BYTES) {
        size_t next = atomic_load(&copiers->queued), left = bytes - offset;
        struct piece *piece = &copiers->queue[next % QUEUE_PIECES];
        while (atomic_exchange(&piece->busy, true))
            work_or_yield(copiers);
        piece->to = to + offset;
        piece->from = from + offset;
        piece->bytes = left < COPIERS_PIECE_BYTES ? left : COPIERS_PIECE_BYTES;
        piece->pending = pending;
        atomic_fetch_add(pending, 1);
        atomic_store(&copiers->queued, next + 1);
    }
}

void copiers_idle(struct copiers *copiers)
{
    if (copiers->thread_count < ENOUGH_THREADS)
        work_or_yield(copiers);
}
