/* Allocation for umprof's own processes. These functions end the process with a message when memory
 * runs out, so the injection library, which lives in other people's programs, must not call them.
 */
#ifndef UMPROF_BASE_MEMORY_H
#define UMPROF_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void out_of_memory(void);
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));

/* Many allocations with one lifetime. Zero-initialise it; arena_free releases everything. */
struct arena {
    struct arena_block *blocks;
};

/* Returns zeroed memory, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
void arena_free(struct arena *arena);

/* The slots behind a list. */
struct list_room;

/* A growing array in an arena: `LIST(struct point) points = {0};`. Pushing may move the items. A
 * copy of a list shares the items that both have, and a push to one never changes the other. */
#define LIST(type)     \
    struct {           \
        LIST_OF(type); \
    }

/* The members, for a list with a name: `struct points { LIST_OF(struct point); };`. */
#define LIST_OF(type) \
    type *items;      \
    size_t count;     \
    struct list_room *room

/* Appends a zeroed item and yields its address. */
#define LIST_PUSH(arena, list)                                                   \
    ((list).items = list_grow((arena), (list).items, (list).count, &(list).room, \
                              sizeof(__typeof__(*(list).items))),                \
     &(list).items[(list).count++])

/* Declares `item`, a pointer to each element in turn. */
#define FOR_EACH(item, list)                               \
    for (__typeof__(*(list).items) *(item) = (list).items; \
         (item) && (item) < (list).items + (list).count; ++(item))

/* Behind LIST_PUSH: makes room for item number `count`, and returns the items. */
void *list_grow(struct arena *arena, void *items, size_t count, struct list_room **room,
                size_t size) __attribute__((returns_nonnull));

#endif
