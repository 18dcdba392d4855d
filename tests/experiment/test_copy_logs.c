/* Comparing the data that two runs got back from the GPU. */
#include "base/random.h"
#include "experiment/outcome.h"
#include "tests/support/unit.h"

#define STEPS 4

static struct arena arena;

/* One float comes back in each step. */
static struct copy_logs logs_of(const float values[STEPS])
{
    struct copy_logs logs = {0};
    for (uint64_t i = 0; i < STEPS; i++)
        *LIST_PUSH(&arena, logs) =
            (struct copy_entry){{ENTRY_DOWNLOAD, i, .bytes = sizeof(float),
                                 .hash = (uint64_t)(values[i] * 1e7), .kept = sizeof(float)},
                                0,
                                (const char *)&values[i]};
    return logs;
}

static struct data_comparison compared(const float found[STEPS])
{
    static const float expected[STEPS] = {1, 2, 3, 4};
    struct copy_logs plain = logs_of(expected), changed = logs_of(found);
    return copy_logs_compare(&plain, NULL, &changed, (struct rounding){.on_purpose = 1e-3});
}

static void it_reads_on_only_until_a_result_disagrees(void **state)
{
    (void)state;
    struct data_comparison near = compared((float[]){1.0005F, 2, 3, 4.0001F});
    assert_int_equal(near.agreement.kind, AGREE_ROUNDED);
    assert_true(fabs(near.agreement.error - 5e-4) < 1e-6);
    assert_int_equal(near.bytes, STEPS * sizeof(float));
    assert_int_equal(compared((float[]){1.5F, 2, 3, 4}).agreement.kind, DISAGREE);
    struct data_comparison drifted = compared((float[]){1, 2.001F, 3.1F, 5});
    assert_int_equal(drifted.agreement.kind, DISAGREE);
    assert_int_equal(drifted.bytes, sizeof(float));
}

static void a_result_that_repeats_is_read_once(void **state)
{
    (void)state;
    struct copy_logs plain = logs_of((float[]){1, 1, 1, 1}),
                     changed = logs_of((float[]){1.0005F, 1.0005F, 1.0005F, 1.0005F});
    for (size_t i = 0; i + 1 < STEPS; i++)
        plain.items[i].data = changed.items[i].data = NULL;
    struct data_comparison found =
        copy_logs_compare(&plain, NULL, &changed, (struct rounding){.on_purpose = 1e-3});
    assert_int_equal(found.agreement.kind, AGREE_ROUNDED);
    assert_int_equal(found.bytes, STEPS * sizeof(float));
}

static enum agreement_kind beside_second_run(const float again[STEPS], const float found[STEPS],
                                             bool at_one_place)
{
    static const float expected[STEPS] = {1, 2, 3, 4};
    struct copy_logs logs[] = {logs_of(expected), logs_of(again), logs_of(found)};
    for (size_t i = 0; i < STEPS && !at_one_place; i++)
        logs[0].items[i].copy.address = i;
    return copy_logs_compare(&logs[0], &logs[1], &logs[2], (struct rounding){0}).agreement.kind;
}

static void a_sum_that_two_runs_share_by_chance_may_still_be_rounded(void **state)
{
    (void)state;
    const float rounded[] = {1, 2.0000005F, 3, 4};
    const float near[] = {1, 2, 3.0000005F, 4}, far[] = {1, 2, 3.01F, 4};
    assert_int_equal(beside_second_run(rounded, near, true), AGREE_ROUNDED);
    assert_int_equal(beside_second_run(rounded, near, false), DISAGREE);
    assert_int_equal(beside_second_run(rounded, far, true), DISAGREE);
}

static void a_race_that_strikes_now_and_then_is_not_blamed_on_the_fix(void **state)
{
    (void)state;
    const float mostly[] = {1, 6, 3.0000005F, 4.000001F}, once[] = {1, 6, 3, 4};
    const float rounded[] = {1, 2.0000005F, 3.0000005F, 4.000001F}, found[] = {3, 5, 8, 6};
    assert_int_equal(beside_second_run(mostly, found, false), AGREE_UNKNOWN);
    assert_int_equal(beside_second_run(once, found, false), DISAGREE);
    assert_int_equal(beside_second_run(rounded, found, false), DISAGREE);
}

#define SUMS 4000

/* Each step adds the same four doubles, in the order that the run's seed gives. */
static struct copy_logs logs_of_sums(uint64_t seed)
{
    struct random terms = {1}, order = {seed};
    struct copy_logs logs = {0};
    double *sums = arena_alloc(&arena, SUMS, sizeof *sums);
    for (uint64_t step = 0, bits; step < SUMS; step++) {
        double parts[4];
        for (int i = 0; i < 4; i++)
            parts[i] = 1 / (double)(3 + random_below(&terms, 1000000));
        for (uint64_t i = 0, first = random_below(&order, 4); i < 4; i++)
            sums[step] += parts[(first + i) % 4];
        memcpy(&bits, &sums[step], sizeof bits);
        *LIST_PUSH(&arena, logs) = (struct copy_entry){
            {ENTRY_DOWNLOAD, step, .bytes = sizeof bits, .hash = bits, .kept = sizeof bits},
            0,
            (const char *)&sums[step]};
    }
    return logs;
}

static void no_double_of_a_long_series_is_taken_for_two_numbers(void **state)
{
    (void)state;
    struct copy_logs logs[] = {logs_of_sums(2), logs_of_sums(3), logs_of_sums(4)};
    assert_int_equal(
        copy_logs_compare(&logs[0], &logs[1], &logs[2], (struct rounding){0}).agreement.kind,
        AGREE_ROUNDED);
    ((double *)logs[2].items[SUMS / 2].data)[0] *= 1 + 1e-9;
    logs[2].items[SUMS / 2].copy.hash = 0;
    assert_int_equal(
        copy_logs_compare(&logs[0], &logs[1], &logs[2], (struct rounding){0}).agreement.kind,
        DISAGREE);
}

struct totals {
    double sum;
    int32_t count;
    float mean;
    double squares;
};

static struct copy_logs logs_of_totals(uint64_t seed, int32_t count)
{
    struct copy_logs logs = logs_of_sums(seed);
    FOR_EACH (entry, logs) {
        struct totals *totals = arena_alloc(&arena, 1, sizeof *totals);
        *totals = (struct totals){*(const double *)entry->data, count, 1.5F, 0};
        totals->squares = totals->sum;
        entry->data = (const char *)totals;
        entry->copy.bytes = entry->copy.kept = sizeof *totals;
        entry->copy.hash += (uint64_t)count << 48;
    }
    return logs;
}

static void noisy_doubles_do_not_vouch_for_a_count_between_them(void **state)
{
    (void)state;
    for (int32_t count = 1000; count <= 1001; count++) {
        struct copy_logs logs[] = {logs_of_totals(2, 1000), logs_of_totals(3, 1000),
                                   logs_of_totals(2, count)};
        assert_int_equal(
            copy_logs_compare(&logs[0], &logs[1], &logs[2], (struct rounding){0}).agreement.kind,
            count == 1000 ? AGREE_EXACTLY : DISAGREE);
    }
}

#define ITERATIONS 40

/* A residual that is multiplied by `rate` in each step, and has the rounding of its seed. */
static struct copy_logs logs_of_residuals(double rate, uint64_t seed, double noise)
{
    struct random random = {seed};
    struct copy_logs logs = {0};
    float *values = arena_alloc(&arena, ITERATIONS, sizeof *values);
    for (uint64_t step = 0; step < ITERATIONS; step++) {
        values[step] =
            (float)(3 * pow(rate, (double)step) + noise * (double)random_below(&random, 100) / 100);
        *LIST_PUSH(&arena, logs) = (struct copy_entry){
            {ENTRY_DOWNLOAD, step, .bytes = sizeof(float),
             .hash = word_at((void *)&values[step], 0, sizeof(float)), .kept = sizeof(float)},
            0,
            (const char *)&values[step]};
    }
    return logs;
}

static enum agreement_kind of_residuals(struct copy_logs plain, struct copy_logs changed,
                                        unsigned formats)
{
    return copy_logs_compare(&plain, NULL, &changed, (struct rounding){formats, MOST_SLACK})
        .agreement.kind;
}

static void a_residual_that_dies_away_is_judged_by_the_size_that_it_fell_from(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed < 50; seed++) {
        double rate = 0.2 + 0.01 * (double)seed;
        struct copy_logs plain = logs_of_residuals(rate, seed, 1e-6),
                         rounded = logs_of_residuals(rate, seed + 99, 1e-6);
        assert_int_equal(of_residuals(plain, rounded, WIDE_FLOATS), AGREE_ROUNDED);
        assert_int_equal(of_residuals(plain, rounded, 0), DISAGREE);
        assert_int_equal(
            of_residuals(plain, logs_of_residuals(rate * 1.02, seed, 1e-6), WIDE_FLOATS), DISAGREE);
        assert_int_equal(of_residuals(plain, logs_of_residuals(rate, seed, 1e-3), WIDE_FLOATS),
                         DISAGREE);
    }
}

static void a_residual_that_stalls_is_no_rounding_even_on_purpose(void **state)
{
    (void)state;
    struct copy_logs plain = logs_of_residuals(0.5, 1, 1e-6),
                     stalled = logs_of_residuals(0.5, 1, 1e-2);
    assert_int_equal(
        copy_logs_compare(&plain, NULL, &stalled, (struct rounding){.on_purpose = 0.05})
            .agreement.kind,
        DISAGREE);
}

static void a_large_number_does_not_vouch_for_a_small_one_in_the_same_variable(void **state)
{
    (void)state;
    struct copy_logs logs[] = {logs_of_residuals(1, 1, 0), logs_of_residuals(1, 1, 0)};
    for (size_t run = 0; run < 2; run++)
        for (size_t step = 0; step < ITERATIONS; step++) {
            static const float cycle[] = {1e6F, 2e4F, 4e2F, 8};
            struct copy_entry *entry = &logs[run].items[step];
            *(float *)entry->data = cycle[step % 4] + (float)(run && step == ITERATIONS - 1);
            entry->copy.hash = (uint64_t) * (const float *)entry->data;
        }
    assert_int_equal(of_residuals(logs[0], logs[1], WIDE_FLOATS), DISAGREE);
}

static enum agreement_kind of_halves_from(const char *kernel)
{
    uint16_t expected[64], found[64];
    for (uint16_t i = 0; i < 64; i++) {
        expected[i] = (uint16_t)(0x3c00 + 7 * i);
        found[i] = (uint16_t)(expected[i] + (i % 3 == 0));
    }
    struct profile trace = {0};
    *LIST_PUSH(&arena, trace.activities) =
        (struct activity){.kind = ACTIVITY_KERNEL, .name = kernel};
    return difference_between(expected, NULL, found, sizeof found, rounding_of_rival(&trace)).kind;
}

static void another_program_may_round_halves_only_if_a_kernel_takes_them(void **state)
{
    (void)state;
    assert_int_equal(of_halves_from("product(__half const*, __half*)"), AGREE_ROUNDED);
    assert_int_equal(of_halves_from("second_half(short*)"), DISAGREE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_that_repeats_is_read_once),
        cmocka_unit_test(a_residual_that_dies_away_is_judged_by_the_size_that_it_fell_from),
        cmocka_unit_test(a_large_number_does_not_vouch_for_a_small_one_in_the_same_variable),
        cmocka_unit_test(another_program_may_round_halves_only_if_a_kernel_takes_them),
        cmocka_unit_test(a_residual_that_stalls_is_no_rounding_even_on_purpose),
        cmocka_unit_test(it_reads_on_only_until_a_result_disagrees),
        cmocka_unit_test(a_sum_that_two_runs_share_by_chance_may_still_be_rounded),
        cmocka_unit_test(no_double_of_a_long_series_is_taken_for_two_numbers),
        cmocka_unit_test(noisy_doubles_do_not_vouch_for_a_count_between_them),
        cmocka_unit_test(a_race_that_strikes_now_and_then_is_not_blamed_on_the_fix)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
