/* Times are compared by rank wherever there are enough samples, because that holds for any shape
 * of noise: the Mann-Whitney test, and the Hodges-Lehmann interval that inverts it. With fewer, and
 * for summaries, Welch's t-test on the logarithms stands in. */
#include "compare/compare_stats.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stats.h"

#define INTERVAL_TAIL 0.025
#define NORMAL_QUANTILE 1.959964 /* at that tail */
/* The false alarms that each test may raise in a whole comparison. Together they stay well within
 * the promised 5 %, since Welch's is only approximate. */
#define RANK_BUDGET 0.025
#define WELCH_BUDGET 0.01
#define LEAST_TIME 1.0 /* nanoseconds; keeps logarithms finite */
#define PRECISION 1e-5 /* of the ends of an interval */
#define LARGEST_T 64.0 /* beyond the quantile at one degree of freedom */

enum {
    MOST_EXACT_PAIRS = 2500, /* beyond, the normal curve serves, and errs on the safe side */
    FRACTION_TERMS = 200,
};

const char *const verdict_names[] = {"", "faster", "slower", "same", "inconclusive", NULL};

static const struct timing no_timing = {.typical = NAN, .log_center = NAN, .log_variance = NAN};

struct timing timing_of_samples(double *values, size_t count)
{
    if (count == 0)
        return no_timing;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = fmax(values[i], LEAST_TIME);
        double value = log(values[i]), step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    stats_sort(values, count);
    return (struct timing){(int64_t)count, stats_quantile(values, count, 0.5), values, mean,
                           count > 1 ? squares / (double)(count - 1) : NAN};
}

struct timing timing_of_summary(int64_t count, double mean, double least, double most)
{
    if (count < 1 || !(mean > 0))
        return no_timing;
    struct timing timing = {count, mean, NULL, log(mean), NAN};
    if (count > 1 && least <= most) {
        double bound = fmax((most - mean) * (mean - least), 0); /* Bhatia and Davis */
        timing.log_variance = bound / (mean * mean) * (double)count / (double)(count - 1);
    }
    return timing;
}

/* The regularised incomplete beta function, by its continued fraction. */
static double incomplete_beta(double a, double b, double x)
{
    bool mirrored = x > (a + 1) / (a + b + 2);
    if (mirrored) {
        double first = a;
        a = b;
        b = first;
        x = 1 - x;
    }
    double tail = 1;
    for (int term = FRACTION_TERMS; term >= 1; term--) {
        int half = term / 2;
        double above = term % 2 ? -(a + half) * (a + b + half) : half * (b - half);
        tail = 1 + above * x / ((a + term - 1) * (a + term)) / tail;
    }
    double front = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a;
    return mirrored ? 1 - front / tail : front / tail;
}

/* The chance that Student's t exceeds a positive `t`. */
static double student_tail(double t, double freedom)
{
    return incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t)) / 2;
}

static double student_quantile(double tail, double freedom)
{
    double low = 0, high = LARGEST_T;
    while (high - low > PRECISION) {
        double middle = (low + high) / 2;
        *(student_tail(middle, freedom) > tail ? &low : &high) = middle;
    }
    return high;
}

struct welch {
    double difference, error, freedom;
};

/* Neither side's variance is taken to be less than `least_variance`. */
static struct welch welch_of(const struct change *change, double least_variance)
{
    const struct timing *a = &change->a, *b = &change->b;
    least_variance = fmax(least_variance, PRECISION * PRECISION);
    double of_a = fmax(a->log_variance, least_variance) / (double)a->count;
    double of_b = fmax(b->log_variance, least_variance) / (double)b->count;
    double spread = of_a * of_a / (double)(a->count - 1) + of_b * of_b / (double)(b->count - 1);
    return (struct welch){b->log_center - a->log_center, sqrt(of_a + of_b),
                          (of_a + of_b) * (of_a + of_b) / spread};
}

static double pair_count(const struct change *change)
{
    return (double)change->a.count * (double)change->b.count;
}

static double rank_deviation(const struct change *change)
{
    return sqrt(pair_count(change) * ((double)change->a.count + (double)change->b.count + 1) / 12);
}

/* How many pairs of a sample of A and one of B have a ratio of at most `ratio`. */
static double pairs_within(const struct change *change, double ratio)
{
    int64_t pairs = 0, j = 0;
    for (int64_t i = 0; i < change->a.count; i++) {
        while (j < change->b.count && change->b.sorted[j] <= change->a.sorted[i] * ratio)
            j++;
        pairs += j;
    }
    return (double)pairs;
}

/* The ratio that is number `rank`, from 1, among those of all pairs. */
static double pair_ratio(const struct change *change, double rank)
{
    const struct timing *a = &change->a, *b = &change->b;
    double low = b->sorted[0] / a->sorted[a->count - 1];
    double high = b->sorted[b->count - 1] / a->sorted[0];
    while (high / low > 1 + PRECISION) {
        double middle = sqrt(low * high);
        *(pairs_within(change, middle) >= rank ? &high : &low) = middle;
    }
    return high;
}

static void set_interval(struct change *change)
{
    double pairs = pair_count(change);
    double rank = floor(pairs / 2 + 0.5 - NORMAL_QUANTILE * rank_deviation(change));
    if (change->a.sorted && change->b.sorted && rank >= 1) {
        change->low = pair_ratio(change, rank);
        change->high = pair_ratio(change, pairs + 1 - rank);
    } else {
        struct welch welch = welch_of(change, 0);
        double reach = student_quantile(INTERVAL_TAIL, welch.freedom) * welch.error;
        change->low = exp(welch.difference - reach);
        change->high = exp(welch.difference + reach);
    }
    change->low = fmin(change->low, change->ratio);
    change->high = fmax(change->high, change->ratio);
}

static enum verdict verdict_of(const struct change *change, double tolerance)
{
    double band = 1 + tolerance;
    if (change->low >= 1 / band && change->high <= band)
        return VERDICT_SAME;
    if (change->low > 1 && change->ratio > band)
        return VERDICT_SLOWER;
    if (change->high < 1 && change->ratio < 1 / band)
        return VERDICT_FASTER;
    return VERDICT_INCONCLUSIVE;
}

struct change change_between(struct timing a, struct timing b, double tolerance)
{
    struct change change = {a, b, b.typical / a.typical, NAN, NAN};
    if (isnan(change.ratio))
        return change;
    if (!isnan(a.log_variance) && !isnan(b.log_variance))
        set_interval(&change);
    change.verdict = verdict_of(&change, tolerance);
    return change;
}

/* The chance, if both sides have one distribution, that in at most `pairs` pairs B is no slower.
 * The orders with each number of such pairs are the coefficients of a Gaussian binomial. */
static double rank_tail(const struct change *change, double pairs)
{
    if (pair_count(change) > MOST_EXACT_PAIRS) {
        double z = (pair_count(change) / 2 - pairs - 0.5) / rank_deviation(change);
        return erfc(z / M_SQRT2) / 2;
    }
    int64_t most = (int64_t)pairs;
    long double *orders = xcalloc((size_t)most + 1, sizeof *orders), all = 1, some = 0;
    orders[0] = 1;
    for (int64_t i = 1; i <= change->a.count; i++) {
        int64_t top = change->b.count + i;
        for (int64_t u = most; u >= top; u--)
            orders[u] -= orders[u - top];
        for (int64_t u = i; u <= most; u++)
            orders[u] += orders[u - i];
        all *= (long double)top / (long double)i;
    }
    for (int64_t u = 0; u <= most; u++)
        some += orders[u];
    free(orders);
    return (double)(some / all);
}

/* Whether ranks could show a slowdown at this level at all. */
static bool ranks_suffice(const struct change *change, double level)
{
    return change->a.sorted && change->b.sorted && rank_tail(change, 0) <= level;
}

/* A few samples may agree by luck, so they are taken to be at least as noisy as is typical of the
 * sets of few samples in the comparison. */
static double typical_variance(struct change *const *changes, size_t count, double rank_level)
{
    double *variances = xcalloc(count + 1, sizeof *variances);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = changes[i];
        if (!isnan(change->low) && change->a.sorted && !ranks_suffice(change, rank_level))
            variances[found++] = (change->a.log_variance + change->b.log_variance) / 2;
    }
    double typical = found ? stats_median(variances, found).median : 0;
    free(variances);
    return typical;
}

size_t changes_gate(struct change *const *changes, size_t count, double limit)
{
    size_t tests = 0, marked = 0;
    for (size_t i = 0; i < count; i++)
        tests += !isnan(changes[i]->low);
    if (tests == 0)
        return 0;

    double rank_level = RANK_BUDGET / (double)tests, welch_level = WELCH_BUDGET / (double)tests;
    double least_variance = typical_variance(changes, count, rank_level);
    for (size_t i = 0; i < count; i++) {
        struct change *change = changes[i];
        if (!(change->ratio > 1 + limit && change->low > 1))
            continue;
        if (ranks_suffice(change, rank_level)) {
            change->regression = rank_tail(change, pairs_within(change, 1)) <= rank_level;
        } else {
            struct welch welch = welch_of(change, change->a.sorted ? least_variance : 0);
            change->regression =
                welch.difference > 0 &&
                student_tail(welch.difference / welch.error, welch.freedom) <= welch_level;
        }
        marked += change->regression;
    }
    return marked;
}
