#include "base/memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Blocks double up to the full size, since thousands of small arenas may be alive at once. */
#define FIRST_BLOCK_BYTES ((size_t)2 << 10)
#define BLOCK_BYTES ((size_t)64 << 10)
#define FIRST_LIST_CAPACITY 4
/* Most lists of such items hold only one. */
#define LARGE_ITEM_BYTES 256
#define USUAL_TEXT_BYTES 1024

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) char data[];
};

void out_of_memory(void)
{
    fputs("umprof: out of memory\n", stderr);
    _Exit(ERROR_FAILED);
}

static size_t product(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        out_of_memory();
    return bytes ? bytes : 1;
}

void *xcalloc(size_t count, size_t size)
{
    void *block = calloc(1, product(count, size));
    if (!block)
        out_of_memory();
    return block;
}

void *xrealloc(void *block, size_t count, size_t size)
{
    void *moved = realloc(block, product(count, size));
    if (!moved)
        out_of_memory();
    return moved;
}

char *xstrdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(xcalloc(size, 1), text, size);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = (product(count, size) + alignof(max_align_t) - 1) & -alignof(max_align_t);
    struct arena_block *block = arena->blocks;
    if (!block || block->capacity - block->used < bytes) {
        /* A large request gets its own block, behind the one that small ones are filling. */
        size_t usual = !block                              ? FIRST_BLOCK_BYTES
                       : block->capacity < BLOCK_BYTES / 2 ? 2 * block->capacity
                                                           : BLOCK_BYTES;
        usual = usual < FIRST_BLOCK_BYTES ? FIRST_BLOCK_BYTES : usual;
        bool large = bytes > usual / 4;
        struct arena_block **place = large && block ? &block->next : &arena->blocks;
        size_t capacity = large ? bytes : usual;
        block = xcalloc(1, sizeof *block + capacity);
        block->capacity = capacity;
        block->next = *place;
        *place = block;
    }
    block->used += bytes;
    return block->data + block->used - bytes;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    if (!text)
        return NULL;
    length = strnlen(text, length);
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    char usual[USUAL_TEXT_BYTES];
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(usual, sizeof usual, format, args);
    if (length < 0)
        out_of_memory();
    size_t size = (size_t)length + 1;
    char *text = arena_alloc(arena, size, 1);
    if (size <= sizeof usual)
        memcpy(text, usual, size);
    else
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_free(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    arena->blocks = NULL;
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

struct list_room {
    size_t used, capacity; /* `used` by whichever copy of the list is longest */
    alignas(max_align_t) char items[];
};

void *list_grow(struct arena *arena, void *items, size_t count, struct list_room **room,
                size_t size)
{
    struct list_room *now = *room;
    if (!now || now->items != items || now->used != count || count == now->capacity) {
        size_t least = size > LARGE_ITEM_BYTES ? 1 : FIRST_LIST_CAPACITY;
        size_t capacity = count < least ? least : 2 * count;
        now = *room = arena_alloc(arena, 1, sizeof *now + product(capacity, size));
        now->capacity = capacity;
        if (count)
            memcpy(now->items, items, count * size);
    }
    now->used = count + 1;
    return now->items;
}
