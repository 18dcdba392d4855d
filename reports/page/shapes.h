/* What the charts of a sweep's shapes share. */
#ifndef UMPROF_REPORTS_PAGE_SHAPES_H
#define UMPROF_REPORTS_PAGE_SHAPES_H

#include "compare/point_groups.h"

/* The fastest of each set of points that differ only in their grid. */
struct members best_of_each_block(struct arena *arena, struct members shapes);

#endif
