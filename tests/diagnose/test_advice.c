/* What a finding advises. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tests/diagnose/made_experiment.h"
#include "tests/diagnose/made_lines.h"

/* Line 1 is the hottest, and line 2 has the cost. */
static void begin_with_lines(const char *file, enum line_cost cost)
{
    struct site hot = line_of(file, 1, 600), costly = line_of(file, 2, 400);
    site_set_cost(&costly, cost, 3);
    costly.stall = "long_scoreboard";
    costly.stall_samples = 300;
    begin();
    add_launch(100000, 256);
    ingest_site(bench.ingest, &hot);
    ingest_site(bench.ingest, &costly);
}

static const struct finding *arithmetic(enum line_cost cost, double fp64, double special,
                                        double fp32)
{
    begin_with_lines("solver.cu", cost);
    add_counter(ISSUE_PERCENT, 85);
    add_counter(OF_PEAK("sm__pipe_fp64_cycles_active"), fp64);
    add_counter(OF_PEAK("sm__inst_executed_pipe_xu"), special);
    add_counter(OF_PEAK("sm__pipe_fma_cycles_active"), fp32);
    return first(diagnose_one());
}

static void the_cause_chooses_the_line_and_the_advice(void **state)
{
    (void)state;
    const struct finding *const found[] = {arithmetic(COST_FP64, 70, 0, 10),
                                           arithmetic(COST_DIVISIONS, 0, 30, 30),
                                           arithmetic(COST_INTEGER_DIVISIONS, 0, 30, 30)};
    const char *const advice[] = {"2.0f", "--use_fast_math", "integer / and %"};
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        assert_contains(found[i]->advice, advice[i]);
        assert_contains(found[i]->advice, "in work at line 2");
        assert_null(found[i]->code);
    }
    const struct finding *doubles = arithmetic(COST_CONVERSIONS, 70, 0, 10);
    require(doubles->sites.count == 2);
    assert_int_equal(doubles->sites.items[0].site->line, 2);
    assert_int_equal(doubles->gain_kind, GAIN_UNKNOWN);
}

static void a_tuned_kernel_is_not_told_to_replace_what_it_lacks(void **state)
{
    (void)state;
    const struct finding *found = arithmetic(COST_BARRIERS, 0, 0, 78);
    assert_string_equal(found->cause->name, "compute-bound");
    assert_null(strstr(found->advice, "math"));
    assert_int_equal(worth_of(found), WORTH_NOTHING);
}

static const char *source_with(const char *text)
{
    char *path = arena_strdup(&bench.arena, "/tmp/umprof-advice-XXXXXX");
    FILE *file = fdopen(mkstemp(path), "w");
    require(file);
    fputs(text, file);
    fclose(file);
    return path;
}

static const char *advice_before_removing(const char *path)
{
    const char *advice = first(diagnose_one())->advice;
    remove(path);
    return advice;
}

static void advice_names_the_array_on_the_line(void **state)
{
    (void)state;
    const char *path =
        source_with("int i = index();\nsum += matrix[rows[i] * n + k];  // not other[k]\n");
    begin_with_lines(path, COST_ATOMICS);
    add_counter("gld_efficiency", 12.5);
    add_counter("gld_transactions_per_request", 32);
    assert_contains(advice_before_removing(path), "elements of matrix in work at line 2");
}

static const char *advice_on_special_functions(const char *text)
{
    const char *path = source_with(text);
    begin_with_lines(path, COST_BARRIERS);
    add_counter(ISSUE_PERCENT, 76);
    add_counter(OF_PEAK("sm__inst_executed_pipe_xu"), 36);
    return advice_before_removing(path);
}

static void fast_math_is_advised_only_for_something_that_it_replaces(void **state)
{
    (void)state;
    assert_contains(advice_on_special_functions("d = x * x;\nsum += expf(d);\n"),
                    "--use_fast_math");
    assert_null(strstr(advice_on_special_functions("d = x * x;\nsum += s / d;\n"), "math"));
}

static bool blames_math_functions(const char *text, double special, double lanes)
{
    const char *path = source_with(text);
    begin_with_lines(path, COST_BARRIERS);
    add_counter(ISSUE_PERCENT, 85);
    add_counter(OF_PEAK("sm__inst_executed_pipe_xu"), special);
    add_counter("warp_execution_efficiency", lanes);
    const struct finding *found = finding_with(diagnose_one(), &cause_compute_bound);
    remove(path);
    return found && strstr(found->headline, "exact math functions");
}

static void exact_math_functions_are_named_where_their_lines_take_the_time(void **state)
{
    (void)state;
    const char *hot = "r = powf(r, 8) * sin(a);\nsum += r;\n";
    assert_true(blames_math_functions(hot, 10, 100));
    assert_true(blames_math_functions(hot, 10, 40));
    assert_false(blames_math_functions(hot, 60, 100));
    assert_false(blames_math_functions("r = r * r;\nsum += sinf(r);\n", 10, 100));
    assert_false(blames_math_functions("r = __sinf(r);\nsum += r;\n", 10, 100));
}

static const struct finding *with_blocks_of(int64_t blocks, int64_t threads)
{
    begin();
    add_launch(blocks, threads);
    const struct finding *found = finding_with(diagnose_one(), &cause_partial_warps);
    require(found);
    return found;
}

static void an_unchecked_block_size_comes_with_the_change_of_index(void **state)
{
    (void)state;
    assert_contains(with_blocks_of(100000, 1)->advice, "+ threadIdx.x for blockIdx.x");
    assert_contains(with_blocks_of(100000, 16)->advice, "adapt each index");
    assert_null(strstr(with_blocks_of(100000, 1)->advice, "split among more"));
    assert_contains(with_blocks_of(2000, 1)->advice, "split among more");
}

static bool is_uneven(double instructions_per_warp)
{
    const int64_t blocks = 16384;
    begin();
    add_launch(blocks, 1024);
    add_counter("achieved_occupancy", 0.4);
    add_counter("smsp__inst_executed.sum", (double)blocks * 32 * instructions_per_warp);
    return finding_with(diagnose_one(), &cause_load_imbalance);
}

static void warps_that_are_all_short_are_not_told_to_share_long_work(void **state)
{
    (void)state;
    assert_true(is_uneven(200));
    assert_false(is_uneven(20));
}

static void warps_that_wait_at_barriers_are_not_told_to_do_less(void **state)
{
    (void)state;
    begin_with_lines("solver.cu", COST_BARRIERS);
    add_counter(ISSUE_PERCENT, 66);
    add_counter("stall_sync", 55);
    assert_contains(first(diagnose_one())->advice, "between the barriers");
}

static const char *advice_on_seeding(int64_t launches)
{
    const char *path = source_with("curand_init(seed, i, 0, &states[i]);\n");
    struct site hot = line_of(path, 1, 1000);
    begin();
    add_totals(shaped(KERNEL, 100000, 256), launches, launches * MS, UNKNOWN);
    ingest_site(bench.ingest, &hot);
    return advice_before_removing(path);
}

static void generators_are_seeded_once(void **state)
{
    (void)state;
    assert_contains(advice_on_seeding(1000), "curand_init once");
    assert_null(strstr(advice_on_seeding(1), "curand_init"));
}

static const char *advice_on_busy_cache(const char *line)
{
    const char *path = source_with(line);
    struct site hot = line_of(path, 1, 1000);
    begin();
    add_launch(100000, 256);
    ingest_site(bench.ingest, &hot);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_elapsed", 94);
    add_counter("gld_efficiency", 100);
    return advice_before_removing(path);
}

static void shuffles_are_not_told_to_load_less(void **state)
{
    (void)state;
    assert_contains(advice_on_busy_cache("v = __shfl_sync(~0U, a, k);\n"), "fewer shuffles");
    assert_contains(advice_on_busy_cache("v = a[k];\n"), "Load less");
}

static const char *advice_on_tree(int64_t samples_in_loop)
{
    const char *path = source_with(
        "a[i] = x[i];\nfor (s = n; s; s /= 2) {\n a[i] += a[i + s];\n __syncthreads();\n}\n");
    struct site load = line_of(path, 1, 100 - samples_in_loop),
                sum = line_of(path, 3, samples_in_loop);
    begin();
    add_launch(100000, 256);
    ingest_site(bench.ingest, &load);
    ingest_site(bench.ingest, &sum);
    add_counter("smsp__issue_active.avg.pct_of_peak_sustained_elapsed", 80);
    return advice_before_removing(path);
}

static void a_tree_sum_that_takes_the_time_gets_block_reduce(void **state)
{
    (void)state;
    assert_contains(advice_on_tree(45), "Lines 2 to 5 sum in a tree");
    assert_contains(advice_on_tree(35), "fewer instructions");
}

static const char *cause_of_slow_atomics(int64_t blocks, double cycles_each)
{
    struct site hot = line_of("a.cu", 1, 100);
    struct device gpu = made_gpu("Made-up GPU");
    hot.atomics = 1;
    gpu.max_threads_per_sm = 2048;
    begin_on(ORIGIN_TRACE, gpu);
    add_launch(blocks, 1024);
    add_counter("achieved_occupancy", 0.5);
    add_counter("sm__cycles_active.avg", 1e6);
    add_counter("inst_executed", 1e6 * 32 * SMS / cycles_each);
    ingest_site(bench.ingest, &hot);
    add_counter("smsp__issue_active.avg.pct_of_peak_sustained_elapsed", 0.3);
    add_counter(DRAM_PERCENT, 0.1);
    add_counter("l1tex__throughput.avg.pct_of_peak_sustained_elapsed", 0.2);
    add_counter("stall_memory_dependency", 99);
    return diagnose_one().findings.items->cause->name;
}

static void many_threads_that_only_wait_for_atomics_are_not_too_few(void **state)
{
    (void)state;
    assert_string_equal(cause_of_slow_atomics(SMS * 3 / 4, 300), "atomic-contention");
    assert_string_equal(cause_of_slow_atomics(2, 300), "too-few-threads");
    assert_string_equal(cause_of_slow_atomics(2, 40000), "atomic-contention");
}

static const char *cause_of_round_trips(int64_t bytes)
{
    start_program();
    for (int step = 0; step < 500; step++) {
        copy(DIRECTION_HTOD, MEMORY_PAGEABLE, bytes, 4 * US);
        launch("step", 2 * US);
        copy(DIRECTION_DTOH, MEMORY_PAGEABLE, bytes, 4 * US);
    }
    return diagnose_one().findings.items->cause->name;
}

static void arrays_that_are_copied_quickly_are_no_flags(void **state)
{
    (void)state;
    assert_string_equal(cause_of_round_trips(160000), "copy-dominated");
    assert_string_equal(cause_of_round_trips(8), "synchronization");
}

static const char *advice_on_tile(const char *text, double conflicts)
{
    const char *path = source_with(text);
    struct site hot = line_of(path, 2, 1000);
    struct activity kernel = shaped(KERNEL, 100000, 16);
    kernel.block_y = 16;
    kernel.static_shared = INT64_C(17) * 1024;
    begin();
    add_totals(kernel, 1, MS, UNKNOWN);
    ingest_site(bench.ingest, &hot);
    add_counter("shared_ld_bank_conflict", conflicts);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 8e6);
    return advice_before_removing(path);
}

static void the_declaration_says_whether_a_tile_is_padded(void **state)
{
    (void)state;
    assert_contains(advice_on_tile(" __shared__ float rows[W * D];\n s += rows[x * D + d];\n", 7e6),
                    "one element longer");
    assert_contains(
        advice_on_tile(" __shared__ float rows[W][D + 1];\n s += rows[x][2 * d];\n", 7e6),
        "consecutive words");
}

static void two_passes_in_a_narrow_block_are_no_column(void **state)
{
    (void)state;
    assert_contains(
        advice_on_tile(" __shared__ float rows[20 * 20];\n s += rows[y * 20 + x];\n", 3.9e6),
        "32 threads wide");
}

static void small_calls_of_a_library_are_told_to_be_batched(void **state)
{
    (void)state;
    start_program();
    for (int step = 0; step < 2000; step++)
        launch_blocks("sm90_xmma_gemm_f64f64_f64f64_f64_nn_n_tilesize32x32x32", 1, 1300);
    assert_contains(first(diagnose_one())->advice, "batched call");
}

static const char *advice_on_copies(int steps, int arrays)
{
    struct activity array = called(ACTIVITY_ALLOCATE, NULL);
    array.memory = MEMORY_DEVICE;
    start_program();
    add_totals(array, arrays, UNKNOWN, 64 * MIB * arrays);
    for (int step = 0; step < steps; step++) {
        copy(DIRECTION_HTOD, MEMORY_PAGEABLE, 64 * MIB, 10 * MS);
        launch(KERNEL, MS);
    }
    return finding_with(diagnose_one(), &cause_copy_dominated)->advice;
}

static void pinning_is_advised_only_where_it_is_repaid(void **state)
{
    (void)state;
    assert_contains(advice_on_copies(1, 1), "copied only once");
    assert_contains(advice_on_copies(20, 1), "cudaMallocHost");
    assert_true(text_starts(advice_on_copies(20, 1), "The driver copies pageable memory"));
    assert_contains(advice_on_copies(20, 20), "the whole program loses");
}

static const char *advice_on_conflicts(int64_t row_words)
{
    struct activity kernel = shaped(KERNEL, 100000, 32);
    kernel.block_y = 8;
    kernel.static_shared = 32 * row_words * 4;
    begin();
    add_totals(kernel, 1, MS, UNKNOWN);
    add_counter("shared_ld_bank_conflict", 7e6);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 8e6);
    return first(diagnose_one())->advice;
}

static void a_padded_tile_is_not_told_to_pad(void **state)
{
    (void)state;
    assert_contains(advice_on_conflicts(32), "one element longer");
    assert_contains(advice_on_conflicts(33), "consecutive words");
}

static void a_measured_padding_points_to_the_declaration_first(void **state)
{
    (void)state;
    const char *path = source_with("__shared__ float tile[32][32];\nsum += tile[x][y];\n");
    struct site use = line_of(path, 2, 1000);
    struct activity kernel = shaped(KERNEL, 100000, 32);
    kernel.block_y = 8;
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(kernel, 1, MS, UNKNOWN);
    ingest_site(bench.ingest, &use);
    add_counter("shared_ld_bank_conflict", 7e6);
    add_counter("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 8e6);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "pad");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, OUTCOME_CHECKED);
    set_property(PROPERTY_FIX_SITES,
                 arena_printf(&bench.arena, "%d:1", (int)ingest_site(bench.ingest, &use)));
    add_rounds(ROUND_BEFORE, "1000,1010,990");
    add_rounds(ROUND_AFTER, "500,505,495");
    end();
    const struct finding *found = finding_with(diagnose_runs(), &cause_bank_conflicts);
    remove(path);
    assert_int_equal(found->gain_kind, GAIN_MEASURED);
    require(found->sites.count == 2);
    assert_int_equal(found->sites.items[0].site->line, 1);
}

static void scattered_loads_count_against_the_sms_that_have_work(void **state)
{
    (void)state;
    begin();
    add_launch(4, 256);
    add_counter("gld_efficiency", 12.5);
    add_counter("gst_efficiency", 100);
    add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 65664);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 1082752);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 128);
    add_counter("sm__cycles_elapsed.avg", 279260);
    assert_int_equal(finding_with(diagnose_one(), &cause_uncoalesced)->confidence, CONFIDENCE_HIGH);
}

static struct gain gain_of_round_trips(int64_t host_ns, const char *cause)
{
    forget_runs();
    start_program();
    for (int step = 0; step < 30; step++) {
        copy(DIRECTION_HTOD, MEMORY_PINNED, 80 * MIB, host_ns ? 10 * US : 4 * MS);
        launch(KERNEL, 100 * US);
        copy(DIRECTION_DTOH, MEMORY_PINNED, 40 * MIB, 2 * MS);
        compute(host_ns);
    }
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, cause);
    return first(diagnosis)->total_gain;
}

static void a_range_holds_each_fix_that_is_advised(void **state)
{
    (void)state;
    /* Overlap hides all but the uploads. */
    struct gain copies = gain_of_round_trips(0, "copy-dominated");
    assert_true(copies.low <= 6.1 / 4 && copies.high > 30);
    /* A second kernel replaces the host's work and its download. */
    assert_true(gain_of_round_trips(8 * MS, "host-bound").high >= 10.1 / 0.21);
}

static const char *advice_on_reading(int64_t bytes)
{
    forget_runs();
    start_program();
    for (int step = 0; step < 200; step++) {
        launch(KERNEL, 20 * US);
        copy(DIRECTION_DTOH, MEMORY_PAGEABLE, bytes, 2 * US);
    }
    return finding_with(diagnose_one(), &cause_synchronization)->advice;
}

static void an_array_that_comes_back_in_each_step_is_no_flag(void **state)
{
    (void)state;
    assert_contains(advice_on_reading(4), "flags and scalars");
    assert_contains(advice_on_reading(100000), "download them at once");
}

static void slow_host_code_without_optimisation_is_first_told_to_get_it(void **state)
{
    (void)state;
    for (int unoptimised = 0; unoptimised < 2; unoptimised++) {
        struct site line = site_blank();
        line.file = "/src/solver.cu";
        line.line = 40;
        forget_runs();
        start_program();
        program.site_id = ingest_site(bench.ingest, &line);
        set_property(
            unoptimised ? PROPERTY_UNOPTIMISED "solver.cu" : PROPERTY_UNOPTIMISED "other.cu", "1");
        for (int step = 0; step < 30; step++) {
            launch(KERNEL, MS);
            synchronize();
            compute(10 * MS);
        }
        const struct finding *found = first(diagnose_one());
        assert_string_equal(found->cause->name, "host-bound");
        assert_int_equal(strstr(found->advice, "-O2: the host code of solver.cu") != NULL,
                         unoptimised);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(the_cause_chooses_the_line_and_the_advice),
        BENCH_TEST(a_tuned_kernel_is_not_told_to_replace_what_it_lacks),
        BENCH_TEST(advice_names_the_array_on_the_line),
        BENCH_TEST(fast_math_is_advised_only_for_something_that_it_replaces),
        BENCH_TEST(exact_math_functions_are_named_where_their_lines_take_the_time),
        BENCH_TEST(an_unchecked_block_size_comes_with_the_change_of_index),
        BENCH_TEST(warps_that_are_all_short_are_not_told_to_share_long_work),
        BENCH_TEST(warps_that_wait_at_barriers_are_not_told_to_do_less),
        BENCH_TEST(a_tree_sum_that_takes_the_time_gets_block_reduce),
        BENCH_TEST(arrays_that_are_copied_quickly_are_no_flags),
        BENCH_TEST(many_threads_that_only_wait_for_atomics_are_not_too_few),
        BENCH_TEST(shuffles_are_not_told_to_load_less),
        BENCH_TEST(generators_are_seeded_once),
        BENCH_TEST(two_passes_in_a_narrow_block_are_no_column),
        BENCH_TEST(the_declaration_says_whether_a_tile_is_padded),
        BENCH_TEST(small_calls_of_a_library_are_told_to_be_batched),
        BENCH_TEST(pinning_is_advised_only_where_it_is_repaid),
        BENCH_TEST(a_padded_tile_is_not_told_to_pad),
        BENCH_TEST(a_measured_padding_points_to_the_declaration_first),
        BENCH_TEST(scattered_loads_count_against_the_sms_that_have_work),
        BENCH_TEST(a_range_holds_each_fix_that_is_advised),
        BENCH_TEST(an_array_that_comes_back_in_each_step_is_no_flag),
        BENCH_TEST(slow_host_code_without_optimisation_is_first_told_to_get_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
