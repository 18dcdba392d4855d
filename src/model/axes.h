/* The axes along which points differ. Planning, grouping, naming and tables all use this list. */
#ifndef UMPROF_MODEL_AXES_H
#define UMPROF_MODEL_AXES_H

#include "base/memory.h"
#include "model/model.h"

/* Sets of axes are sums of these. Labels and keys name the axes in this order. */
enum {
    ON_SECTION = 1 << 0,
    ON_KERNEL = 1 << 1,
    ON_VARIANT = 1 << 2,
    ON_TYPE = 1 << 3,
    ON_MODE = 1 << 4,
    ON_SIZE = 1 << 5,
    ON_PER_THREAD = 1 << 6,
    ON_STRIDE = 1 << 7,
    ON_SHIFT = 1 << 8,
    ON_REPLICA = 1 << 9,
    ON_GPU = 1 << 10, /* the model, where one series was measured on several */
    ON_BLOCK = 1 << 11,
    ON_GRID = 1 << 12,   /* as asked for: "auto" is one value on every GPU */
    ON_BLOCKS = 1 << 13, /* the grid as launched */

    ON_LAUNCH = ON_BLOCK | ON_GRID,
    ON_PROBLEM = ON_KERNEL | ON_VARIANT | ON_TYPE | ON_SIZE | ON_PER_THREAD | ON_STRIDE | ON_SHIFT,
    /* What is measured, wherever and under whatever heading. */
    ON_REQUEST = ON_PROBLEM | ON_MODE | ON_LAUNCH,
    /* Where it is measured. Points that differ on these are never one series. */
    ON_PLACE = ON_REPLICA | ON_GPU,
    /* The axes that tell the points of one section apart. */
    POINT_AXES = ON_REQUEST | ON_PLACE,
};

/* An axis is one text, or up to three integers. */
struct point_axis {
    unsigned axis;
    const char *name;         /* the flag, and the key of a study file */
    const char *column;       /* in JSON and CSV */
    const char *prefix;       /* of its value in a label */
    size_t text, integers[3]; /* offsets in struct point, or 0 */
};

/* In the order in which a study nests them. Ends with a row whose axis is 0. */
extern const struct point_axis point_axes[];

/* Declares `row`, a pointer to each of the axes in that order. */
#define FOR_AXES(row, axes)                                                 \
    for (const struct point_axis *(row) = point_axes; (row)->axis; (row)++) \
        if ((row)->axis & (axes))

/* The axis that the flag of `run` with this name sets, or 0 with `err` set. */
unsigned axis_named(const char *name, struct error *err);
const char *axis_name(unsigned axis);

bool point_has(const struct point *point, unsigned axis);
void point_set_text(struct point *point, unsigned axis, const char *text);
/* `second` is UNKNOWN unless the value is a pair, such as 32x8. */
void point_set_numbers(struct point *point, unsigned axis, int64_t first, int64_t second);

/* A point's value on one axis, as a user would type it; NULL if it has none. */
const char *point_value(struct arena *arena, const struct point *point, unsigned axis);
/* Its values on a set of axes: "add pinned n=1M <<<auto,256>>>". "" if it has none. */
const char *point_label(struct arena *arena, const struct point *point, unsigned axes);
/* The same in the exact form of stored keys: "kernel=add mode=pinned n=1048576 block=256". */
const char *point_key(struct arena *arena, const struct point *point, unsigned axes);

/* Those of `axes` on which two points differ. */
unsigned points_differing(const struct point *a, const struct point *b, unsigned axes);
/* Equal for points that are alike on all of `axes`. */
uint64_t point_hash(const struct point *point, unsigned axes);

#endif
