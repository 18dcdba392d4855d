#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "reports/tables/points_private.h"

static int by_place(const void *left, const void *right)
{
    const struct point *a = *(const struct point *const *)left,
                       *b = *(const struct point *const *)right;
    int order = strcmp(a->replica ? a->replica : "", b->replica ? b->replica : "");
    order = order ? order : strcmp(a->gpu ? a->gpu : "", b->gpu ? b->gpu : "");
    return order ? order : (a > b) - (a < b);
}

struct points points_of(const struct profile *profile, struct arena *arena)
{
    struct points points = {0};
    FOR_EACH (point, profile->points)
        *LIST_PUSH(arena, points) = point;
    if (points.count)
        qsort(points.items, points.count, sizeof(const struct point *), by_place);
    return points;
}

unsigned points_axes_varying(struct points points)
{
    unsigned axes = 0;
    FOR_EACH (point, points)
        axes |= points_differing(points.items[0], *point, POINT_AXES & ~axes);
    return axes;
}

const char *point_describe(const struct point *point, unsigned axes, struct arena *arena)
{
    return point_label(arena, point, axes & ON_LAUNCH ? axes | ON_BLOCK | ON_BLOCKS : axes);
}

struct points_list points_split(struct points points, unsigned axes, struct arena *arena)
{
    struct members all = {0};
    FOR_EACH (point, points)
        *LIST_PUSH(arena, all) = (struct member){.point = *point};
    struct groups groups = members_group(arena, all, axes);
    struct points_list parts = {0};
    FOR_EACH (group, groups) {
        struct points *part = LIST_PUSH(arena, parts);
        FOR_EACH (member, *group)
            *LIST_PUSH(arena, *part) = member->point;
    }
    return parts;
}

bool points_have_mode(struct points points, const char *mode)
{
    FOR_EACH (point, points)
        if (text_equal((*point)->mode, mode))
            return true;
    return false;
}
