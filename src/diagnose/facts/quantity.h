/* Arithmetic on quantities that are NAN where they are not known. */
#ifndef UMPROF_DIAGNOSE_FACTS_QUANTITY_H
#define UMPROF_DIAGNOSE_FACTS_QUANTITY_H

#include <math.h>

#define NS_PER_SECOND 1e9

static inline double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static inline double or_else(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

/* The sum of those that are known; NAN if neither is. */
static inline double sum_known(double a, double b)
{
    return isnan(a) ? b : a + or_zero(b);
}

/* NAN unless `whole` is positive. */
static inline double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static inline double rate_of(double bytes, double ns)
{
    return share_of(bytes * NS_PER_SECOND, ns);
}

static inline double time_for(double bytes, double rate)
{
    return share_of(bytes * NS_PER_SECOND, rate);
}

#endif
