/* Statistics of samples. No value may be NAN. What cannot be worked out is NAN. */
#ifndef UMPROF_BASE_STATS_H
#define UMPROF_BASE_STATS_H

#include <stddef.h>

/* The fewest values whose range holds their distribution's median 95 % of the time. */
#define STATS_FEWEST_RANKED 6

struct estimate {
    double median;
    double low, high; /* its 95 % interval; NAN for fewer than two values */
};

/* Sorts in rising order. */
void stats_sort(double *values, size_t count);
/* The quantile at `share` (0 to 1) of sorted values, interpolating between neighbours. */
double stats_quantile(const double *sorted, size_t count, double share);
/* Sorts the values and estimates their median. From STATS_FEWEST_RANKED values on, the interval is
 * a pair of them, chosen by rank, and holds for any distribution. Below that it assumes normal
 * noise, covers the values' range, and reaches below zero only if a value does. */
struct estimate stats_median(double *values, size_t count);
/* Half the interval's width, as a share of the median. */
double stats_spread(struct estimate estimate);

double stats_mean(const double *values, size_t count);
/* The sample standard deviation. */
double stats_deviation(const double *values, size_t count);

#endif
