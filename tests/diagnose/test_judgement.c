/* Which finding leads, how sure it is, a fix's cost, and what is worth a change. */
#include <string.h>

#include "tests/diagnose/made_lines.h"

static double gain_without_local_memory(int64_t blocks)
{
    double used = fmin(1, (double)blocks / SMS);
    begin();
    add_launch(blocks, 256);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", 1e7);
    add_counter(DRAM_PERCENT, 0.01);
    add_counter(ISSUE_PERCENT, 10 * used);
    return finding_with(diagnose_one(), &cause_local_memory)->kernel_gain.ratio;
}

static void a_fix_inside_a_kernel_gains_nothing_from_idle_sms(void **state)
{
    (void)state;
    assert_near(gain_without_local_memory(1), gain_without_local_memory(100000), 0.01);
}

static enum confidence confidence_in_waits(int64_t kernel_ns)
{
    start_program();
    for (int step = 0; step < 200; step++) {
        launch(KERNEL, kernel_ns);
        copy(DIRECTION_DTOH, MEMORY_PAGEABLE, 8, US);
    }
    add_counter(DRAM_PERCENT, 62);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "synchronization");
    return first(diagnosis)->confidence;
}

static void gaps_that_are_short_beside_the_kernels_are_not_the_sure_answer(void **state)
{
    (void)state;
    assert_int_equal(confidence_in_waits(12 * US), CONFIDENCE_HIGH);
    assert_int_equal(confidence_in_waits(28 * US), CONFIDENCE_MEDIUM);
}

static struct diagnosis repeat(int64_t launches, int64_t blocks, int64_t threads, int64_t ns)
{
    begin();
    add_totals(shaped(KERNEL, blocks, threads), launches, launches * ns, UNKNOWN);
    return diagnose_one();
}

static void a_kernel_is_judged_by_its_total_time(void **state)
{
    (void)state;
    assert_first(repeat(250, 2, 256, 8 * US), "too-few-threads");
    assert_first(repeat(1, 2, 256, 8 * US), "none");
}

static void one_block_of_16_threads_does_not_diverge(void **state)
{
    (void)state;
    begin();
    add_totals(shaped(KERNEL, 1, 16), 100, 100 * (12 * US), UNKNOWN);
    add_counter("warp_execution_efficiency", 20);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "too-few-threads");
    assert_lacks(diagnosis, &cause_divergence);
}

static void one_block_with_some_faults_first_lacks_threads(void **state)
{
    (void)state;
    begin();
    add_totals(shaped(KERNEL, 1, 256), 1, 14 * MS, UNKNOWN);
    add_totals(moving(ACTIVITY_MIGRATION, DIRECTION_HTOD, REASON_FAULT), 48, MS, 8 * MIB);
    add_totals(moving(ACTIVITY_GPU_FAULT, 0, 0), 12, 4 * MS, UNKNOWN);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "too-few-threads");
    /* Each gain leaves the other's time. */
    assert_true(first(diagnosis)->kernel_gain.best_ns >= 4 * MS);
    assert_true(finding_with(diagnosis, &cause_page_faults)->kernel_gain.best_ns >= 9 * MS);
}

static void most_threads_without_work_are_an_oversized_grid(void **state)
{
    (void)state;
    const double warps = 100000 * 8;
    for (int working = 24; working <= 26; working += 2) {
        begin();
        add_launch(100000, 256);
        add_counter("inst_executed", warps * 9);
        add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", warps * working / 100);
        assert_int_equal(finding_with(diagnose_one(), &cause_oversized_grid) != NULL,
                         working == 24);
    }
}

static void a_kernel_at_the_peak_of_memory_is_so_at_any_number_of_launches(void **state)
{
    (void)state;
    for (int64_t launches = 1; launches <= 10000; launches *= 100) {
        begin();
        add_totals(moving(ACTIVITY_COPY, DIRECTION_HTOD, 0), 2, 50 * MS, 900 * 1000 * 1000);
        add_totals(shaped(KERNEL, 100000, 256), launches, launches * MS, UNKNOWN);
        struct diagnosis diagnosis = diagnose_one();
        assert_true(launches == 1 || finding_with(diagnosis, &cause_bandwidth_bound));
        assert_true(launches < 10000 || diagnosis.worth_changing == WORTH_NOTHING);
    }
}

static void only_a_unit_near_its_peak_is_saturated(void **state)
{
    (void)state;
    for (int percent = 65; percent <= 85; percent += 20) {
        begin();
        add_launch(100000, 256);
        add_counter(DRAM_PERCENT, percent);
        struct diagnosis diagnosis = diagnose_one();
        assert_int_equal(strstr(first(diagnosis)->headline, "saturates") != NULL, percent == 85);
        assert_int_equal(diagnosis.worth_changing, percent == 85 ? WORTH_NOTHING : WORTH_UNKNOWN);
    }
}

static void a_loop_that_polls_waits(void **state)
{
    (void)state;
    for (int asks = 0; asks < 2; asks++) {
        start_program();
        for (int step = 0; step < 200; step++) {
            launch(KERNEL, 10 * US);
            while (program.now < all_done())
                asks ? call("cudaStreamQuery", US) : compute(US);
            compute(4 * US);
        }
        struct diagnosis diagnosis = diagnose_one();
        assert_first(diagnosis, "synchronization");
        assert_lacks(diagnosis, &cause_launch_overhead);
    }
}

static void an_estimate_is_a_range_of_two_digits(void **state)
{
    (void)state;
    const struct finding *found = first(repeat(1, 1, 256, 10 * MS));
    const struct gain *gain = &found->kernel_gain;
    assert_true(1 < gain->low && gain->low < gain->ratio && gain->ratio < gain->high);
    assert_contains(found->outlook, ROUGH(gain->low));
    assert_string_equal(ROUGH(1.04), "1.0x");
    assert_string_equal(ROUGH(9.96), "10x");
    assert_string_equal(ROUGH(2014), "2,000x");
}

static void a_series_of_grids_leads_with_its_knee(void **state)
{
    (void)state;
    const int64_t runs[][2] = {{1, 9000}, {64, 300}, {800, 100}, {6400, 101}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        begin();
        add_totals(shaped(KERNEL, runs[i][0], 256), 1, runs[i][1] * US, UNKNOWN);
        end();
    }
    assert_contains(first(diagnose_runs())->headline, "work gains nothing beyond 800 blocks");
}

static void a_kernel_that_shares_a_finding_is_not_marked_fixed(void **state)
{
    (void)state;
    for (int64_t small_ms = 10; small_ms >= 2; small_ms -= 8) {
        begin();
        add_totals(shaped("large()", 1, 256), 1, 20 * MS, UNKNOWN);
        add_totals(shaped("small()", 2, 256), 1, small_ms * MS, UNKNOWN);
        end();
    }
    struct diagnosis pair = diagnose_runs();
    FOR_EACH (found, pair.findings)
        assert_false(found->mended);
}

static void the_answer_is_about_the_kernel_that_was_asked_about(void **state)
{
    (void)state;
    begin();
    set_property("kernels", "small");
    add_totals(shaped("large()", 1, 256), 1, 100 * MS, UNKNOWN);
    add_totals(shaped("small()", 100000, 33), 1, MS, UNKNOWN);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "partial-warps");
    assert_non_null(finding_with(diagnosis, &cause_too_few_threads));
}

static void a_check_on_the_cpu_does_not_hide_the_gain_of_a_lone_kernel(void **state)
{
    (void)state;
    start_program();
    copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 64 * MIB, 10 * MS);
    compute(90 * MS);
    launch_blocks(KERNEL, 1, 2 * MS);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "too-few-threads");
    assert_int_equal(diagnosis.worth_changing, WORTH_CHANGING);
}

/* The only copy takes 50 times as long as the only kernel. */
static struct diagnosis conflicts_after_one_copy(int64_t stall_samples)
{
    struct site hot = line_of("solver.cu", 1, 600), stalled = line_of("solver.cu", 2, 400);
    stalled.stall = "mio_throttle";
    stalled.stall_samples = stall_samples;
    start_program();
    copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 400 * MIB, 50 * MS);
    launch(KERNEL, MS);
    ingest_site(bench.ingest, &hot);
    ingest_site(bench.ingest, &stalled);
    double cycles = 1e6, of_all = cycles * (double)made_gpu("").sm_count;
    add_counter("sm__cycles_elapsed.avg", cycles);
    add_counter("sm__cycles_active.avg", cycles);
    add_counter(OF_PEAK("l1tex__throughput"), 88);
    add_counter(ISSUE_PERCENT, 72);
    add_counter("shared_ld_bank_conflict", 0.28 * of_all);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 0.8 * of_all);
    return diagnose_one();
}

static void a_counted_kernel_comes_before_a_copy_that_is_made_once(void **state)
{
    (void)state;
    struct diagnosis diagnosis = conflicts_after_one_copy(300);
    assert_first(diagnosis, "bank-conflicts");
    assert_non_null(finding_with(diagnosis, &cause_copy_dominated));
    assert_contains(first(diagnosis)->advice, "at line 2");
}

static void a_limit_is_not_the_sure_answer_beside_a_far_longer_copy(void **state)
{
    (void)state;
    for (int timed = 0; timed < 2; timed++) {
        start_program();
        copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 400 * MIB, 50 * MS);
        launch(KERNEL, 2 * MS);
        add_counter("sm__cycles_elapsed.avg", 2e6);
        add_counter("sm__cycles_active.avg", 2e6);
        add_counter(ISSUE_PERCENT, 94);
        add_counter(OF_PEAK("sm__inst_executed_pipe_xu"), 25);
        if (timed)
            call("cudaEventElapsedTime", US);
        struct diagnosis diagnosis = diagnose_one();
        assert_first(diagnosis, "compute-bound");
        assert_int_equal(first(diagnosis)->confidence, timed ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM);
    }
}

static struct diagnosis one_pass(bool times_copies)
{
    start_program();
    if (times_copies)
        call("cudaEventRecord", US);
    copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 80 * MIB, 8 * MS);
    if (!times_copies)
        call("cudaEventRecord", US);
    record(called(ACTIVITY_OVERHEAD, "Lazy function loading"), program.now, 400 * US, UNKNOWN,
           UNKNOWN);
    compute(400 * US);
    launch(KERNEL, 500 * US);
    call("cudaEventRecord", US);
    wait_in("cudaEventSynchronize", US);
    call("cudaEventElapsedTime", US);
    return diagnose_one();
}

static void copies_inside_the_programs_timer_are_not_set_up(void **state)
{
    (void)state;
    assert_non_null(finding_with(one_pass(false), &cause_startup));
    struct diagnosis timed = one_pass(true);
    assert_first(timed, "copy-dominated");
    assert_int_equal(first(timed)->confidence, CONFIDENCE_HIGH);
    assert_null(finding_with(timed, &cause_startup));
}

static void the_range_of_a_launch_loop_holds_the_gain_of_a_graph(void **state)
{
    (void)state;
    start_program();
    for (int step = 0; step < 2000; step++)
        launch_blocks(KERNEL, 8, 1300);
    struct diagnosis diagnosis = diagnose_one();
    const struct finding *found = first(diagnosis);
    assert_first(diagnosis, "launch-overhead");
    assert_true(found->least_ratio > 1 && found->total_gain.low < found->least_ratio);
    assert_true(found->most_ratio > 2 * found->total_gain.ratio &&
                found->total_gain.high > found->most_ratio);
}

static void a_trifling_kernel_with_no_clear_problem_does_not(void **state)
{
    (void)state;
    start_program();
    copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 4000 * MIB, 500 * MS);
    launch(KERNEL, MS);
    add_counter("sm__cycles_elapsed.avg", 1e6);
    add_counter("sm__cycles_active.avg", 1e6);
    add_counter("achieved_occupancy", 0.9);
    add_counter(DRAM_PERCENT, 17);
    add_counter(ISSUE_PERCENT, 29);
    add_counter(OF_PEAK("l1tex__throughput"), 20);
    add_counter(OF_PEAK("lts__throughput"), 20);
    add_counter(OF_PEAK("sm__throughput"), 29);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "copy-dominated");
    assert_non_null(finding_with(diagnosis, &cause_latency_bound));
}

static void a_line_that_seldom_stalls_is_not_blamed(void **state)
{
    (void)state;
    assert_null(strstr(first(conflicts_after_one_copy(50))->advice, "at line"));
}

static void a_kernel_that_waits_for_its_launches_is_not_first_told_to_be_faster(void **state)
{
    (void)state;
    start_program();
    for (int step = 0; step < 2000; step++) {
        launch_blocks(KERNEL, 16, 3200);
        compute(1300);
    }
    add_counter("sm__cycles_elapsed.avg", 5000);
    add_counter("sm__cycles_active.avg", 1000);
    assert_first(diagnose_one(), "launch-overhead");
}

static struct diagnosis kernel_and_then_the_cpu(int64_t cpu_ns)
{
    start_program();
    launch_blocks(KERNEL, 1, 2 * MS);
    synchronize();
    compute(cpu_ns);
    call("cudaFree", CALL_NS);
    return diagnose_one();
}

static void far_longer_work_of_the_cpu_around_the_gpus_is_mentioned(void **state)
{
    (void)state;
    struct diagnosis diagnosis = kernel_and_then_the_cpu(2000 * MS);
    require(diagnosis.notes.count == 1);
    assert_contains(diagnosis.notes.items[0], "2.00 ms of the run. The program spends 2.00 s");
    forget_runs();
    assert_int_equal(kernel_and_then_the_cpu(200 * MS).notes.count, 0);
}

static void
a_kernel_is_not_the_sure_answer_beside_a_thousand_times_as_much_work_of_the_cpu(void **state)
{
    (void)state;
    for (int64_t host_ns = 20 * MS; host_ns <= 2000 * MS; host_ns *= 100) {
        start_program();
        copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 1024, 5 * US);
        compute(host_ns);
        launch_blocks(KERNEL, 4, 200 * US);
        struct diagnosis diagnosis = diagnose_one();
        assert_first(diagnosis, "too-few-threads");
        assert_int_equal(first(diagnosis)->confidence,
                         host_ns > 20 * MS ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_counted_kernel_comes_before_a_copy_that_is_made_once),
        BENCH_TEST(copies_inside_the_programs_timer_are_not_set_up),
        BENCH_TEST(the_range_of_a_launch_loop_holds_the_gain_of_a_graph),
        BENCH_TEST(a_limit_is_not_the_sure_answer_beside_a_far_longer_copy),
        BENCH_TEST(a_kernel_is_not_the_sure_answer_beside_a_thousand_times_as_much_work_of_the_cpu),
        BENCH_TEST(a_trifling_kernel_with_no_clear_problem_does_not),
        BENCH_TEST(a_kernel_that_waits_for_its_launches_is_not_first_told_to_be_faster),
        BENCH_TEST(far_longer_work_of_the_cpu_around_the_gpus_is_mentioned),
        BENCH_TEST(a_fix_inside_a_kernel_gains_nothing_from_idle_sms),
        BENCH_TEST(gaps_that_are_short_beside_the_kernels_are_not_the_sure_answer),
        BENCH_TEST(a_line_that_seldom_stalls_is_not_blamed),
        BENCH_TEST(a_kernel_is_judged_by_its_total_time),
        BENCH_TEST(one_block_of_16_threads_does_not_diverge),
        BENCH_TEST(one_block_with_some_faults_first_lacks_threads),
        BENCH_TEST(most_threads_without_work_are_an_oversized_grid),
        BENCH_TEST(a_kernel_at_the_peak_of_memory_is_so_at_any_number_of_launches),
        BENCH_TEST(only_a_unit_near_its_peak_is_saturated),
        BENCH_TEST(a_loop_that_polls_waits),
        BENCH_TEST(an_estimate_is_a_range_of_two_digits),
        BENCH_TEST(a_series_of_grids_leads_with_its_knee),
        BENCH_TEST(a_kernel_that_shares_a_finding_is_not_marked_fixed),
        BENCH_TEST(the_answer_is_about_the_kernel_that_was_asked_about),
        BENCH_TEST(a_check_on_the_cpu_does_not_hide_the_gain_of_a_lone_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
