/* What CSV shows of a study: a row for each point, skipped ones too, with all that is known. */
#include <math.h>

#include "base/text.h"
#include "reports/doc/row_table.h"
#include "reports/tables/points_private.h"

struct names {
    LIST_OF(const char *);
};

static void add_once(struct names *names, const char *name, struct arena *arena)
{
    FOR_EACH (known_name, *names)
        if (text_equal(*known_name, name))
            return;
    *LIST_PUSH(arena, *names) = name;
}

void points_add_csv(struct doc *doc, const struct profile *profile, struct point_counters counters)
{
    struct names names = {0};
    FOR_EACH (measure, profile->measures)
        add_once(&names, measure->name, doc_arena(doc));
    size_t measure_count = names.count;
    FOR_EACH (counter, counters)
        add_once(&names, (*counter)->metric, doc_arena(doc));
    struct table *table = row_table_begin(doc, &point_type, names.items, names.count);
    FOR_EACH (point, profile->points) {
        row_table_add(table, &point_type, point);
        for (size_t i = 0; i < measure_count; i++)
            cell_real(table, profile_measure(profile, point->id, names.items[i]));
        for (size_t i = measure_count; i < names.count; i++) {
            const struct counter *counter =
                point_counter_find(point_counters_of(counters, point->id), names.items[i]);
            cell_real(table, counter ? counter->mean : NAN);
        }
    }
}
