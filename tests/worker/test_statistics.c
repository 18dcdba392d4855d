#include "tests/support/unit.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/stats.h"
#include "model/stopping.h"

#define EXPERIMENTS 4000

static void near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("%g is not within %g of %g", value, tolerance, expected);
}

static void test_the_sequence_is_splitmix64(void **state)
{
    (void)state;
    struct random random = {0};
    assert_true(random_next(&random) == UINT64_C(0xe220a8397b1dcdaf));
    assert_true(random_next(&random) == UINT64_C(0x6e789e6aa1b965f4));
    assert_true(random_next(&random) == random_at(0, 2));
}

static void test_normal_values_have_the_right_moments(void **state)
{
    (void)state;
    static double values[100000];
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = random_normal(&random);
    near(stats_mean(values, COUNT_OF(values)), 0, 0.02);
    near(stats_deviation(values, COUNT_OF(values)), 1, 0.02);
}

static void test_every_order_is_as_likely(void **state)
{
    (void)state;
    struct random random = {2};
    int seen[3][3] = {{0}};
    for (int round = 0; round < 6000; round++) {
        short items[] = {0, 1, 2};
        random_shuffle(&random, items, COUNT_OF(items), sizeof items[0]);
        assert_int_equal(1 << items[0] | 1 << items[1] | 1 << items[2], 7);
        seen[items[0]][items[1]]++;
    }
    for (int first = 0; first < 3; first++)
        for (int second = 0; second < 3; second++)
            near(seen[first][second], first == second ? 0 : 1000, 120);
}

static void test_quantiles_interpolate(void **state)
{
    (void)state;
    const double sorted[] = {10, 20, 40};
    near(stats_quantile(sorted, 3, 0), 10, 0);
    near(stats_quantile(sorted, 3, 0.75), 30, 0);
    near(stats_quantile(sorted, 3, 1), 40, 0);
    assert_true(isnan(stats_quantile(sorted, 0, 0.5)));
}

static void test_one_value_has_no_interval(void **state)
{
    (void)state;
    struct estimate estimate = stats_median((double[]){5}, 1);
    near(estimate.median, 5, 0);
    assert_true(isnan(estimate.low) && isnan(estimate.high) && isnan(stats_spread(estimate)));
}

static void test_intervals_have_the_ranks_of_the_sign_test(void **state)
{
    (void)state;
    static const size_t lowest_rank[][2] = {{6, 1},  {8, 1},    {9, 2},
                                            {20, 6}, {100, 40}, {1000, 469}};
    static double values[1000];
    for (size_t row = 0; row < COUNT_OF(lowest_rank); row++) {
        size_t count = lowest_rank[row][0], rank = lowest_rank[row][1];
        for (size_t i = 0; i < count; i++)
            values[i] = (double)(count - i);
        struct estimate estimate = stats_median(values, count);
        near(estimate.low, (double)rank, 0);
        near(estimate.high, (double)(count + 1 - rank), 0);
    }
}

static void test_intervals_hold_the_true_median(void **state)
{
    (void)state;
    static const size_t counts[] = {2, 3, 5, 6, 10, 50};
    struct random random = {3};
    for (size_t row = 0; row < COUNT_OF(counts); row++) {
        size_t count = counts[row];
        double skew = count < STATS_FEWEST_RANKED ? 0.05 : 1, values[50];
        int held = 0;
        for (int experiment = 0; experiment < EXPERIMENTS; experiment++) {
            for (size_t i = 0; i < count; i++)
                values[i] = exp(skew * random_normal(&random));
            struct estimate estimate = stats_median(values, count);
            assert_true(estimate.low >= 0);
            held += estimate.low <= 1 && estimate.high >= 1;
        }
        assert_in_range(held, EXPERIMENTS * 94 / 100, EXPERIMENTS * 99 / 100);
    }
}

/* Returns the number of trials, each of which takes `trial_ns`. */
static size_t run(struct stopping rule, double noise, int64_t trial_ns, enum stop expected)
{
    static double values[1000];
    struct random random = {4};
    size_t count = 0;
    enum stop stop = STOP_NOT_YET;
    while (!stop) {
        require(count < COUNT_OF(values));
        values[count++] = 1 + noise * random_normal(&random);
        stop = stopping_check(&rule, values, count, (int64_t)count * trial_ns);
    }
    assert_int_equal(stop, expected);
    return count;
}

static void test_each_way_to_stop(void **state)
{
    (void)state;
    struct stopping rule = stopping_default();
    assert_int_equal(run(rule, 0, 1, STOP_PRECISE), 10);
    assert_in_range(run(rule, 0.05, 1, STOP_PRECISE), 50, 400);
    assert_int_equal(run(rule, 0.5, 1, STOP_MAX_TRIALS), rule.max_trials);
    assert_int_equal(run(rule, 0.5, rule.max_time_ns / 20, STOP_MAX_TIME), 20);
    assert_int_equal(run(rule, 0, rule.max_time_ns * 10, STOP_MAX_TIME), rule.min_trials);
    rule.max_trials = 1;
    assert_int_equal(run(rule, 0, 1, STOP_MAX_TRIALS), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_sequence_is_splitmix64),
        cmocka_unit_test(test_normal_values_have_the_right_moments),
        cmocka_unit_test(test_every_order_is_as_likely),
        cmocka_unit_test(test_quantiles_interpolate),
        cmocka_unit_test(test_one_value_has_no_interval),
        cmocka_unit_test(test_intervals_have_the_ranks_of_the_sign_test),
        cmocka_unit_test(test_intervals_hold_the_true_median),
        cmocka_unit_test(test_each_way_to_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
