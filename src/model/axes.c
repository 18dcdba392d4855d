#include "model/axes.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/index.h"
#include "base/text.h"
#include "model/invocation.h"
#include "model/kernel_name.h"

#define LONGEST_KERNEL_LABEL 60
#define AT(member) offsetof(struct point, member)

const struct point_axis point_axes[] = {
    {ON_SECTION, "section", "section", "section=", .text = AT(section)},
    {ON_REPLICA, "replica", "replica", "on ", .text = AT(replica)},
    {ON_GPU, "gpu", "gpu", "on ", .text = AT(gpu)},
    {ON_KERNEL, "kernel", "workload", "", .text = AT(workload)},
    {ON_VARIANT, "variant", "variant", "", .text = AT(variant)},
    {ON_TYPE, "type", "type", "", .text = AT(type)},
    {ON_SIZE, "n", "n", "n=", .integers = {AT(n), AT(width)}},
    {ON_MODE, "mode", "mode", "", .text = AT(mode)},
    {ON_PER_THREAD, "per-thread", "per_thread", "per-thread=", .integers = {AT(per_thread)}},
    {ON_STRIDE, "stride", "stride", "stride=", .integers = {AT(stride)}},
    {ON_SHIFT, "shift", "shift", "shift=", .integers = {AT(shift)}},
    {ON_BLOCK, "block", "block", "block=", .integers = {AT(block_x), AT(block_y), AT(block_z)}},
    {ON_GRID, "grid", "grid", "grid=", .text = AT(grid_rule)},
    {ON_BLOCKS, "blocks", "blocks", "grid=", .integers = {AT(grid_x), AT(grid_y), AT(grid_z)}},
    {0},
};

static const struct point_axis *row_of(unsigned axis)
{
    const struct point_axis *row = point_axes;
    while (row->axis && row->axis != axis)
        row++;
    return row;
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
    for (unsigned axis = 1; axis != ON_BLOCKS; axis <<= 1) {
        buffer_printf(&names, "%s%s", names.length ? ", " : "", axis_name(axis));
        if (strcasecmp(name, axis_name(axis)) == 0)
            found = axis;
    }
    if (!found)
        error_set(err, ERROR_INPUT, "\"%s\" is no axis. The axes are %s.", name, names.data);
    buffer_free(&names);
    return found;
}

const char *axis_name(unsigned axis)
{
    return row_of(axis)->name;
}

bool point_has(const struct point *point, unsigned axis)
{
    const struct point_axis *row = row_of(axis);
    return text_at(point, row->text) || known(integer_at(point, row->integers[0]));
}

void point_set_text(struct point *point, unsigned axis, const char *text)
{
    *(const char **)((char *)point + row_of(axis)->text) = text;
}

void point_set_numbers(struct point *point, unsigned axis, int64_t first, int64_t second)
{
    if (axis == ON_SIZE) {
        point->height = known(second) ? first : UNKNOWN;
        first *= known(second) ? second : 1;
    }
    const size_t *offsets = row_of(axis)->integers;
    *(int64_t *)((char *)point + offsets[0]) = first;
    if (offsets[1])
        *(int64_t *)((char *)point + offsets[1]) = second;
}

/* The value with every digit of its numbers. */
static const char *exact_value(struct arena *arena, const struct point *point, unsigned axis)
{
    const struct point_axis *row = row_of(axis);
    int64_t first = integer_at(point, row->integers[0]),
            second = integer_at(point, row->integers[1]);
    if (!known(first))
        return text_at(point, row->text);
    int64_t third = integer_at(point, row->integers[2]);
    if (third > 1)
        return arena_printf(arena, "%" PRId64 "x%" PRId64 "x%" PRId64, first, second, third);
    if (!known(second) || (second == 1 && axis != ON_SIZE))
        return arena_printf(arena, "%" PRId64, first);
    return arena_printf(arena, "%" PRId64 "x%" PRId64, axis == ON_SIZE ? point->height : first,
                        second);
}

const char *point_value(struct arena *arena, const struct point *point, unsigned axis)
{
    if (axis == ON_SIZE && known(point->n) && !known(point->width))
        return arena_strdup(arena, format_size(point->n).text);
    return exact_value(arena, point, axis);
}

/* Template arguments may be all that differs between two kernels. */
static const char *kernel_label(struct arena *arena, const char *name)
{
    if (!strchr(name, '<'))
        return kernel_short_name(arena, name);
    return names_shortened(arena, (struct kernel_names){&name, 1}, LONGEST_KERNEL_LABEL)[0];
}

const char *point_label(struct arena *arena, const struct point *point, unsigned axes)
{
    const char *grid = axes & ON_BLOCKS ? point_value(arena, point, ON_BLOCKS) : NULL;
    if (!grid && (axes & (ON_GRID | ON_BLOCKS)))
        grid = point->grid_rule;
    const char *block = axes & ON_BLOCK ? point_value(arena, point, ON_BLOCK) : NULL;

    struct buffer text = {0};
    for (unsigned axis = 1; axis != ON_BLOCK; axis <<= 1) {
        const char *value = axes & axis ? point_value(arena, point, axis) : NULL;
        if (value && axis == ON_KERNEL && !point_is_invocation(point))
            value = kernel_label(arena, value);
        if (value)
            buffer_printf(&text, " %s%s", row_of(axis)->prefix, value);
    }
    if (grid && block)
        buffer_printf(&text, " <<<%s,%s>>>", grid, block);
    else if (grid || block)
        buffer_printf(&text, " %s%s", row_of(grid ? ON_GRID : ON_BLOCK)->prefix,
                      grid ? grid : block);
    const char *description = arena_strdup(arena, text.length ? text.data + 1 : "");
    buffer_free(&text);
    return description;
}

const char *point_key(struct arena *arena, const struct point *point, unsigned axes)
{
    struct buffer key = {0};
    for (unsigned axis = 1; axis <= ON_BLOCKS; axis <<= 1) {
        const char *value = axes & axis ? exact_value(arena, point, axis) : NULL;
        if (value)
            buffer_printf(&key, "%s%s=%s", key.length ? " " : "", axis_name(axis), value);
    }
    return buffer_keep(&key, arena);
}

static bool alike(const struct point *a, const struct point *b, const struct point_axis *row)
{
    if (row->text)
        return text_equal(text_at(a, row->text), text_at(b, row->text));
    for (size_t i = 0; i < COUNT_OF(row->integers) && row->integers[i]; i++)
        if (integer_at(a, row->integers[i]) != integer_at(b, row->integers[i]))
            return false;
    return true;
}

unsigned points_differing(const struct point *a, const struct point *b, unsigned axes)
{
    unsigned found = 0;
    FOR_AXES (row, axes)
        found |= alike(a, b, row) ? 0 : row->axis;
    return found;
}

uint64_t point_hash(const struct point *point, unsigned axes)
{
    uint64_t hash = 0;
    FOR_AXES (row, axes) {
        if (row->text)
            hash = hash_text(hash, text_at(point, row->text));
        for (size_t i = 0; i < COUNT_OF(row->integers) && row->integers[i]; i++)
            hash = hash_word(hash, (uint64_t)integer_at(point, row->integers[i]));
    }
    return hash;
}
