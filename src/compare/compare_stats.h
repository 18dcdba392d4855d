/* The statistics of a comparison: how two sets of times differ, and how sure that is. */
#ifndef UMPROF_COMPARE_COMPARE_STATS_H
#define UMPROF_COMPARE_COMPARE_STATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one side knows of one time. */
struct timing {
    int64_t count;        /* of samples; 0 where the time is unknown */
    double typical;       /* the median of the samples, or a summary's mean; NAN if unknown */
    const double *sorted; /* the samples, or NULL for a summary */
    double log_center;
    double log_variance; /* of one sample; NAN if unknown */
};

/* Sorts the values, and keeps the pointer. */
struct timing timing_of_samples(double *values, size_t count);
/* The variance is the largest that the mean, the least and the most allow. */
struct timing timing_of_summary(int64_t count, double mean, double least, double most);

enum verdict {
    VERDICT_FASTER = 1,
    VERDICT_SLOWER,
    VERDICT_SAME,
    VERDICT_INCONCLUSIVE,
};

/* For enum_name(). */
extern const char *const verdict_names[];

/* How B's time relates to A's. */
struct change {
    struct timing a, b;
    double ratio;         /* B over A; NAN if either is unknown */
    double low, high;     /* its 95 % interval; NAN if a side has one sample */
    enum verdict verdict; /* 0 if there is no ratio */
    bool regression;      /* set by changes_gate */
};

/* Times within `tolerance` (a fraction) of each other are the same. */
struct change change_between(struct timing a, struct timing b, double tolerance);

/* Marks the changes that are slower by more than `limit` (a fraction) and that noise does not
 * explain. Where A and B come from one distribution, the chance of any mark is at most 5 %,
 * whatever the count. Returns how many it marked. */
size_t changes_gate(struct change *const *changes, size_t count, double limit);

#endif
