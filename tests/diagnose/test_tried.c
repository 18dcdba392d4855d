/* What a tried fix does to the findings. */
#include "base/text.h"
#include "diagnose/tried.h"
#include "model/fixes.h"
#include "tests/diagnose/made_experiment.h"

static const struct finding *try_launch(const char *outcome, const char *after)
{
    sweep_grid_stride();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "launch");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, outcome);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, after);
    end();
    return finding_with(diagnose_runs(), &cause_too_few_threads);
}

static void a_tried_fix_claims_only_what_was_measured_and_checked(void **state)
{
    (void)state;
    const struct finding *helps = try_launch(OUTCOME_CHECKED, "100,101,99,102,98");
    assert_int_equal(helps->gain_kind, GAIN_MEASURED);
    assert_int_equal(helps->total_gain.best_ns, 100);
    assert_true(helps->total_gain.low > 9 && helps->total_gain.high < 11);
    assert_contains(helps->outlook, "95% interval");
    const struct finding *loses = try_launch(OUTCOME_CHECKED, "1001,1020,980,1005,990");
    assert_true(loses->fix_lost && !loses->code && loses->gain_kind == GAIN_UNKNOWN);
    const struct finding *noisy = try_launch(OUTCOME_CHECKED, "500,2000,700,1500,990");
    assert_true(!noisy->fix_lost && noisy->gain_kind != GAIN_MEASURED);
    assert_contains(noisy->details.items[noisy->details.count - 1], "does not clearly help");
    const struct finding *differs = try_launch(OUTCOME_DIFFERS, "100,101,99,102,98");
    assert_true(differs->fix_lost && differs->gain_kind == GAIN_UNKNOWN);
}

static const char *advice_beside_sweep(const char *after)
{
    forget_runs();
    sweep_grid_stride();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "warp-stride");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    set_property(PROPERTY_FIX_ADVICE, "Share it.");
    add_rounds(ROUND_BEFORE, "100000,101000,99000,100500,99500");
    add_rounds(ROUND_AFTER, after);
    end();
    return finding_with(diagnose_runs(), &cause_too_few_threads)->advice;
}

static void a_fix_replaces_the_best_launch_only_if_it_gains_more(void **state)
{
    (void)state;
    assert_string_equal(advice_beside_sweep("500,505,495,502,498"), "Share it.");
    assert_false(has_mark(advice_beside_sweep("5000,5050,4950,5020,4980"), "Share it."));
}

static struct finding with_other_registers(int64_t blocks, int64_t registers, int64_t local_bytes)
{
    struct activity kernel = shaped(KERNEL, blocks, 256);
    kernel.registers = registers;
    kernel.local_bytes = local_bytes;
    kernel.static_shared = kernel.dynamic_shared = 0;
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(kernel, 10, 10 * MS, UNKNOWN);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "registers");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    set_property(PROPERTY_FIX_ADVICE, "Bound it.");
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "700,707,693,704,696");
    end();
    struct finding first = diagnose_runs().findings.items[0];
    assert_int_equal(first.gain_kind, GAIN_MEASURED);
    return first;
}

static void a_gain_from_other_registers_names_only_a_cause_that_the_kernel_can_have(void **state)
{
    (void)state;
    assert_ptr_equal(with_other_registers(64 * WAVE, 32, 16).cause, &cause_local_memory);
    assert_ptr_equal(with_other_registers(64 * WAVE, 64, 0).cause, &cause_low_occupancy);
    assert_ptr_equal(with_other_registers(64 * WAVE, 32, 0).cause, &cause_latency_bound);
    struct finding small = with_other_registers(8, 32, 0);
    assert_ptr_equal(small.cause, &cause_too_few_threads);
    assert_string_equal(small.advice, "Bound it.");
    assert_true(text_starts(small.sequel, "Give work more threads"));
}

static void a_small_gain_from_fewer_registers_does_not_confirm_local_memory(void **state)
{
    (void)state;
    struct activity kernel = shaped(KERNEL, 64 * WAVE, 256);
    kernel.registers = 100;
    kernel.local_bytes = 112;
    kernel.static_shared = kernel.dynamic_shared = 0;
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(kernel, 10, 10 * MS, UNKNOWN);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    kernel.registers = 80;
    kernel.local_bytes = 192;
    add_totals(kernel, 10, 9 * MS, UNKNOWN);
    set_property(PROPERTY_FIX, "registers");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "880,887,873,884,876");
    end();
    struct diagnosis diagnosis = diagnose_runs();
    const struct finding *occupancy = finding_with(diagnosis, &cause_low_occupancy);
    assert_int_equal(occupancy->gain_kind, GAIN_MEASURED);
    assert_int_equal(occupancy->confidence, CONFIDENCE_MEDIUM);
    assert_int_not_equal(finding_with(diagnosis, &cause_local_memory)->gain_kind, GAIN_MEASURED);
}

static void trace_copies(void)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    struct activity upload = activity_blank(ACTIVITY_COPY);
    upload.name = "upload";
    upload.direction = DIRECTION_HTOD;
    add_totals(upload, 100, 400 * MS, INT64_C(1) << 30);
    add_totals(shaped(KERNEL, 64 * WAVE, 256), 100, 10 * MS, UNKNOWN);
    end();
}

static enum gain_kind gain_after_noisy_pinning(const char *after)
{
    trace_copies();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "pin");
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, after);
    end();
    const struct finding *found = finding_with(diagnose_runs(), &cause_copy_dominated);
    assert_contains(found->advice, "Pin the host's buffers");
    return found->gain_kind;
}

static void a_noisy_trial_that_shows_no_gain_leaves_no_estimate(void **state)
{
    (void)state;
    assert_int_equal(gain_after_noisy_pinning("500,2000,700,1500,1010"), GAIN_UNKNOWN);
    assert_int_not_equal(gain_after_noisy_pinning("300,2000,500,1500,700"), GAIN_UNKNOWN);
}

static void a_cap_on_registers_that_lost_time_is_not_advised(void **state)
{
    (void)state;
    struct activity kernel = shaped(KERNEL, 64 * WAVE, 256);
    kernel.registers = 128;
    kernel.static_shared = kernel.dynamic_shared = 0;
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(kernel, 10, 10 * MS, UNKNOWN);
    add_counter(DRAM_PERCENT, 2);
    add_counter(ISSUE_PERCENT, 20);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "registers");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "1600,1610,1590,1605,1595");
    end();
    struct diagnosis diagnosis = diagnose_runs();
    assert_first(diagnosis, "low-occupancy");
    assert_contains(diagnosis.findings.items[0].advice, "Do not cap");
}

static void each_changed_kernel_is_listed_with_its_own_gain(void **state)
{
    (void)state;
    const char *const roles[] = {ROLE_TRACE, ROLE_BASELINE, ROLE_TRIED};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        begin_role(ORIGIN_TRACE, roles[i]);
        add_totals(shaped(KERNEL, 64 * WAVE, 256), 10, (i == 2 ? 10 : 30) * MS, UNKNOWN);
        add_totals(shaped("other()", 64 * WAVE, 256), 10, 10 * MS, UNKNOWN);
        if (i < 2)
            end();
    }
    set_property(PROPERTY_FIX, "fast-math");
    set_property(PROPERTY_FIX_KERNELS, KERNEL "\nother()");
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "500,505,495,502,498");
    end();
    struct diagnosis diagnosis = diagnose_runs();
    assert_string_equal(diagnosis.kernels.items[0].tried, "3.00x with fast-math");
    assert_string_equal(diagnosis.kernels.items[1].tried, "no gain from fast-math");
}

static struct finding with_warp_sums(const char *after)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 64 * WAVE, 256), 10, 10 * MS, UNKNOWN);
    add_counter("lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed", 80);
    add_counter("lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed", 2);
    add_counter(DRAM_PERCENT, 1);
    add_counter(ISSUE_PERCENT, 1);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "aggregate");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1001,999,1000,1000");
    add_rounds(ROUND_AFTER, after);
    end();
    struct diagnosis diagnosis = diagnose_runs();
    assert_first(diagnosis, "atomic-contention");
    assert_int_equal(diagnosis.worth_changing, WORTH_CHANGING);
    return diagnosis.findings.items[0];
}

static void a_fix_that_gains_little_does_not_hide_a_large_estimate(void **state)
{
    (void)state;
    assert_int_equal(with_warp_sums("100,100,100,100,100").gain_kind, GAIN_MEASURED);
    const char *const small[] = {"930,930,931,929,930", "1000,1001,999,1000,1000"};
    for (size_t i = 0; i < COUNT_OF(small); i++) {
        struct finding found = with_warp_sums(small[i]);
        assert_int_equal(found.gain_kind, GAIN_ESTIMATE);
        assert_contains(found.advice, "add them up in shared memory");
    }
}

static void a_kernels_fix_saves_no_more_than_its_kernel_does(void **state)
{
    static const int64_t spans[] = {76000, 65000, 77000, 64000, 75000, 66000};
    struct timed_round rounds[COUNT_OF(spans)];
    struct arena *arena = &bench.arena;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        rounds[i] = timed_round_blank();
        rounds[i].side = i % 2 ? ROUND_AFTER : ROUND_BEFORE;
        rounds[i].span_ns = spans[i];
        rounds[i].kernel_ns = i % 2 ? 600 : 1000;
    }
    unsigned launch = FIX_BIT(FIX_LAUNCH), with_pin = launch | FIX_BIT(FIX_PIN);
    assert_int_equal(lround(rounds_total(rounds, COUNT_OF(rounds), launch, arena).b.typical),
                     75600);
    assert_int_equal(lround(rounds_total(rounds, COUNT_OF(rounds), with_pin, arena).b.typical),
                     65000);
    assert_true(rounds_hide_saving(rounds, COUNT_OF(rounds), launch, arena));
    assert_false(rounds_hide_saving(rounds, COUNT_OF(rounds), with_pin, arena));
    for (size_t i = 0; i < COUNT_OF(rounds); i += 2)
        rounds[i].kernel_ns = 11000;
    assert_int_equal(lround(rounds_total(rounds, COUNT_OF(rounds), launch, arena).b.typical),
                     65000);
    assert_false(rounds_hide_saving(rounds, COUNT_OF(rounds), launch, arena));
}

/* The spans are noisy and alike on both sides, and the fix halves the kernel. */
static struct diagnosis halve_kernel(const char *fix, const char *outcome, int64_t kernel_ns)
{
    static const int64_t spans[] = {100000, 101000, 92000, 93000, 110000, 111000};
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, fix);
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, outcome);
    set_property(PROPERTY_FIX_CHANGE, "The change.");
    set_property(PROPERTY_FIX_CHECK, "The check.");
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        struct timed_round round = timed_round_blank();
        round.side = i % 2 ? ROUND_AFTER : ROUND_BEFORE;
        round.position = (int64_t)i / 2;
        round.span_ns = spans[i];
        round.kernel_ns = i % 2 ? kernel_ns / 2 : kernel_ns;
        ingest_round(bench.ingest, &round);
    }
    end();
    return diagnose_runs();
}

static void only_a_small_saving_is_worked_out_where_noise_hides_it(void **state)
{
    (void)state;
    trace_program(4, 8 * MS);
    struct finding small = halve_kernel("warp-stride", OUTCOME_CHECKED, 4000).findings.items[0];
    assert_int_equal(small.gain_kind, GAIN_MEASURED);
    assert_int_equal(small.total_gain.best_ns, 98000);
    assert_contains(small.gain_remark, "worked out");
    trace_program(4, 8 * MS);
    struct diagnosis large = halve_kernel("warp-stride", OUTCOME_CHECKED, 30000);
    assert_int_equal(large.tried.items[0].total.best_ns, 101000);
}

static void an_unchecked_fix_says_first_why(void **state)
{
    (void)state;
    trace_program(4, 8 * MS);
    assert_contains(halve_kernel("reuse", OUTCOME_UNCHECKED, 4000).tried.items[0].summary,
                    "is not claimed as a gain. The check. The change.");
}

static void a_sum_that_was_stored_too_often_is_a_limit_of_the_cache(void **state)
{
    (void)state;
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 64 * WAVE, 256), 10, 10 * MS, UNKNOWN);
    add_counter("lts__throughput.avg.pct_of_peak_sustained_elapsed", 85);
    add_counter(DRAM_PERCENT, 1);
    add_counter(ISSUE_PERCENT, 10);
    end();
    struct diagnosis diagnosis = halve_kernel("local-sum", OUTCOME_CHECKED, 4000);
    assert_first(diagnosis, "cache-bound");
    assert_int_equal(diagnosis.findings.items[0].gain_kind, GAIN_MEASURED);
    assert_lacks(diagnosis, &cause_latency_bound);
}

static struct finding first_with_fast_math(const char *after)
{
    forget_runs();
    trace_program(4, 8 * MS);
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "fast-math");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    set_property(PROPERTY_FIX_ADVICE, "Divide less exactly.");
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, after);
    end();
    return diagnose_runs().findings.items[0];
}

static void only_a_large_gain_overturns_a_clear_problem_of_its_kernel(void **state)
{
    (void)state;
    struct finding modest = first_with_fast_math("700,707,693,704,696");
    assert_ptr_equal(modest.cause, &cause_too_few_threads);
    assert_string_equal(modest.advice, "Divide less exactly.");
    assert_true(text_starts(modest.sequel, "Give work more threads"));
    assert_true(text_starts(modest.gain_remark, "The results agree."));
    assert_ptr_equal(first_with_fast_math("200,202,198,201,199").cause, &cause_compute_bound);
}

static struct finding at_limit_of_l1_with(const char *fix)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 64 * WAVE, 256), 10, 10 * MS, UNKNOWN);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_elapsed", 85);
    add_counter(DRAM_PERCENT, 1);
    add_counter(ISSUE_PERCENT, 10);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, fix);
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "850,858,842,854,846");
    end();
    return diagnose_runs().findings.items[0];
}

static void a_small_gain_overturns_a_limit_that_its_cause_explains(void **state)
{
    (void)state;
    assert_ptr_equal(at_limit_of_l1_with("pad").cause, &cause_bank_conflicts);
    assert_ptr_equal(at_limit_of_l1_with("specialize").cause, &cause_cache_bound);
}

static struct finding with_shared_loops(int64_t threads)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 64 * WAVE, threads), 10, 10 * MS, UNKNOWN);
    add_counter("warp_execution_efficiency", 100.0 / 32);
    end();
    return halve_kernel("warp-stride", OUTCOME_CHECKED, 40000).findings.items[0];
}

static void a_fix_for_several_causes_takes_the_one_that_was_seen(void **state)
{
    (void)state;
    struct finding lone = with_shared_loops(1), guessed = with_shared_loops(256);
    assert_ptr_equal(lone.cause, &cause_partial_warps);
    assert_int_equal(lone.gain_kind, GAIN_MEASURED);
    assert_ptr_equal(guessed.cause, &cause_load_imbalance);
    assert_int_equal(guessed.confidence, CONFIDENCE_MEDIUM);
}

static bool is_aside(const char *fix, bool in_why)
{
    trace_program(4, 8 * MS);
    begin_role(ORIGIN_TRACE, in_why ? ROLE_LINES : ROLE_BASELINE);
    end();
    return halve_kernel(fix, OUTCOME_NOT_APPLIED, 4000).tried.items[0].is_aside;
}

static void a_failed_fix_is_explained_if_it_was_asked_for_or_serves_the_answer(void **state)
{
    (void)state;
    assert_true(is_aside("no-wait", true));
    assert_false(is_aside("no-wait", false));
    assert_false(is_aside("warp-stride", true));
}

static const struct finding *launch_with_float(const char *after)
{
    try_launch(OUTCOME_CHECKED, "100,101,99,102,98");
    for (int together = 0; together < 2; together++) {
        begin_role(ORIGIN_TRACE, ROLE_TRIED);
        set_property(PROPERTY_FIX, together ? "launch,float" : "float");
        set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
        set_property(PROPERTY_FIX_ADVICE, "Write 2.0f.");
        add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
        add_rounds(ROUND_AFTER, together ? after : "1000,1010,990,1005,995");
        end();
    }
    return finding_with(diagnose_runs(), &cause_too_few_threads);
}

static void a_gain_mentions_a_combination_that_gains_clearly_more(void **state)
{
    (void)state;
    const struct finding *better = launch_with_float("50,51,49,52,48");
    assert_string_equal(better->sequel, "With float too, the gain is 20.0x. Write 2.0f.");
    const struct finding *same = launch_with_float("98,99,97,100,96");
    assert_false(has_mark(same->gain_remark, "float") || has_mark(same->sequel, "float"));
}

static void a_second_fix_of_the_host_is_given_with_its_edit(void **state)
{
    static const char *const fixes[][3] = {{"pin", "Pin them.", "500,505,495,502,498"},
                                           {"resident", "Keep them there.", "600,606,594,603,597"},
                                           {"pin,resident", NULL, "100,101,99,102,98"}};
    (void)state;
    trace_copies();
    for (size_t i = 0; i < COUNT_OF(fixes); i++) {
        begin_role(ORIGIN_TRACE, ROLE_TRIED);
        set_property(PROPERTY_FIX, fixes[i][0]);
        set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
        if (fixes[i][1])
            set_property(PROPERTY_FIX_ADVICE, fixes[i][1]);
        add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
        add_rounds(ROUND_AFTER, fixes[i][2]);
        end();
    }
    const struct finding *found = finding_with(diagnose_runs(), &cause_copy_dominated);
    assert_string_equal(found->sequel, "With resident too, the gain is 10.0x. Keep them there.");
}

/* For a loop over its grid that is fastest with so many blocks of 32. */
static struct finding with_best_launch(int64_t blocks, int64_t ns)
{
    trace_program(4 * WAVE, 1000 * US);
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(4 * WAVE, 256, 1000 * US, POINT_OK, true), MEASURE_LOOPS, 1);
    add_shape(blocks, 32, ns, POINT_OK, false);
    end();
    return diagnose_runs().findings.items[0];
}

static void a_launch_of_few_threads_is_only_for_that_size(void **state)
{
    (void)state;
    assert_contains(with_best_launch(SMS, 300 * US).advice, "only data of this size");
    assert_false(has_mark(with_best_launch(4 * WAVE - SMS, 300 * US).advice, "this size"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_tried_fix_claims_only_what_was_measured_and_checked),
        BENCH_TEST(a_fix_replaces_the_best_launch_only_if_it_gains_more),
        BENCH_TEST(a_gain_from_other_registers_names_only_a_cause_that_the_kernel_can_have),
        BENCH_TEST(a_small_gain_from_fewer_registers_does_not_confirm_local_memory),
        BENCH_TEST(a_noisy_trial_that_shows_no_gain_leaves_no_estimate),
        BENCH_TEST(a_cap_on_registers_that_lost_time_is_not_advised),
        BENCH_TEST(each_changed_kernel_is_listed_with_its_own_gain),
        BENCH_TEST(a_fix_that_gains_little_does_not_hide_a_large_estimate),
        BENCH_TEST(a_kernels_fix_saves_no_more_than_its_kernel_does),
        BENCH_TEST(only_a_small_saving_is_worked_out_where_noise_hides_it),
        BENCH_TEST(a_failed_fix_is_explained_if_it_was_asked_for_or_serves_the_answer),
        BENCH_TEST(a_gain_mentions_a_combination_that_gains_clearly_more),
        BENCH_TEST(only_a_large_gain_overturns_a_clear_problem_of_its_kernel),
        BENCH_TEST(a_small_gain_overturns_a_limit_that_its_cause_explains),
        BENCH_TEST(a_fix_for_several_causes_takes_the_one_that_was_seen),
        BENCH_TEST(a_second_fix_of_the_host_is_given_with_its_edit),
        BENCH_TEST(a_launch_of_few_threads_is_only_for_that_size),
        BENCH_TEST(an_unchecked_fix_says_first_why),
        BENCH_TEST(a_sum_that_was_stored_too_often_is_a_limit_of_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
