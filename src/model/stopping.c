#include "model/stopping.h"

#include "base/stats.h"

/* Fewer values can agree by luck. */
#define FEWEST_FOR_PRECISION 10
/* Each look at the interval costs a sort and is a chance to stop on luck. So look only each time
 * the count has grown by about this fraction. */
#define LOOK_EVERY_FRACTION 16

struct stopping stopping_default(void)
{
    return (struct stopping){
        .min_trials = 3, .max_trials = 1000, .precision = 0.01, .max_time_ns = 500000000};
}

struct stopping stopping_brief(void)
{
    return (struct stopping){
        .min_trials = 1, .max_trials = 3, .precision = 0.01, .max_time_ns = 100000000};
}

static size_t trials_between_looks(size_t count)
{
    size_t step = 1;
    while (2 * step * LOOK_EVERY_FRACTION <= count)
        step *= 2;
    return step;
}

enum stop stopping_check(const struct stopping *rule, double *values, size_t count,
                         int64_t elapsed_ns)
{
    if (count == 0)
        return STOP_NOT_YET;
    if ((int64_t)count >= rule->max_trials)
        return STOP_MAX_TRIALS;
    if ((int64_t)count < rule->min_trials)
        return STOP_NOT_YET;
    if (count >= FEWEST_FOR_PRECISION && count % trials_between_looks(count) == 0 &&
        stats_spread(stats_median(values, count)) <= rule->precision)
        return STOP_PRECISE;
    return elapsed_ns >= rule->max_time_ns ? STOP_MAX_TIME : STOP_NOT_YET;
}
