#include "study/run/attribute.h"
#include "study/run/tally.h"
#include "tests/support/unit.h"

#define MS INT64_C(1000000)
#define X_ADDRESS 0x1200
#define X_BYTES 0x400

static struct arena arena;
static struct attribution marks;

static void mark_trial(int64_t point, int64_t trial, int64_t start, const char *array_name)
{
    struct activity what = activity_blank(ACTIVITY_PHASE);
    struct event event = event_blank();
    what.point_id = point;
    event.trial = trial;
    for (what.phase = PHASE_CHECK; what.phase >= PHASE_PREPARE; what.phase--) {
        event.start_ns = start + (what.phase - PHASE_PREPARE) * MS;
        event.end_ns = event.start_ns + MS / 2;
        attribution_add(&marks, &what, &event, &arena);
    }
    what.kind = ACTIVITY_ARRAY;
    what.array = array_name;
    event.end_ns = start + 5 * MS;
    event.address = X_ADDRESS;
    event.bytes = X_BYTES;
    attribution_add(&marks, &what, &event, &arena);
}

/* Point 8 reuses the address of point 7's array. Their kernel phases start at 12 and 22 ms. */
static int set_up(void **state)
{
    (void)state;
    mark_trial(8, 1, 20 * MS, "y");
    mark_trial(7, 0, 10 * MS, "x");
    struct activity call = activity_blank(ACTIVITY_API);
    struct event event = event_blank();
    event.start_ns = 12 * MS + 1;
    event.correlation = 42;
    attribution_add(&marks, &call, &event, &arena);
    attribution_sort(&marks);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    arena_free(&arena);
    return 0;
}

static struct mark place(int64_t start_ns, int64_t address, int64_t bytes, int64_t correlation)
{
    struct mark found = {activity_blank(ACTIVITY_MIGRATION), event_blank()};
    found.event.start_ns = start_ns;
    found.event.address = address;
    found.event.bytes = bytes;
    found.event.correlation = correlation;
    attribute(&marks, &found.what, &found.event);
    return found;
}

static void finds_point_trial_phase_and_array(void **state)
{
    (void)state;
    struct mark found = place(23 * MS + 5, X_ADDRESS + 8, UNKNOWN, UNKNOWN);
    assert_int_equal(found.what.point_id, 8);
    assert_int_equal(found.event.trial, 1);
    assert_int_equal(found.what.phase, PHASE_TO_HOST);
    assert_string_equal(found.what.array, "y");
    assert_string_equal(place(12 * MS, X_ADDRESS, 4, UNKNOWN).what.array, "x");
}

static void allows_for_early_stamps_and_page_edges(void **state)
{
    (void)state;
    struct mark found = place(12 * MS - 20000, 0x1000, 0x1000, UNKNOWN);
    assert_int_equal(found.what.phase, PHASE_KERNEL);
    assert_string_equal(found.what.array, "x");
    assert_null(place(12 * MS, X_ADDRESS + X_BYTES, 4, UNKNOWN).what.array);
}

static void trusts_the_launching_call_over_the_gpu_clock(void **state)
{
    (void)state;
    assert_int_equal(place(11 * MS, UNKNOWN, UNKNOWN, 42).what.phase, PHASE_KERNEL);
    assert_int_equal(place(11 * MS, UNKNOWN, UNKNOWN, 43).what.phase, PHASE_TO_DEVICE);
}

static void leaves_the_rest_unattributed(void **state)
{
    (void)state;
    const int64_t times[] = {UNKNOWN, 0, MS, 17 * MS, 99 * MS};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        struct mark found = place(times[i], X_ADDRESS, 4, UNKNOWN);
        assert_false(known(found.what.point_id) || known(found.event.trial) || found.what.phase ||
                     found.what.array);
    }
}

static void count_fault(struct tally *tally, enum phase phase, int64_t trial, int64_t end_ns)
{
    struct activity what = activity_blank(ACTIVITY_GPU_FAULT);
    struct event event = event_blank();
    what.phase = phase;
    event.trial = trial;
    event.start_ns = 100;
    event.end_ns = end_ns;
    tally_add(tally, &what, &event);
}

static void a_figure_is_the_median_trial_and_zero_only_if_collected(void **state)
{
    (void)state;
    struct tally tally = {0};
    const int groups[] = {9, 2, 3};
    for (int trial = 0; trial < 3; trial++) {
        count_fault(&tally, PHASE_PREPARE, trial, 110);
        for (int i = 0; i < groups[trial]; i++)
            count_fault(&tally, PHASE_KERNEL, trial, 110);
    }
    enum signal_state states[SIGNAL_LIMIT] = {[SIGNAL_GPU_FAULTS] = STATE_TRUNCATED,
                                              [SIGNAL_CPU_FAULTS] = STATE_TRUNCATED,
                                              [SIGNAL_COPIES] = STATE_COLLECTED};
    struct point point = point_blank();
    point.traced_trials = 3;
    assert_false(known(tally_apply(&tally, states, &point)));
    assert_int_equal(point.gpu_fault_groups, 3);
    assert_int_equal(point.gpu_fault_ns, 30);
    assert_int_equal(point.copied_htod_bytes, 0);
    assert_false(known(point.cpu_faults) || known(point.migrated_htod_bytes));

    count_fault(&tally, PHASE_KERNEL, 0, UNKNOWN);
    point.traced_trials = 1;
    tally_apply(&tally, states, &point);
    assert_int_equal(point.gpu_fault_groups, 10);
    assert_false(known(point.gpu_fault_ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_point_trial_phase_and_array),
        cmocka_unit_test(allows_for_early_stamps_and_page_edges),
        cmocka_unit_test(trusts_the_launching_call_over_the_gpu_clock),
        cmocka_unit_test(leaves_the_rest_unattributed),
        cmocka_unit_test(a_figure_is_the_median_trial_and_zero_only_if_collected),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
