#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/system.h"
#include "model/spool_format.h"
#include "tests/support/unit.h"

#define EVENT_COUNT 300

static struct arena arena;
static const char *folder;

static int set_up(void **state)
{
    (void)state;
    struct error err;
    folder = scratch_create(&arena, &err);
    return !folder;
}

static int tear_down(void **state)
{
    (void)state;
    scratch_remove(folder);
    arena_free(&arena);
    return 0;
}

static const char *spool_path(void)
{
    struct paths paths = folder_list(&arena, folder, SPOOL_SUFFIX);
    require(paths.count == 1);
    return paths.items[0];
}

/* Event number `index`, with values of every size and sign, and gaps. */
static struct event event_number(int64_t index)
{
    struct random random = {(uint64_t)index};
    union event_fields fields;
    for (size_t i = 0; i < EVENT_FIELDS; i++) {
        uint64_t bits = random_next(&random);
        fields.values[i] = bits % 4 ? (int64_t)(random_next(&random) >> bits / 4 % 64) : UNKNOWN;
    }
    return fields.event;
}

static int write_events(int64_t count)
{
    struct spool_writer *writer = spool_create(folder, "test");
    require(writer);
    for (int64_t i = 0; i < count; i++) {
        struct activity what = activity_blank(ACTIVITY_KERNEL);
        what.name = "kernel";
        what.grid_x = i % 100;
        struct event event = event_number(i);
        spool_put_event(writer, &what, &event);
    }
    spool_put_end(writer);
    return spool_close(writer);
}

/* Reads on from event number `next`, checking each, and returns the number of the one to come. */
static int64_t read_events(struct spool_reader *reader, int64_t next)
{
    struct spool_record record;
    struct error err;
    enum spool_status status;
    while ((status = spool_next(reader, &record, &err)) == SPOOL_RECORD &&
           record.kind == SPOOL_EVENT) {
        struct event expected = event_number(next);
        assert_memory_equal(&record.event, &expected, sizeof expected);
        assert_int_equal(record.activity->grid_x, next++ % 100);
    }
    assert_int_not_equal(status, SPOOL_DAMAGED);
    return next;
}

static struct spool_reader *open_spool(const char *path)
{
    struct error err;
    struct spool_reader *reader = spool_open(path, &err);
    require(reader);
    return reader;
}

static void rows_keep_values_and_gaps(void **state)
{
    (void)state;
    struct device device = device_blank();
    device.name = "GPU \xe4\xb8\xad";
    device.sm_count = 0;
    device.peak_bandwidth = 4.8e12;
    struct spool_writer *writer = spool_create(folder, "test");
    require(writer);
    spool_put_row(writer, &device_type, &device);
    assert_int_equal(spool_close(writer), 0);

    struct spool_reader *reader = open_spool(spool_path());
    struct spool_record record;
    struct error err;
    require(spool_next(reader, &record, &err) == SPOOL_RECORD && record.type == &device_type);
    struct device read = *(const struct device *)record.row;
    assert_string_equal(read.name, device.name);
    read.name = device.name;
    assert_memory_equal(&read, &device, sizeof read);
    assert_false(spool_ended(reader));
    spool_reader_close(reader);
}

static void a_growing_spool_is_read_from_any_cut(void **state)
{
    (void)state;
    assert_int_equal(write_events(EVENT_COUNT), 0);
    FILE *whole = fopen(spool_path(), "rb");
    const char *path = arena_printf(&arena, "%s/growing", folder);
    FILE *growing = fopen(path, "wb");
    require(whole && growing);
    struct spool_reader *reader = open_spool(path);
    int64_t next = 0;
    for (int byte; (byte = fgetc(whole)) != EOF;) {
        assert_false(spool_ended(reader));
        fputc(byte, growing);
        fflush(growing);
        next = read_events(reader, next);
    }
    assert_int_equal(next, EVENT_COUNT);
    assert_true(spool_ended(reader));
    spool_reader_close(reader);
    fclose(whole);
    fclose(growing);
}

static void damage_ends_the_reading_or_goes_unnoticed(void **state)
{
    (void)state;
    assert_int_equal(write_events(EVENT_COUNT), 0);
    const char *path = spool_path();
    struct stat status;
    FILE *file = fopen(path, "r+b");
    require(file && stat(path, &status) == 0);
    struct random random = {7};
    int noticed = 0;
    for (int round = 0; round < 300; round++) {
        off_t at =
            HEADER_SIZE + (off_t)(random_next(&random) % (uint64_t)(status.st_size - HEADER_SIZE));
        char before, noise = (char)random_next(&random);
        require(pread(fileno(file), &before, 1, at) == 1 &&
                pwrite(fileno(file), &noise, 1, at) == 1);
        struct spool_reader *reader = open_spool(path);
        struct spool_record record;
        struct error err;
        int records = 0;
        while (spool_next(reader, &record, &err) == SPOOL_RECORD)
            records++;
        assert_in_range(records, 0, EVENT_COUNT + 2);
        noticed += !spool_ended(reader);
        spool_reader_close(reader);
        require(pwrite(fileno(file), &before, 1, at) == 1);
    }
    assert_true(noticed > 0);
    fclose(file);
}

static void a_writer_out_of_room_leaves_the_cause(void **state)
{
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max});
    int failure = write_events(EVENT_COUNT);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(failure, EFBIG);

    struct spool_reader *reader = open_spool(spool_path());
    assert_in_range(read_events(reader, 0), 1, EVENT_COUNT - 1);
    assert_int_equal(spool_write_errno(reader), EFBIG);
    spool_reader_close(reader);
}

static void a_newer_format_is_refused(void **state)
{
    (void)state;
    assert_int_equal(write_events(1), 0);
    FILE *file = fopen(spool_path(), "r+b");
    require(file);
    fseek(file, HEADER_VERSION_AT, SEEK_SET);
    fputc(SPOOL_VERSION + 1, file);
    fclose(file);
    struct error err;
    assert_null(spool_open(spool_path(), &err));
    assert_contains(err.text, "newer umprof");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(rows_keep_values_and_gaps, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_growing_spool_is_read_from_any_cut, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_ends_the_reading_or_goes_unnoticed, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_writer_out_of_room_leaves_the_cause, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newer_format_is_refused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
