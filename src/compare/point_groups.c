#include "compare/point_groups.h"

#include "base/index.h"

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

unsigned members_varying(struct members members, unsigned axes)
{
    unsigned found = 0;
    FOR_EACH (member, members)
        found |= points_differing(members.items[0].point, member->point, axes & ~found);
    return found;
}

struct groups members_group(struct arena *arena, struct members members, unsigned axes)
{
    struct groups groups = {0};
    struct index index = {0};
    FOR_EACH (member, members) {
        uint64_t hash = point_hash(member->point, axes);
        struct members *group = NULL;
        FOR_CANDIDATES (number, &index, hash)
            if (groups.items &&
                !points_differing(groups.items[number].items[0].point, member->point, axes))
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
