/* The table of metrics against CUPTI's own knowledge of each chip, which needs no GPU. */
#include "tests/support/unit.h"

#include "cupti/counters/plan.h"
#include "diagnose/cause.h"

/* One for each generation and memory system that both CUDA 12.9 and 13 know. */
static const char *const chips[] = {"TU104", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"};

static struct metric_list list;

static struct plan planned(const char *chip, const char *metrics, const char *events)
{
    struct error err;
    struct plan plan;

    memset(&list, 0, sizeof list);
    require(metric_list_add(&list, metrics, false, &err));
    require(!events || metric_list_add(&list, events, true, &err));
    require(plan_make(&plan, chip, NULL, &list) == CUPTI_SUCCESS);
    return plan;
}

static void every_chip_gives_every_name(void **state)
{
    struct arena arena = {0};

    (void)state;
    for (size_t c = 0; c < COUNT_OF(chips); c++) {
        struct plan plan =
            planned(chips[c], arena_printf(&arena, "all,%s", cause_counters(&arena)), "all");

        assert_true(plan.metric_count > metric_count);
        assert_non_null(plan.config);
        for (size_t i = 0; i < plan.metric_count; i++) {
            if (!plan.metrics[i].formula)
                fail_msg("%s lacks %s", chips[c], plan.metrics[i].name);
        }
        plan_free(&plan);
    }
    arena_free(&arena);
}

static void each_chip_gets_its_own_alternative(void **state)
{
    struct plan plan = planned("GH100", "dram_read_bytes", NULL);

    (void)state;
    require(plan.input_count == 1);
    assert_string_equal(plan.inputs[0], "dram__bytes_read.sum");
    plan_free(&plan);
    plan = planned("GB202", "dram_read_bytes", NULL);
    require(plan.input_count == 1);
    assert_string_equal(plan.inputs[0], "dram__bytes_op_read.sum");
    plan_free(&plan);
}

static void modern_names_get_units(void **state)
{
    const char *const units[] = {"B", "B/s", "%", "ns", NULL, NULL};
    struct plan plan = planned("GH100",
                               "dram__bytes.sum dram__bytes.sum.per_second "
                               "dram__bytes.sum.pct_of_peak_sustained_elapsed "
                               "gpu__time_duration.sum dram__bytes.sum.per_cycle_elapsed "
                               "smsp__inst_executed.sum",
                               NULL);

    (void)state;
    require(plan.metric_count == COUNT_OF(units));
    for (size_t i = 0; i < COUNT_OF(units); i++)
        assert_string_equal(plan.metrics[i].unit ? plan.metrics[i].unit : "",
                            units[i] ? units[i] : "");
    plan_free(&plan);
}

static void a_misspelt_modern_name_spoils_no_other(void **state)
{
    const char *const slips[][2] = {
        {"dram__byts_read.sum", "dram__bytes_read.sum"},
        {"dram__bytes_read.sum.per_secnd", "dram__bytes_read.sum.per_second"},
        {"dram__bytes_read", "dram__bytes_read.sum"},
        {"sm__throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    };
    struct plan plan = planned("GH100", "dram__byts_read.sum,ipc,dram__bytes_read", NULL);
    char nearest[METRIC_NAME_SIZE];

    (void)state;
    assert_null(plan.metrics[0].formula);
    assert_non_null(plan.metrics[1].formula);
    assert_null(plan.metrics[2].formula);
    assert_non_null(plan.config);
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        assert_true(plan_suggest(&plan, slips[i][0], nearest));
        assert_string_equal(nearest, slips[i][1]);
    }
    plan_free(&plan);
}

static void nothing_known_gives_no_config(void **state)
{
    struct plan plan = planned("GH100", "no__such.sum", NULL);

    (void)state;
    assert_null(plan.config);
    plan_free(&plan);
    assert_int_not_equal(plan_make(&plan, "XY999", NULL, &list), CUPTI_SUCCESS);
    plan_free(&plan);
}

static size_t names_listed, names_described;

static void count_name(const char *name, const char *description)
{
    names_listed += metric_is_modern(name) && strlen(name) < METRIC_NAME_SIZE;
    names_described += strcmp(name, "dram__bytes_read.sum") == 0 && strstr(description, "DRAM");
}

static void modern_names_are_listed(void **state)
{
    struct plan plan = planned("GH100", "ipc", NULL);

    (void)state;
    plan_list_names(&plan, count_name);
    assert_true(names_listed > 1000);
    assert_int_equal(names_described, 1);
    plan_free(&plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_chip_gives_every_name),
        cmocka_unit_test(each_chip_gets_its_own_alternative),
        cmocka_unit_test(modern_names_get_units),
        cmocka_unit_test(a_misspelt_modern_name_spoils_no_other),
        cmocka_unit_test(nothing_known_gives_no_config),
        cmocka_unit_test(modern_names_are_listed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
