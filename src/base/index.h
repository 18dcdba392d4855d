/* The hash table. It finds items by their number in an array that its user keeps. Running out of
 * memory is an ordinary failure here, as the injected libraries use it. */
#ifndef UMPROF_BASE_INDEX_H
#define UMPROF_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialise it. */
struct index {
    struct index_slot *slots;
    size_t count, slot_count;
};

/* Files an item's number, which is below 2^32 - 1, under a hash. False if memory ran out. */
bool index_add(struct index *index, uint64_t hash, size_t item);
void index_free(struct index *index);
/* For an index that is only a set of hashes: whether it had that one. With `add`, it has now,
 * unless memory ran out. */
bool index_has_hash(struct index *set, uint64_t hash, bool add);

/* Declares `item`, the number of each item that may have this hash. The caller compares them. */
#define FOR_CANDIDATES(item, index, hash) \
    for (int64_t step_ = 0, (item); ((item) = index_next((index), (hash), &step_)) >= 0;)

/* Behind FOR_CANDIDATES: the next candidate, or -1. */
int64_t index_next(const struct index *index, uint64_t hash, int64_t *step);

/* Each takes the hash so far, 0 at first, and adds a value to it. `text` may be NULL. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

#endif
