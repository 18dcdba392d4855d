#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/support/unit.h"

static void formats_round_to_three_digits(void **state)
{
    (void)state;
    assert_string_equal(format_time(999).text, "999 ns");
    assert_string_equal(format_time(5293400).text, "5.29 ms");
    assert_string_equal(format_time(999700).text, "1.00 ms");
    assert_string_equal(format_time(25610621473).text, "25.6 s");
    assert_string_equal(format_bytes(8 << 20).text, "8 MiB");
    assert_string_equal(format_bytes(174763).text, "170.7 KiB");
    assert_string_equal(format_count(-123456).text, "-123,456");
    assert_string_equal(format_count(INT64_MAX).text, "9,223,372,036,854,775,807");
    assert_string_equal(format_rate(4.4e12).text, "4400 GB/s");
    assert_string_equal(format_percent(0.123).text, "12.3%");
    assert_string_equal(format_ratio(412.3).text, "412x");
}

static void unknown_is_never_zero(void **state)
{
    (void)state;
    assert_string_equal(format_time(UNKNOWN).text, "-");
    assert_string_equal(format_bytes(UNKNOWN).text, "-");
    assert_string_equal(format_percent(real_of(UNKNOWN)).text, "-");
    assert_string_equal(format_percent(1e-6).text, "<0.1%");
    assert_false(known(add_known(UNKNOWN, UNKNOWN)));
    assert_false(known(integer_of(INFINITY)));
    assert_int_equal(add_known(UNKNOWN, 4), 4);
    assert_int_equal(add_known(INT64_MAX, 4), INT64_MAX);
}

static void sizes_read_as_people_write_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
        bool in_bytes;
    } good[] = {
        {"4096", 4096},    {" 10_000 ", 10000},       {"1e6", 1000000},     {"2^28", 1 << 28},
        {"1.5G", 3 << 29}, {"64MiB", 64 << 20, true}, {"4 kb", 4096, true}, {"0", 0}};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        int64_t value = -1;
        bool in_bytes = false;
        assert_true(parse_size(good[i].text, &value, &in_bytes));
        assert_int_equal(value, good[i].value);
        assert_int_equal(in_bytes, good[i].in_bytes);
    }
    static const char *const bad[] = {"100.000", "1.000B", "",     "-1",    "1.5", "M",
                                      "0x10",    "1MM",    "2^63", "1e999", "nan", "1 2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_size(bad[i], &(int64_t){0}, NULL));
}

static void durations_and_percentages(void **state)
{
    (void)state;
    int64_t ns = 0;
    double fraction = 0;
    assert_true(parse_duration("1.5min", &ns) && ns == 90000000000);
    assert_true(parse_duration("2", &ns) && ns == 2000000000);
    assert_false(parse_duration("2 weeks", &ns));
    assert_true(parse_percent("5 %", &fraction) && fabs(fraction - 0.05) < 1e-12);
    assert_false(parse_percent("five", &fraction));
}

static void every_printed_size_reads_back(void **state)
{
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 20000; i++) {
        int64_t size = (int64_t)(random_next(&random) >> 44 << random_next(&random) % 43),
                read = -1;
        assert_true(parse_size(format_size(size).text, &read, NULL));
        assert_int_equal(read, size);
    }
}

static void slips_are_near_and_other_words_are_not(void **state)
{
    (void)state;
    struct nearest slip = {.word = "PINEND"}, other = {.word = "banana"};
    static const char *const modes[] = {"managed", "pinned", "explicit"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        nearest_offer(&slip, modes[i]);
        nearest_offer(&other, modes[i]);
    }
    assert_string_equal(slip.best, "pinned");
    assert_true(nearest_is_close(&slip));
    assert_false(nearest_is_close(&other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_round_to_three_digits),
        cmocka_unit_test(unknown_is_never_zero),
        cmocka_unit_test(sizes_read_as_people_write_them),
        cmocka_unit_test(durations_and_percentages),
        cmocka_unit_test(every_printed_size_reads_back),
        cmocka_unit_test(slips_are_near_and_other_words_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
