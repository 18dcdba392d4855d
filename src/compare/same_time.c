#include "compare/same_time.h"

#include <math.h>

struct time_taken timed_once(double ns)
{
    return (struct time_taken){ns, NAN, NAN};
}

struct time_taken timed_kernel(const struct point *point)
{
    return (struct time_taken){real_of(point->kernel_ns), real_of(point->kernel_low_ns),
                               real_of(point->kernel_high_ns)};
}

struct time_taken timed_total(const struct point *point)
{
    return (struct time_taken){real_of(point->total_ns), real_of(point->total_low_ns),
                               real_of(point->total_high_ns)};
}

bool is_faster(struct time_taken a, struct time_taken b)
{
    return a.ns * SAME_TIME_RATIO < b.ns || (a.high < b.low && a.ns * SAME_MEDIAN_RATIO < b.ns);
}

bool same_time(struct time_taken a, struct time_taken b)
{
    return !isnan(a.ns + b.ns) && !is_faster(a, b) && !is_faster(b, a);
}
