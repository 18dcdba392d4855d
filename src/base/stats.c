#include "base/stats.h"

#include <math.h>
#include <stdlib.h>

#define TAIL 0.025 /* of a 95 % interval, on each side */

/* The 97.5th percentile of Student's t for a sample of that many values. */
static const double student[STATS_FEWEST_RANKED] = {[2] = 12.706, 4.303, 3.182, 2.776};

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void stats_sort(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare);
}

double stats_quantile(const double *sorted, size_t count, double share)
{
    if (count == 0 || isnan(share))
        return NAN;
    double place = fmin(fmax(share, 0), 1) * (double)(count - 1);
    size_t below = (size_t)place;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

/* How many values may be left out at each end. The number of values under the true median is
 * binomial, so this is the largest k for which k or fewer happen with a chance of at most TAIL. */
static size_t ranks_outside(size_t count)
{
    double log_chance = -(double)count * M_LN2; /* of exactly k */
    double tail = 0;
    for (size_t k = 0;; k++) {
        tail += exp(log_chance);
        if (tail > TAIL)
            return k - 1;
        log_chance += log((double)(count - k) / (double)(k + 1));
    }
}

struct estimate stats_median(double *values, size_t count)
{
    stats_sort(values, count);
    struct estimate estimate = {stats_quantile(values, count, 0.5), NAN, NAN};
    if (count >= STATS_FEWEST_RANKED) {
        size_t outside = ranks_outside(count);
        estimate.low = values[outside];
        estimate.high = values[count - 1 - outside];
    } else if (count >= 2) {
        double mean = stats_mean(values, count);
        double reach = student[count] * stats_deviation(values, count) / sqrt((double)count);
        estimate.low = fmin(values[0], values[0] < 0 ? mean - reach : fmax(mean - reach, 0));
        estimate.high = fmax(values[count - 1], mean + reach);
    }
    return estimate;
}

double stats_spread(struct estimate estimate)
{
    double reach = (estimate.high - estimate.low) / 2;
    return reach == 0 ? 0 : reach / fabs(estimate.median);
}

double stats_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : NAN;
}

double stats_deviation(const double *values, size_t count)
{
    if (count < 2)
        return NAN;
    double mean = stats_mean(values, count), squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return sqrt(squares / (double)(count - 1));
}
