/* The limits of kernels from a plain trace, from names and from partial sets of counters. Whole
 * sets are in test_textbook.c. */
#include <string.h>

#include "tests/diagnose/made_run.h"

#define SGEMM "ampere_sgemm_128x64_tn"
#define ADD \
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>()"

static struct diagnosis built_with(const char *name, int64_t local_bytes, int64_t debug_build)
{
    struct activity kernel = shaped(name, 100000, 256);
    kernel.local_bytes = local_bytes;
    kernel.debug_build = debug_build;
    begin();
    add_totals(kernel, 1, MS, UNKNOWN);
    return diagnose_one();
}

static void a_plain_trace_shows_debug_builds_and_local_memory(void **state)
{
    (void)state;
    assert_first(built_with("work()", 400, 1), "debug-build");
    assert_lacks(built_with("work()", 400, 1), &cause_local_memory);
    assert_first(built_with("work()", 48, 0), "local-memory");
    assert_int_equal(first(built_with("work()", 48, 0))->confidence, CONFIDENCE_MEDIUM);
    assert_first(built_with("work()", 40, 0), "cannot-tell"); /* sin() */
    assert_first(built_with("cub::DeviceRadixSort()", 400, 0), "cannot-tell");
    assert_first(built_with("work()", UNKNOWN, UNKNOWN), "cannot-tell");
}

/* Twelve shapes of a library's kernel take `percent` of the time, and the user's own the rest. */
static struct diagnosis family(const char *name, int64_t percent, bool python)
{
    begin();
    if (python)
        ingest_property(bench.ingest, PROPERTY_LANGUAGE, LANGUAGE_PYTHON);
    for (int64_t shape = 0; shape < 12; shape++)
        add_totals(shaped(name, 4000 + shape, 256), 1, percent * MS, UNKNOWN);
    if (python && !strstr(name, "cupy"))
        add_totals(shaped(ADD, 1, 256), 1, US, UNKNOWN);
    add_totals(shaped("own()", 100000, 256), 1, 12 * (100 - percent) * MS, UNKNOWN);
    return diagnose_one();
}

static void library_kernels_are_judged_as_a_family(void **state)
{
    (void)state;
    const struct finding *found = first(family(SGEMM, 77, true));
    assert_string_equal(found->cause->name, "compute-bound");
    assert_string_equal(first(family(SGEMM, 77, false))->headline,
                        "FP32 matrix products without tensor cores take 77% of the kernel time.");
    assert_contains(found->code, "torch.");
    assert_contains(first(family(SGEMM, 77, false))->advice, "cublasSetMathMode");
    assert_first(family(SGEMM, 24, true), "cannot-tell");
    assert_first(family("sgemm_naive(float*)", 77, false), "cannot-tell");
    assert_first(family("volta_dgemm_128x64_nn", 77, false), "double-precision");
    assert_contains(first(family("nvjet_sm90_tst_256x128", 77, true))->headline, "already in use");
    assert_contains(first(family(ADD, 77, true))->code, "torch.compile");
    assert_contains(first(family("cupy_add__float32_float32_float32", 77, true))->code,
                    "cupy.fuse");
}

static struct diagnosis scatter(const char *name, double active_share)
{
    begin();
    add_totals(shaped(name, 100000, 256), 1, MS, UNKNOWN);
    add_counter("sm__cycles_elapsed.avg", 1e6);
    add_counter("sm__cycles_active.avg", 1e6 * active_share);
    add_counter("gld_efficiency", 12.5);
    add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 1e6 * SMS * active_share / 40);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 1e6 * SMS * active_share * 0.8);
    return diagnose_one();
}

static void the_cause_that_gains_most_comes_first(void **state)
{
    (void)state;
    assert_first(scatter("work()", 0.99), "uncoalesced");
    assert_first(scatter("work()", 0.03), "load-imbalance");
    assert_lacks(scatter("work()", 0.03), &cause_uncoalesced);
}

static void one_busy_sm_may_be_a_long_row_or_too_little_work(void **state)
{
    (void)state;
    const struct finding *alone = first(scatter("work()", 1.0 / SMS));
    assert_int_equal(alone->confidence, CONFIDENCE_MEDIUM);
    assert_contains(alone->advice, "is in one block");
    assert_contains(first(scatter("work()", 0.1))->advice, "pieces of one size");
}

static void nobody_is_asked_to_change_a_librarys_kernel(void **state)
{
    (void)state;
    const struct finding *found = first(scatter("cusparse::csrmv_kernel()", 0.99));
    assert_null(found->code);
    assert_contains(found->advice, "The library");
    assert_lacks(scatter("ncclDevKernel_AllReduce()", 0.99), &cause_uncoalesced);
}

static struct diagnosis use(double dram, double l1, double sm)
{
    begin();
    add_launch(100000, 256);
    add_counter(OF_PEAK("gpu__dram_throughput"), dram);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_active", l1);
    add_counter(OF_PEAK("sm__throughput"), sm);
    return diagnose_one();
}

static void the_speed_of_light_section_is_enough_for_a_limit(void **state)
{
    (void)state;
    assert_first(use(85, 30, 20), "bandwidth-bound");
    assert_first(use(5, 96, 96), "cache-bound"); /* the SM's figure is its load pipe */
    assert_int_equal(first(use(5, 96, 96))->confidence, CONFIDENCE_MEDIUM);
    assert_first(use(5, 30, 90), "compute-bound");
    assert_first(use(30, 30, 59), "latency-bound");
    assert_first(use(30, NAN, 30), "cannot-tell");
    assert_contains(first(use(5, 96, 40))->evidence, "L1 and shared memory, at 96%");
}

static void stalls_in_cycles_give_the_main_reason(void **state)
{
    (void)state;
    begin();
    add_launch(100000, 256);
    add_counter(DRAM_PERCENT, 80);
    add_counter("smsp__average_warp_latency_per_inst_issued.ratio", 40);
    add_counter("smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio", 30);
    assert_contains(first(diagnose_one())->evidence, "waiting at a barrier (75%");
}

static struct diagnosis waiting(double l1_hits)
{
    begin();
    add_launch(100000, 256);
    add_counter(DRAM_PERCENT, 5);
    add_counter(OF_PEAK("l1tex__throughput"), 50);
    add_counter(ISSUE_PERCENT, 30);
    add_counter("l1tex__t_sector_hit_rate.pct", l1_hits);
    add_counter("stall_memory_dependency", 70);
    return diagnose_one();
}

static void a_kernel_that_waits_for_the_same_data_is_told_to_keep_it(void **state)
{
    (void)state;
    assert_first(waiting(90), "cache-bound");
    assert_contains(first(waiting(90))->headline, "again and again");
    assert_first(waiting(10), "latency-bound");
}

static struct diagnosis gathering(double waiting_percent)
{
    begin();
    add_launch(100000, 256);
    add_counter(DRAM_PERCENT, 2);
    add_counter(OF_PEAK("l1tex__throughput"), 15);
    add_counter(OF_PEAK("lts__throughput"), 15);
    add_counter(ISSUE_PERCENT, 40);
    add_counter("sm__cycles_elapsed.avg", 1e5);
    add_counter("gld_efficiency", 35);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 0.6e5 * SMS);
    add_counter("stall_memory_dependency", waiting_percent);
    add_counter("smsp__warp_issue_stalled_lg_throttle_per_warp_active.pct", 0);
    return diagnose_one();
}

static void scattered_loads_cost_no_more_than_the_warps_wait_for_them(void **state)
{
    (void)state;
    assert_int_equal(finding_with(gathering(80), &cause_uncoalesced)->confidence, CONFIDENCE_HIGH);
    struct diagnosis busy_otherwise = gathering(15);
    FOR_EACH (found, busy_otherwise.findings)
        assert_true(found->cause != &cause_uncoalesced || found->confidence == CONFIDENCE_LOW);
}

static struct diagnosis lanes(int64_t threads, double percent)
{
    begin();
    add_launch(100000, threads);
    add_counter("warp_execution_efficiency", percent);
    return diagnose_one();
}

static void lanes_without_a_thread_do_not_diverge(void **state)
{
    (void)state;
    assert_first(lanes(256, 69), "divergence");
    assert_lacks(lanes(256, 71), &cause_divergence);
    assert_lacks(lanes(16, 50), &cause_divergence);
}

static void instructions_weigh_kernels_that_have_no_time(void **state)
{
    (void)state;
    begin();
    bench.kernel.name = "tiny()";
    add_counter("inst_executed", 1e3);
    add_counter("warp_execution_efficiency", 10);
    bench.kernel.name = "main()";
    add_counter("inst_executed", 1e9);
    add_counter("dram_utilization", 9);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "bandwidth-bound");
    assert_lacks(diagnosis, &cause_divergence);
}

static struct diagnosis doubles_on(int64_t cc_minor)
{
    struct device device = made_gpu("Made-up GPU");
    device.cc_minor = cc_minor;
    begin_on(ORIGIN_TRACE, device);
    add_totals(shaped("step(double*)", 100000, 256), 1, MS, UNKNOWN);
    return diagnose_one();
}

static void doubles_are_a_suspicion_where_they_are_slow(void **state)
{
    (void)state;
    assert_first(doubles_on(6), "cannot-tell");
    assert_non_null(finding_with(doubles_on(6), &cause_double_precision));
    assert_lacks(doubles_on(0), &cause_double_precision);
}

static const char *trial_for_doubles(const char *kernel)
{
    begin();
    add_totals(shaped(kernel, 100000, 256), 1, MS, UNKNOWN);
    add_counter(ISSUE_PERCENT, 60);
    add_counter(OF_PEAK("sm__pipe_fp64_cycles_active"), 80);
    return finding_with(diagnose_one(), &cause_double_precision)->experiment;
}

static void floats_are_tried_where_only_single_arguments_are_doubles(void **state)
{
    (void)state;
    assert_string_equal(trial_for_doubles("step(int*, double, double)"), "float");
    assert_null(trial_for_doubles("step(double*, double)"));
    assert_null(trial_for_doubles("step(double const*, int*)"));
    assert_null(trial_for_doubles("step(double2*)"));
}

static struct diagnosis passes(int count, int64_t calls_of_last)
{
    static const char *const names[] = {"scale()", "shift()", "clamp()"};
    begin();
    for (int i = 0; i < count; i++) {
        int64_t calls = i == count - 1 ? calls_of_last : 10;
        add_totals(shaped(names[i], 100000, 256), calls, calls * MS, UNKNOWN);
        add_counter(DRAM_PERCENT, 80);
    }
    return diagnose_one();
}

static void kernels_at_the_peak_of_memory_are_promised_nothing(void **state)
{
    (void)state;
    for (int count = 1; count <= 3; count += 2) {
        struct diagnosis streams = passes(count, 10);
        FOR_EACH (found, streams.findings)
            assert_int_equal(found->gain_kind, GAIN_UNKNOWN);
    }
}

static void a_faster_kernel_at_the_same_limit_gets_its_measured_gain(void **state)
{
    (void)state;
    for (int64_t ms = 3; ms >= 1; ms -= 2) {
        begin();
        add_totals(shaped("work()", 100000, 256), 1, ms * MS, UNKNOWN);
        add_counter(ISSUE_PERCENT, 90);
        end();
    }
    const struct finding *found = first(diagnose_runs());
    assert_false(found->mended);
    assert_int_equal(found->gain_kind, GAIN_MEASURED);
    assert_float_equal((float)found->kernel_gain.ratio, 3, 0.01);
}

/* Its blocks end as fast as the GPU can start them. */
static struct diagnosis tiny_blocks(const char *name, int64_t allocated, double dram_percent)
{
    struct device device = made_gpu("Made-up GPU");
    struct activity allocation = activity_blank(ACTIVITY_ALLOCATE);
    device.clock_khz = 1000000;
    allocation.memory = MEMORY_DEVICE;
    begin_on(ORIGIN_TRACE, device);
    add_totals(allocation, 1, UNKNOWN, allocated);
    add_totals(shaped(name, 800000, 128), 1, MS, UNKNOWN);
    if (!isnan(dram_percent)) {
        add_counter(DRAM_PERCENT, dram_percent);
        add_counter(OF_PEAK("l1tex__throughput"), 20);
        add_counter(ISSUE_PERCENT, 20);
    }
    return diagnose_one();
}

static void tiny_blocks_are_the_answer_only_where_the_user_can_gain_from_larger_ones(void **state)
{
    (void)state;
    const char *cupy = "cupy_add__float32_float32_float32";
    assert_first(tiny_blocks("work()", 200 * MIB, NAN), "latency-bound");
    assert_first(tiny_blocks("work()", 2000 * MIB, NAN), "cannot-tell");
    assert_first(tiny_blocks("work()", 2000 * MIB, 40), "latency-bound");
    assert_first(tiny_blocks(cupy, 200 * MIB, NAN), "bandwidth-bound");
    assert_first(tiny_blocks(cupy, 200 * MIB, 40), "bandwidth-bound");
    assert_lacks(tiny_blocks(cupy, 200 * MIB, 40), &cause_latency_bound);
}

static struct diagnosis conflict_beside_memory(double peak)
{
    struct device device = made_gpu("Made-up GPU");
    device.peak_bandwidth = peak;
    begin_on(ORIGIN_TRACE, device);
    add_launch(100000, 256);
    add_counter(DRAM_PERCENT, 60);
    add_counter(OF_PEAK("l1tex__throughput"), 90);
    add_counter("sm__cycles_active.avg", 1e6);
    add_counter("shared_ld_bank_conflict", 0.7e6 * SMS);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 0.76e6 * SMS);
    return diagnose_one();
}

static double gain_without_conflicts(int64_t blocks)
{
    double used = fmin(1, (double)blocks / SMS);
    begin();
    add_launch(blocks, 1024);
    add_counter(OF_PEAK("sm__pipe_fma_cycles_active"), 40 * used);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_active", 95);
    add_counter("sm__cycles_active.avg", 1e6 * used);
    add_counter("shared_ld_bank_conflict", 0.9e6 * SMS * used);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 0.95e6 * SMS * used);
    const struct finding *found = finding_with(diagnose_one(), &cause_bank_conflicts);
    require(found);
    return found->kernel_gain.ratio;
}

static void padding_leaves_idle_sms_idle(void **state)
{
    (void)state;
    assert_float_equal(gain_without_conflicts(SMS * 3 / 4), gain_without_conflicts(100000), 0.05);
}

static void ordinary_kernels_get_nearer_the_peak_of_slower_memory(void **state)
{
    (void)state;
    assert_first(conflict_beside_memory(640e9), "bank-conflicts");
    assert_lacks(conflict_beside_memory(4800e9), &cause_bank_conflicts);
}

static struct diagnosis stride_with(double dram_bytes, double bytes_per_sector)
{
    begin();
    add_launch(100000, 256);
    add_counter("dram__bytes_read.sum", dram_bytes);
    if (bytes_per_sector > 0)
        add_counter("smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio",
                    bytes_per_sector);
    add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 110e6 / 32);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 110e6);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 0);
    return diagnose_one();
}

static void waste_that_the_caches_absorb_is_not_the_limit(void **state)
{
    (void)state;
    assert_first(stride_with(880e6, 8), "bandwidth-bound");
    assert_first(stride_with(880e6, NAN), "bandwidth-bound");
    assert_first(stride_with(880e6, 4), "uncoalesced");
    assert_first(stride_with(100e6, 8), "uncoalesced");
}

static struct diagnosis half_sectors(double hit_percent)
{
    begin();
    add_launch(100000, 256);
    add_counter(DRAM_PERCENT, 64);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_elapsed", 25);
    add_counter("l1tex__t_sector_hit_rate.pct", hit_percent);
    add_counter("gld_efficiency", 50);
    add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 1e6);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 8e6);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 0);
    return diagnose_one();
}

static void loads_of_both_halves_of_a_sector_waste_nothing(void **state)
{
    (void)state;
    assert_non_null(finding_with(half_sectors(0), &cause_uncoalesced));
    assert_lacks(half_sectors(50), &cause_uncoalesced);
}

static const char *advice_for_registers(int64_t local_bytes)
{
    struct activity kernel = shaped("work()", 100000, 256);
    kernel.registers = 255;
    kernel.local_bytes = local_bytes;
    begin();
    add_totals(kernel, 1, MS, UNKNOWN);
    return finding_with(diagnose_one(), &cause_low_occupancy)->advice;
}

static void a_kernel_that_spills_is_not_asked_to_cap_its_registers(void **state)
{
    (void)state;
    assert_contains(advice_for_registers(0), "Cap the registers");
    assert_contains(advice_for_registers(200), "split the kernel");
}

static void without_the_deciding_counter_the_candidates_are_named(void **state)
{
    (void)state;
    const struct finding *const unsure[] = {first(use(40, 30, 20)), first(use(5, 96, 96))};
    for (size_t i = 0; i < COUNT_OF(unsure); i++) {
        assert_contains(unsure[i]->advice, "tells them apart");
    }
    assert_first(use(1, 2, 1), "cannot-tell");
    assert_contains(first(use(1, 2, 1))->evidence, "atomic-contention");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_plain_trace_shows_debug_builds_and_local_memory),
        BENCH_TEST(library_kernels_are_judged_as_a_family),
        BENCH_TEST(the_cause_that_gains_most_comes_first),
        BENCH_TEST(one_busy_sm_may_be_a_long_row_or_too_little_work),
        BENCH_TEST(nobody_is_asked_to_change_a_librarys_kernel),
        BENCH_TEST(the_speed_of_light_section_is_enough_for_a_limit),
        BENCH_TEST(stalls_in_cycles_give_the_main_reason),
        BENCH_TEST(a_kernel_that_waits_for_the_same_data_is_told_to_keep_it),
        BENCH_TEST(scattered_loads_cost_no_more_than_the_warps_wait_for_them),
        BENCH_TEST(lanes_without_a_thread_do_not_diverge),
        BENCH_TEST(instructions_weigh_kernels_that_have_no_time),
        BENCH_TEST(floats_are_tried_where_only_single_arguments_are_doubles),
        BENCH_TEST(doubles_are_a_suspicion_where_they_are_slow),
        BENCH_TEST(kernels_at_the_peak_of_memory_are_promised_nothing),
        BENCH_TEST(a_faster_kernel_at_the_same_limit_gets_its_measured_gain),
        BENCH_TEST(tiny_blocks_are_the_answer_only_where_the_user_can_gain_from_larger_ones),
        BENCH_TEST(padding_leaves_idle_sms_idle),
        BENCH_TEST(ordinary_kernels_get_nearer_the_peak_of_slower_memory),
        BENCH_TEST(loads_of_both_halves_of_a_sector_waste_nothing),
        BENCH_TEST(waste_that_the_caches_absorb_is_not_the_limit),
        BENCH_TEST(a_kernel_that_spills_is_not_asked_to_cap_its_registers),
        BENCH_TEST(without_the_deciding_counter_the_candidates_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
