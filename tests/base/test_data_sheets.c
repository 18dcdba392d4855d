#include <math.h>

#include "base/memory.h"
#include "gpu/data_sheets.h"
#include "gpu/occupancy.h"
#include "tests/support/unit.h"

static struct device named(const char *name)
{
    struct device device = device_blank();
    device.name = name;
    return device;
}

static void knows_gpus_by_the_names_that_the_driver_gives(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int64_t sms;
    } gpus[] = {
        {"NVIDIA GH200 480GB", 132},
        {"NVIDIA B200", 148},
        {"NVIDIA GB200", 152},
        {"NVIDIA H100 NVL", 132},
        {"NVIDIA L40", 142},
        {"NVIDIA L4", 58},
        {"NVIDIA A30", 56},
        {"NVIDIA A10G", 80},
        {"NVIDIA GeForce RTX 3060", 28},
        {"NVIDIA GeForce RTX 3080 Ti", 80},
        {"NVIDIA GeForce RTX 4070 SUPER", 56},
        {"NVIDIA GeForce RTX 4070 Ti SUPER", 66},
        {"NVIDIA GeForce RTX 5070 Ti", 70},
        {"NVIDIA GeForce RTX 3050", UNKNOWN},
        {"NVIDIA GeForce RTX 4060 Laptop GPU", UNKNOWN},
        {"NVIDIA A30 MIG 1g.6gb", UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        struct device device = named(gpus[i].name);
        assert_int_equal(device_with_limits(&device).sm_count, gpus[i].sms);
    }
}

static void says_where_the_link_comes_from(void **state)
{
    (void)state;
    struct device device = named("NVIDIA GH200 480GB");
    assert_true(device_with_limits(&device).link_bandwidth == 450e9);
    assert_int_equal(link_source_of(&device), LINK_PUBLISHED);
    device = named("A GPU of next year");
    assert_true(isnan(device_with_limits(&device).link_bandwidth));
    assert_int_equal(link_source_of(&device), LINK_UNKNOWN);
    assert_int_equal(link_source_of(NULL), LINK_UNKNOWN);
    device.link_bandwidth = 31.5e9;
    assert_int_equal(link_source_of(&device), LINK_REPORTED);
}

static void knows_the_occupancy_of_every_blackwell(void **state)
{
    (void)state;
    static const int64_t cases[][3] = {{10, 3, 8}, {11, 0, 6}, {12, 1, 6}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct device device = device_blank();
        device.cc_major = cases[i][0];
        device.cc_minor = cases[i][1];
        assert_int_equal(occupancy_of(&device, 1, 256, 16, 0).blocks_per_sm, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_gpus_by_the_names_that_the_driver_gives),
        cmocka_unit_test(says_where_the_link_comes_from),
        cmocka_unit_test(knows_the_occupancy_of_every_blackwell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
