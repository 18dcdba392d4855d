#include "compare/point_groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/index.h"
#include "base/text.h"

#define AT(member) offsetof(struct point, member)

/* An axis is one text, or up to two integers. */
static const struct axis_row {
    unsigned axis;
    const char *name;
    const char *prefix; /* of its value in a description */
    size_t text, integers[2];
} axes_table[] = {
    {ON_SECTION, "section", "section=", .text = AT(section)},
    {ON_KERNEL, "kernel", "", .text = AT(workload)},
    {ON_VARIANT, "variant", "", .text = AT(variant)},
    {ON_TYPE, "type", "", .text = AT(type)},
    {ON_MODE, "mode", "", .text = AT(mode)},
    {ON_SIZE, "n", "n=", .integers = {AT(n), AT(width)}},
    {ON_PER_THREAD, "per-thread", "per-thread=", .integers = {AT(per_thread)}},
    {ON_STRIDE, "stride", "stride=", .integers = {AT(stride)}},
    {ON_SHIFT, "shift", "shift=", .integers = {AT(shift)}},
    {ON_REPLICA, "replica", "on ", .text = AT(replica)},
    {ON_BLOCK, "block", "block=", .integers = {AT(block_x), AT(block_y)}},
    {ON_GRID, "grid", "grid=", .text = AT(grid_rule)},
    {ON_BLOCKS, "blocks", "grid=", .integers = {AT(grid_x), AT(grid_y)}},
};

static const struct axis_row *axis_row(unsigned axis)
{
    return &axes_table[__builtin_ctz(axis)];
}

static const char *text_at(const struct point *point, size_t offset)
{
    return offset ? *(const char *const *)((const char *)point + offset) : NULL;
}

static int64_t integer_at(const struct point *point, size_t offset)
{
    return offset ? *(const int64_t *)((const char *)point + offset) : UNKNOWN;
}

unsigned axis_named(const char *name, struct error *err)
{
    struct buffer names = {0};
    unsigned found = 0;
    for (const struct axis_row *row = axes_table; row->axis != ON_BLOCKS; row++) {
        buffer_printf(&names, "%s%s", names.length ? ", " : "", row->name);
        if (strcasecmp(name, row->name) == 0)
            found = row->axis;
    }
    if (!found)
        error_set(err, ERROR_INPUT, "\"%s\" is no axis. The axes are %s.", name, names.data);
    buffer_free(&names);
    return found;
}

const char *axis_name(unsigned axis)
{
    return axis_row(axis)->name;
}

const char *point_value(struct arena *arena, const struct point *point, unsigned axis)
{
    const struct axis_row *row = axis_row(axis);
    int64_t first = integer_at(point, row->integers[0]),
            second = integer_at(point, row->integers[1]);
    if (!known(first))
        return text_at(point, row->text);
    if (axis == ON_SIZE && !known(second))
        return arena_strdup(arena, format_size(first).text);
    if (axis == ON_SIZE)
        first = point->height;
    else if (!known(second) || second == 1)
        return arena_printf(arena, "%" PRId64, first);
    return arena_printf(arena, "%" PRId64 "x%" PRId64, first, second);
}

const char *point_label(struct arena *arena, const struct point *point, unsigned axes)
{
    const char *grid = axes & ON_BLOCKS ? point_value(arena, point, ON_BLOCKS) : NULL;
    if (!grid && (axes & (ON_GRID | ON_BLOCKS)))
        grid = point->grid_rule;
    const char *block = axes & ON_BLOCK ? point_value(arena, point, ON_BLOCK) : NULL;

    struct buffer text = {0};
    for (const struct axis_row *row = axes_table; row->axis != ON_BLOCK; row++) {
        const char *value = axes & row->axis ? point_value(arena, point, row->axis) : NULL;
        if (value)
            buffer_printf(&text, " %s%s", row->prefix, value);
    }
    if (grid && block)
        buffer_printf(&text, " <<<%s,%s>>>", grid, block);
    else if (grid || block)
        buffer_printf(&text, " %s%s", axis_row(grid ? ON_GRID : ON_BLOCK)->prefix,
                      grid ? grid : block);
    const char *description = arena_strdup(arena, text.length ? text.data + 1 : "");
    buffer_free(&text);
    return description;
}

void members_add_all(struct arena *arena, struct members *members, const struct profile *run)
{
    FOR_EACH (point, run->points)
        *LIST_PUSH(arena, *members) = (struct member){point, run};
}

void members_add_measured(struct arena *arena, struct members *members, const struct profile *run)
{
    FOR_EACH (point, run->points) {
        if (point->status == POINT_OK && point->kernel_ns > 0)
            *LIST_PUSH(arena, *members) = (struct member){point, run};
    }
}

static bool alike(const struct point *a, const struct point *b, const struct axis_row *row)
{
    if (row->text) {
        const char *first = text_at(a, row->text), *second = text_at(b, row->text);
        return first == second || (first && second && strcmp(first, second) == 0);
    }
    return integer_at(a, row->integers[0]) == integer_at(b, row->integers[0]) &&
           integer_at(a, row->integers[1]) == integer_at(b, row->integers[1]);
}

/* Those of `axes` on which two points differ. */
static unsigned differing(const struct point *a, const struct point *b, unsigned axes)
{
    unsigned found = 0;
    for (; axes; axes &= axes - 1) {
        const struct axis_row *row = axis_row(axes);
        found |= alike(a, b, row) ? 0 : row->axis;
    }
    return found;
}

unsigned members_varying(struct members members, unsigned axes)
{
    unsigned found = 0;
    FOR_EACH (member, members)
        found |= differing(members.items[0].point, member->point, axes & ~found);
    return found;
}

static uint64_t hash_of(const struct point *point, unsigned axes)
{
    uint64_t hash = 0;
    for (; axes; axes &= axes - 1) {
        const struct axis_row *row = axis_row(axes);
        hash = hash_text(hash, text_at(point, row->text));
        hash = hash_word(hash, (uint64_t)integer_at(point, row->integers[0]));
        hash = hash_word(hash, (uint64_t)integer_at(point, row->integers[1]));
    }
    return hash;
}

struct groups members_group(struct arena *arena, struct members members, unsigned axes)
{
    struct groups groups = {0};
    struct index index = {0};
    FOR_EACH (member, members) {
        uint64_t hash = hash_of(member->point, axes);
        struct members *group = NULL;
        FOR_CANDIDATES (number, &index, hash)
            if (groups.items &&
                !differing(groups.items[number].items[0].point, member->point, axes))
                group = &groups.items[number];
        if (!group && !index_add(&index, hash, groups.count))
            out_of_memory();
        if (!group)
            group = LIST_PUSH(arena, groups);
        *LIST_PUSH(arena, *group) = *member;
    }
    index_free(&index);
    return groups;
}
