/* The promises of `compare`, on seeded data. */
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "compare/compare_stats.h"
#include "tests/support/unit.h"

#define TOLERANCE 0.02
#define NOISE 0.02
#define BASE_NS 1e5

typedef double (*distribution)(struct random *random);

static double gaussian(struct random *random)
{
    return BASE_NS * (1 + NOISE * random_normal(random));
}

static double long_tailed(struct random *random)
{
    return BASE_NS * (1 + 0.1 * exp(1.5 * random_normal(random)));
}

static double two_clocks(struct random *random)
{
    return BASE_NS * (random_below(random, 2) ? 1.3 : 1) * (1 + 0.002 * random_normal(random));
}

static double coarse_timer(struct random *random)
{
    return 1024 * round(4.5 + 0.3 * random_normal(random));
}

static const distribution distributions[] = {gaussian, long_tailed, two_clocks, coarse_timer};

struct experiment {
    distribution draw;
    size_t points, trials_a, trials_b;
    double slowdown; /* of the first point in B */
    double limit;
};

static struct timing draw_timing(struct arena *arena, struct random *random, distribution draw,
                                 size_t trials, double factor)
{
    double *values = arena_alloc(arena, trials, sizeof *values);
    for (size_t i = 0; i < trials; i++)
        values[i] = factor * draw(random);
    return timing_of_samples(values, trials);
}

/* The share of whole comparisons that raise an alarm. */
static double alarm_rate(struct experiment experiment, size_t comparisons, uint64_t seed)
{
    struct random random = {seed};
    size_t alarms = 0;
    for (size_t round = 0; round < comparisons; round++) {
        struct arena arena = {0};
        LIST(struct change *) changes = {0};
        for (size_t i = 0; i < experiment.points; i++) {
            struct timing a = draw_timing(&arena, &random, experiment.draw, experiment.trials_a, 1);
            struct timing b = draw_timing(&arena, &random, experiment.draw, experiment.trials_b,
                                          i == 0 ? 1 + experiment.slowdown : 1);
            struct change *change = arena_alloc(&arena, 1, sizeof *change);
            *change = change_between(a, b, TOLERANCE);
            *LIST_PUSH(&arena, changes) = change;
        }
        alarms += changes_gate(changes.items, changes.count, experiment.limit) > 0;
        arena_free(&arena);
    }
    return (double)alarms / (double)comparisons;
}

/* A limit of 0 is the hardest case: any difference counts if it seems real. */
static void one_distribution_rarely_alarms(void **state)
{
    (void)state;
    static const size_t trials[][2] = {{3, 3}, {5, 8}, {12, 12}, {6, 40}};
    static const size_t points[] = {1, 10, 100}, comparisons[] = {2000, 600, 150};
    for (size_t d = 0; d < COUNT_OF(distributions); d++) {
        for (size_t t = 0; t < COUNT_OF(trials); t++) {
            for (size_t p = 0; p < COUNT_OF(points); p++) {
                struct experiment experiment = {distributions[d], points[p], trials[t][0],
                                                trials[t][1]};
                double rate = alarm_rate(experiment, comparisons[p], d * 100 + t * 10 + p);
                if (rate > 0.05)
                    fail_msg("distribution %zu, %zu points, %zu and %zu trials: %.3f", d, points[p],
                             trials[t][0], trials[t][1], rate);
            }
        }
    }
}

static void thousands_of_points_rarely_alarm(void **state)
{
    (void)state;
    assert_true(alarm_rate((struct experiment){gaussian, 2000, 12, 12}, 60, 1) <= 0.05);
}

static void ten_percent_is_caught_among_many_points(void **state)
{
    (void)state;
    assert_true(alarm_rate((struct experiment){gaussian, 1, 5, 5, 0.1, 0.05}, 500, 2) >= 0.98);
    assert_true(alarm_rate((struct experiment){gaussian, 40, 10, 10, 0.1, 0.05}, 200, 3) >= 0.99);
    assert_true(alarm_rate((struct experiment){gaussian, 2000, 12, 12, 0.1, 0.05}, 20, 4) == 1);
}

static void three_trials_show_a_gross_slowdown(void **state)
{
    (void)state;
    assert_true(alarm_rate((struct experiment){gaussian, 40, 3, 3, 2, 0.05}, 100, 5) >= 0.9);
}

static void a_slowdown_within_the_limit_passes(void **state)
{
    (void)state;
    assert_true(alarm_rate((struct experiment){gaussian, 1, 100, 100, 0.03, 0.05}, 100, 6) == 0);
}

static void intervals_hold_the_true_ratio(void **state)
{
    (void)state;
    static const size_t trials[] = {2, 3, 4, 10, 60};
    const size_t rounds = 2000;
    struct random random = {7};
    for (size_t t = 0; t < COUNT_OF(trials); t++) {
        struct arena arena = {0};
        distribution draw = trials[t] > 3 ? long_tailed : gaussian;
        size_t held = 0;
        for (size_t round = 0; round < rounds; round++) {
            struct timing a = draw_timing(&arena, &random, draw, trials[t], 1);
            struct change change =
                change_between(a, draw_timing(&arena, &random, draw, trials[t], 1.5), TOLERANCE);
            held += change.low <= 1.5 && 1.5 <= change.high;
        }
        assert_in_range(held, rounds * 94 / 100, rounds * 99 / 100);
        arena_free(&arena);
    }
}

static enum verdict verdict_at(double factor, size_t trials)
{
    struct arena arena = {0};
    struct random random = {8};
    struct timing a = draw_timing(&arena, &random, gaussian, trials, 1);
    struct timing b = draw_timing(&arena, &random, gaussian, trials, factor);
    enum verdict verdict = change_between(a, b, TOLERANCE).verdict;
    arena_free(&arena);
    return verdict;
}

static void verdicts_follow_the_interval(void **state)
{
    (void)state;
    assert_int_equal(verdict_at(1.1, 20), VERDICT_SLOWER);
    assert_int_equal(verdict_at(0.9, 20), VERDICT_FASTER);
    assert_int_equal(verdict_at(1.005, 200), VERDICT_SAME);
    assert_int_equal(verdict_at(1, 2), VERDICT_INCONCLUSIVE);
    assert_int_equal(verdict_at(5, 1), VERDICT_INCONCLUSIVE);
}

/* Two samples a side with equal variance: Student's t with 2 degrees of freedom, 4.303. */
static void a_summary_gets_the_interval_of_its_extremes(void **state)
{
    (void)state;
    struct change change = change_between(timing_of_summary(2, 100, 99, 101),
                                          timing_of_summary(2, 200, 198, 202), TOLERANCE);
    assert_true(fabs(log(change.high / 2) - 4.303 * sqrt(2e-4)) < 1e-4);
    assert_true(
        isnan(change_between(timing_of_summary(1, 100, 100, 100), change.b, TOLERANCE).low));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_distribution_rarely_alarms),
        cmocka_unit_test(thousands_of_points_rarely_alarm),
        cmocka_unit_test(ten_percent_is_caught_among_many_points),
        cmocka_unit_test(three_trials_show_a_gross_slowdown),
        cmocka_unit_test(a_slowdown_within_the_limit_passes),
        cmocka_unit_test(intervals_hold_the_true_ratio),
        cmocka_unit_test(verdicts_follow_the_interval),
        cmocka_unit_test(a_summary_gets_the_interval_of_its_extremes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
