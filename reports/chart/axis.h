/* The axes of charts: their range, and ticks at round values. */
#ifndef UMPROF_REPORTS_CHART_AXIS_H
#define UMPROF_REPORTS_CHART_AXIS_H

#include "base/units.h"

enum unit {
    UNIT_NONE, /* no ticks */
    UNIT_COUNT,
    UNIT_TIME, /* nanoseconds */
    UNIT_BYTES,
    UNIT_RATE, /* bytes a second */
    UNIT_RATIO,
    UNIT_PERCENT, /* 0 to 100 */
};

struct axis {
    const char *title;
    enum unit unit;
    bool log;
    double low, high;
};

/* Axes that hold nothing yet, except that a linear one holds 0. */
struct axis axis_linear(const char *title, enum unit unit);
struct axis axis_log(const char *title, enum unit unit);
/* Makes the axis reach a value. Those that it cannot show, such as NAN, are ignored. */
void axis_include(struct axis *axis, double value);
/* The same for a value and its interval, but a wild interval does not stretch the axis far. */
void axis_include_interval(struct axis *axis, double value, double low, double high);
/* The same axis with some room beyond its values. */
struct axis axis_padded(struct axis axis);
/* Where a value lies: 0 at the low end, 1 at the high. */
double axis_share(const struct axis *axis, double value);

enum {
    MOST_TICKS = 8
};

struct ticks {
    double at[MOST_TICKS];
    int count;
};

struct ticks axis_ticks(const struct axis *axis);
/* A round value with its unit and no needless digits: 10 us, 4 MiB, 0.5x. */
struct label axis_label(const struct axis *axis, double value);

#endif
