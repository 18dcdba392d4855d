/* Finds the fastest of many launch configurations from a few of them. It sees only numbers.
 *
 * Each configuration starts from a guess by occupancy, bandwidth and the rate at which blocks
 * start. What the measurements add to the guess is modelled as a smooth function of the launch's
 * shape (a Gaussian process on the logarithm of the time). The next to be measured is the one that
 * could plausibly be fastest. */
#ifndef UMPROF_STUDY_RUN_SEARCH_H
#define UMPROF_STUDY_RUN_SEARCH_H

#include "base/memory.h"
#include "model/model.h"

#define SEARCH_SHARE 4   /* one configuration in this many is measured */
#define SEARCH_FEWEST 16 /* from fewer than this, all are */
#define SEARCH_MOST_MEASURED 160

struct search;

/* `points` are completed requests for the same work, and must outlive the search. */
struct search *search_begin(const struct point *const *points, size_t count,
                            const struct device *device, struct arena *arena);
/* How many of `count` configurations are measured. */
size_t search_budget(size_t count);
/* Sets the index of the next configuration to measure; false once the budget is spent. */
bool search_next(const struct search *search, size_t *index);
/* `ns` is UNKNOWN for a configuration that failed. */
void search_report(struct search *search, size_t index, int64_t ns);

#endif
