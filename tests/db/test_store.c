#include <math.h>

#include "db/event_writer.h"
#include "db/ingest.h"
#include "db/profile.h"
#include "db/store_private.h"
#include "tests/support/unit.h"

struct fixture {
    struct store *store;
    struct run run;
    struct ingest *ingest;
    struct profile *profile;
};

static void begin_run(struct fixture *f)
{
    f->run = run_blank();
    f->run.origin = ORIGIN_TRACE;
    f->run.status = RUN_COMPLETE;
    store_begin(f->store);
    run_create(f->store, &f->run);
    f->ingest = ingest_begin(f->store, f->run.id);
}

static struct profile *finish_run(struct fixture *f)
{
    struct error err;
    ingest_end(f->ingest);
    require(store_commit(f->store, &err));
    profile_free(f->profile);
    f->profile = profile_load(f->store, f->run.id, &err);
    require(f->profile);
    return f->profile;
}

static int set_up(void **state)
{
    struct error err;
    struct fixture *f = *state = xcalloc(1, sizeof *f);
    f->store = store_open_temporary(&err);
    return !f->store;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    profile_free(f->profile);
    store_close(f->store);
    free(f);
    return 0;
}

static void add_event(struct fixture *f, const struct activity *what, int64_t start, int64_t end)
{
    struct event event = event_blank();
    event.start_ns = start;
    event.end_ns = end;
    ingest_event(f->ingest, ingest_define(f->ingest, what), &event);
}

static void structs_descriptions_and_tables_agree(void **state)
{
    struct fixture *f = *state;
    for (const struct row_type *const *type = row_types; *type; type++) {
        size_t end = 0;
        for (size_t i = 0; i < (*type)->field_count; i++) {
            const struct field *field = &(*type)->fields[i];
            size_t size = field->type == FIELD_ENUM ? sizeof(int) : sizeof(int64_t);
            assert_int_equal(field->offset, (end + size - 1) / size * size);
            end = field->offset + size;
        }
        /* A point's last member is not stored. */
        assert_int_equal(end, *type == &point_type ? offsetof(struct point, gpu) : (*type)->size);
        assert_int_equal(store_run_text(f->store, "SELECT count(*) FROM pragma_table_info(?2)", 0,
                                        (*type)->table),
                         (*type)->field_count);
        struct arena arena = {0};
        struct error err;
        store_select(f->store, &arena, *type, "", 0);
        assert_true(store_ok(f->store, &err));
    }
}

static void totals_follow_events_in_any_order(void **state)
{
    struct fixture *f = *state;
    begin_run(f);
    struct activity kernel = activity_blank(ACTIVITY_KERNEL), copy = activity_blank(ACTIVITY_COPY);
    kernel.name = "_Z3addiPfS_";
    for (int64_t i = 200; i > 0; i--)
        add_event(f, &kernel, 1000 * i, 1001 * i);
    add_event(f, &copy, 5, 6);
    kernel.replayed = 1;
    add_event(f, &kernel, 900000, 999999);
    struct profile *profile = finish_run(f);

    struct activities sums =
        profile_group(profile, &profile->arena, KIND(ACTIVITY_KERNEL), BY_NAME);
    require(sums.count == 1);
    assert_string_equal(sums.items->name, "add(int, float*, float*)");
    assert_int_equal(sums.items->calls, 201);
    assert_int_equal(sums.items->timed_calls, 200);
    assert_int_equal(sums.items->total_ns, 200 * 201 / 2);
    assert_int_equal(sums.items->first_ns, 1);
    assert_int_equal(sums.items->max_ns, 200);
    assert_false(known(sums.items->bytes));
    assert_int_equal(profile->event_count, 202);

    struct event_cursor cursor = events_open(profile, KIND(ACTIVITY_KERNEL), EVENTS_BY_START);
    int64_t count = 0;
    while (events_next(&cursor))
        assert_int_equal(event_duration(&cursor.event), ++count <= 200 ? count : UNKNOWN);
    events_close(&cursor);
    assert_int_equal(count, 201);
}

static void no_rows_is_zero_only_where_collected(void **state)
{
    struct fixture *f = *state;
    begin_run(f);
    struct signal migrations = signal_blank(SIGNAL_MIGRATIONS, STATE_COLLECTED);
    struct signal faults = signal_blank(SIGNAL_GPU_FAULTS, STATE_COLLECTED);
    ingest_signal(f->ingest, &migrations);
    faults.dropped = 3;
    ingest_signal(f->ingest, &faults);
    faults.dropped = 0;
    ingest_signal(f->ingest, &faults);
    struct profile *profile = finish_run(f);
    struct unified unified = profile_unified(profile);
    assert_int_equal(unified.htod_bytes, 0);
    assert_int_equal(profile_signal(profile, SIGNAL_GPU_FAULTS), STATE_TRUNCATED);
    assert_false(known(unified.gpu_fault_groups));
    assert_false(known(unified.cpu_faults));
}

static void counters_are_weighted_by_launches(void **state)
{
    struct fixture *f = *state;
    begin_run(f);
    struct counter counter = counter_blank();
    counter.metric = "m";
    for (counter.launches = 1; counter.launches <= 3; counter.launches += 2) {
        counter.mean = counter.minimum = counter.maximum = 4 * (double)counter.launches;
        ingest_counter(f->ingest, &counter);
    }
    struct profile *profile = finish_run(f);
    require(profile->counters.count == 1);
    assert_true(fabs(profile->counters.items->mean - 10) < 1e-12);
    assert_int_equal(profile->counters.items->launches, 4);
}

static void events_stay_in_their_run_when_writers_take_turns(void **state)
{
    struct fixture *f = *state;
    struct activity copy = activity_blank(ACTIVITY_COPY);
    for (int run = 0; run < 2; run++) {
        begin_run(f);
        add_event(f, &copy, 1, 2);
        finish_run(f);
    }
    store_begin(f->store);
    store_run(f->store, "DELETE FROM event", 0);
    struct event_writer writers[2];
    for (int run = 1; run <= 2; run++)
        event_writer_begin(&writers[run - 1], f->store, run);
    struct event event = event_blank();
    const int turn = 2 * BATCH_EVENTS, each = 2 * turn;
    for (int i = 0; i < 2 * each; i++)
        event_writer_add(&writers[i / turn % 2], 1 + i / turn % 2, &event);
    for (int run = 1; run <= 2; run++) {
        event_writer_end(&writers[run - 1]);
        assert_int_equal(
            store_run(f->store,
                      "SELECT count(*) FROM event WHERE activity_id = ?1 AND " EVENTS_OF_RUN, run),
            each);
    }
    struct error err;
    assert_true(store_commit(f->store, &err));
}

static void deleting_a_run_spares_its_neighbours(void **state)
{
    struct fixture *f = *state;
    struct activity copy = activity_blank(ACTIVITY_COPY);
    for (int run = 0; run < 3; run++) {
        begin_run(f);
        add_event(f, &copy, 1, 2);
        finish_run(f);
    }
    run_delete(f->store, 2);
    assert_int_equal(store_run(f->store, "SELECT sum(id >> 32) FROM event", 0), 1 + 3);
    assert_int_equal(store_run(f->store, "SELECT count(*) FROM activity", 0), 2);
}

static void a_failure_undoes_its_transaction_only(void **state)
{
    struct fixture *f = *state;
    struct error err;
    begin_run(f);
    ingest_end(f->ingest);
    store_run(f->store, "no such statement", 0);
    assert_false(store_commit(f->store, &err));
    assert_int_equal(store_run(f->store, "SELECT count(*) FROM run", 0), 0);
}

static void nothing_can_be_added_to_a_deleted_run(void **state)
{
    struct fixture *f = *state;
    struct error err;
    begin_run(f);
    finish_run(f);
    run_delete(f->store, f->run.id);
    store_begin(f->store);
    struct ingest *ingest = ingest_begin(f->store, f->run.id);
    ingest_property(ingest, "late", "value");
    ingest_end(ingest);
    assert_false(store_commit(f->store, &err));
    assert_contains(err.text, "was deleted");
    assert_int_equal(store_run(f->store, "SELECT count(*) FROM property", 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(structs_descriptions_and_tables_agree, set_up, tear_down),
        cmocka_unit_test_setup_teardown(totals_follow_events_in_any_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_rows_is_zero_only_where_collected, set_up, tear_down),
        cmocka_unit_test_setup_teardown(counters_are_weighted_by_launches, set_up, tear_down),
        cmocka_unit_test_setup_teardown(events_stay_in_their_run_when_writers_take_turns, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(deleting_a_run_spares_its_neighbours, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_failure_undoes_its_transaction_only, set_up, tear_down),
        cmocka_unit_test_setup_teardown(nothing_can_be_added_to_a_deleted_run, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
