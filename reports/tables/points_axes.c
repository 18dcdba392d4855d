#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "reports/tables/points_private.h"

static int by_replica(const void *left, const void *right)
{
    const struct point *a = *(const struct point *const *)left,
                       *b = *(const struct point *const *)right;
    int order = strcmp(a->replica ? a->replica : "", b->replica ? b->replica : "");
    return order ? order : (a > b) - (a < b);
}

struct points points_of(const struct profile *profile, struct arena *arena)
{
    struct points points = {0};
    FOR_EACH (point, profile->points)
        *LIST_PUSH(arena, points) = point;
    if (points.count)
        qsort(points.items, points.count, sizeof(const struct point *), by_replica);
    return points;
}

const unsigned point_nesting[] = {ON_REPLICA,    ON_KERNEL, ON_VARIANT, ON_TYPE,  ON_SIZE, ON_MODE,
                                  ON_PER_THREAD, ON_STRIDE, ON_SHIFT,   ON_BLOCK, ON_GRID, 0};

unsigned point_axes_differing(const struct point *a, const struct point *b)
{
    struct member pair[] = {{.point = a}, {.point = b}};
    return members_varying((struct members){pair, COUNT_OF(pair)}, POINT_AXES);
}

unsigned points_axes_varying(struct points points)
{
    unsigned axes = 0;
    FOR_EACH (point, points)
        axes |= point_axes_differing(points.items[0], *point);
    return axes;
}

const char *point_describe(const struct point *point, unsigned axes, struct arena *arena)
{
    return point_label(arena, point, axes & ON_LAUNCH ? axes | ON_BLOCK | ON_BLOCKS : axes);
}

bool points_have_mode(struct points points, const char *mode)
{
    FOR_EACH (point, points)
        if (text_equal((*point)->mode, mode))
            return true;
    return false;
}
