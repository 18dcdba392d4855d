#include "base/index.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_SLOT_COUNT 64

struct index_slot {
    uint32_t hash;
    uint32_t item; /* its number plus one; 0 in a free slot */
};

static void place(struct index *index, struct index_slot slot)
{
    size_t mask = index->slot_count - 1, at = slot.hash & mask;
    while (index->slots[at].item)
        at = (at + 1) & mask;
    index->slots[at] = slot;
    index->count++;
}

/* Keeps the table at most half full. */
static bool make_room(struct index *index)
{
    if (index->count < index->slot_count / 2)
        return true;
    struct index larger = {.slot_count = index->slots ? 2 * index->slot_count : FIRST_SLOT_COUNT};
    larger.slots = calloc(larger.slot_count, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; index->slots && i < index->slot_count; i++)
        if (index->slots[i].item)
            place(&larger, index->slots[i]);
    free(index->slots);
    *index = larger;
    return true;
}

bool index_add(struct index *index, uint64_t hash, size_t item)
{
    if (item >= UINT32_MAX || !make_room(index))
        return false;
    place(index, (struct index_slot){(uint32_t)hash, (uint32_t)item + 1});
    return true;
}

int64_t index_next(const struct index *index, uint64_t hash, int64_t *step)
{
    while (index->slots) {
        struct index_slot slot =
            index->slots[((uint32_t)hash + (size_t)(*step)++) & (index->slot_count - 1)];
        if (!slot.item || slot.hash == (uint32_t)hash)
            return (int64_t)slot.item - 1;
    }
    return -1;
}

/* Its items are the high bits of the hashes. */
bool index_has_hash(struct index *set, uint64_t hash, bool add)
{
    FOR_CANDIDATES (item, set, hash)
        if ((uint64_t)item == hash >> 33)
            return true;
    if (add)
        index_add(set, hash, hash >> 33);
    return false;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_word(hash, word);
    }
    while (size--)
        hash = hash_word(hash, *at++);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash;
}
