#include "reports/chart/axis.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

#define PADDING 0.05        /* of the range, at each open end */
#define LEAST_LOG_RANGE 1.5 /* so that noise does not fill the plot */
#define SLACK 1e-9

enum {
    FEWEST_TICKS = 3,
    MOST_WIDE_TICKS = 6, /* such as "256 MiB" */
};

struct axis axis_linear(const char *title, enum unit unit)
{
    return (struct axis){title, unit, false, 0, 0};
}

struct axis axis_log(const char *title, enum unit unit)
{
    return (struct axis){title, unit, true, INFINITY, 0};
}

void axis_include(struct axis *axis, double value)
{
    if (!isfinite(value) || (axis->log && value <= 0))
        return;
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

void axis_include_interval(struct axis *axis, double value, double low, double high)
{
    axis_include(axis, value);
    if (low <= high) {
        axis_include(axis, fmax(low, value / 2));
        axis_include(axis, fmin(high, value * 2));
    }
}

struct axis axis_padded(struct axis axis)
{
    if (!axis.log) {
        axis.high = axis.high > axis.low ? axis.high + (axis.high - axis.low) * PADDING : 1;
        return axis;
    }
    if (axis.low > axis.high)
        axis.low = axis.high = 1;
    double range = axis.high / axis.low;
    double room = fmax(pow(range, PADDING), sqrt(LEAST_LOG_RANGE / range) * (1 + PADDING));
    axis.low /= room;
    axis.high *= room;
    return axis;
}

double axis_share(const struct axis *axis, double value)
{
    if (axis->log)
        return log(fmax(value, axis->low * SLACK) / axis->low) / log(axis->high / axis->low);
    return (value - axis->low) / (axis->high - axis->low);
}

/* False once there are too many. */
static bool offer(struct ticks *ticks, const struct axis *axis, double value)
{
    if (value < axis->low * (1 - SLACK) || value > axis->high * (1 + SLACK))
        return true;
    if (ticks->count == (axis->log && axis->unit == UNIT_BYTES ? MOST_WIDE_TICKS : MOST_TICKS))
        return false;
    ticks->at[ticks->count++] = value;
    return true;
}

static struct ticks linear_ticks(const struct axis *axis)
{
    double least = (axis->high - axis->low) / (MOST_TICKS - 1);
    if (axis->unit != UNIT_RATIO)
        least = fmax(least, 1);
    double step = pow(10, floor(log10(least)));
    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    if (axis->unit == UNIT_BYTES)
        step = exp2(ceil(log2(least)));

    struct ticks ticks = {0};
    double first = fabs(ceil(axis->low / step));
    for (int i = 0; i < MOST_TICKS; i++)
        offer(&ticks, axis, (first + i) * step);
    return ticks;
}

/* Ticks at each multiple of each power of the base. False if they are too many. */
static bool power_ticks(struct ticks *ticks, const struct axis *axis, double base,
                        const double *multiples, size_t multiple_count)
{
    *ticks = (struct ticks){0};
    int last = (int)ceil(log(axis->high) / log(base));
    for (int power = (int)floor(log(axis->low) / log(base)); power <= last; power++) {
        for (size_t i = 0; i < multiple_count; i++) {
            if (!offer(ticks, axis, multiples[i] * pow(base, power)))
                return false;
        }
    }
    return true;
}

struct ticks axis_ticks(const struct axis *axis)
{
    static const double multiples[] = {1, 2, 5};
    struct ticks ticks = {0};
    if (axis->unit == UNIT_NONE)
        return ticks;
    if (!axis->log)
        return linear_ticks(axis);

    bool binary = axis->unit == UNIT_COUNT || axis->unit == UNIT_BYTES;
    if (binary || !power_ticks(&ticks, axis, 10, multiples, COUNT_OF(multiples))) {
        int stride = 1;
        while (!power_ticks(&ticks, axis, pow(binary ? 2 : 10, stride), multiples, 1))
            stride++;
    }
    bool narrow = axis->high / axis->low < 10;
    return ticks.count < FEWEST_TICKS && narrow ? linear_ticks(axis) : ticks;
}

struct label axis_label(const struct axis *axis, double value)
{
    static const struct {
        double step;
        const char *names[6];
    } units[] = {
        [UNIT_NONE] = {1, {""}},
        [UNIT_COUNT] = {1024, {"", "K", "M", "G"}},
        [UNIT_TIME] = {1000, {" ns", " us", " ms", " s"}},
        [UNIT_BYTES] = {1024, {" B", " KiB", " MiB", " GiB", " TiB"}},
        [UNIT_RATE] = {1000, {" B/s", " kB/s", " MB/s", " GB/s", " TB/s"}},
        [UNIT_RATIO] = {1, {"x"}},
        [UNIT_PERCENT] = {1, {"%"}},
    };
    double step = units[axis->unit].step;
    const char *const *name = units[axis->unit].names;
    /* 4096 is better known than 4K, and 10000 is no whole number of K. */
    bool in_full = axis->unit == UNIT_COUNT && (value < 8 * step || fmod(value, step) != 0);
    for (; !in_full && name[1] && value >= step * (1 - SLACK); name++)
        value /= step;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.7g%s", value, value == 0 ? "" : *name);
    return label;
}
