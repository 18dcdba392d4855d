/* Sweeps of users' kernels, shapes inside a trace, ranks, and the order of findings. */
#include <stdio.h>

#include "base/system.h"
#include "base/text.h"
#include "tests/diagnose/made_experiment.h"

static void a_sweep_gives_knees_cliffs_and_the_best_right_launch(void **state)
{
    (void)state;
    sweep_grid_stride();
    struct diagnosis sweep = diagnose_runs();
    const struct finding *top = sweep.findings.items;
    assert_first(sweep, "too-few-threads");
    assert_int_equal(top->gain_kind, GAIN_MEASURED);
    assert_int_equal(top->kernel_gain.best_ns, 10 * (100 * US));
    assert_true(top->kernel_gain.low < 80 && top->kernel_gain.high > 80);
    assert_contains(top->code, "<<<8 * sms, 256>>>");
    require(sweep.scalings.count == 2 && sweep.scalings.items[0].cliffs.count == 1);
    assert_int_equal(point_blocks(sweep.scalings.items[0].knee), WAVE);
    assert_ptr_equal(sweep.scalings.items[0].limit, &cause_bandwidth_bound);
    assert_int_equal(point_blocks(sweep.scalings.items[0].cliffs.items[0].after), WAVE + 1);
    assert_int_equal(point_blocks(sweep.scalings.items[1].knee), 2 * SMS);
    assert_int_equal(sweep.groups, 1);
}

static void a_better_launch_of_tiny_blocks_says_what_is_left(void **state)
{
    (void)state;
    for (int64_t threads = 16; threads <= 32; threads *= 2) {
        forget_runs();
        begin_role(ORIGIN_TRACE, ROLE_TRACE);
        add_totals(shaped(KERNEL, 4, threads), 10, 80 * MS, UNKNOWN);
        end();
        begin_role(ORIGIN_STUDY, ROLE_SWEEP);
        set_measure(add_shape(4, threads, 8 * MS, POINT_OK, true), MEASURE_ARGUMENTS, 80e6);
        add_shape(4 * WAVE, threads, 200 * US, POINT_OK, false);
        end();
        const struct finding *top = diagnose_runs().findings.items;
        assert_int_equal(has_mark(top->sequel, "half of each warp"), threads == 16);
        /* The arrays give only the least traffic, so a low share of the peak says nothing. */
        assert_null(strstr(top->evidence, "nearest its peak"));
    }
}

static void blocks_that_repeat_the_work_are_found_by_a_sweep(void **state)
{
    (void)state;
    trace_program(4, MS);
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(4, 256, MS, POINT_OK, true), MEASURE_REPEATS, 1);
    add_shape(1, 256, MS, POINT_OK, false);
    add_shape(4 * WAVE, 256, 9 * MS, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "redundant-work");
    assert_lacks(sweep, &cause_too_few_threads);
}

/* The first finding on a kernel with most of its lanes idle, whose best shape takes that long. */
static struct finding divergent_with_best(int64_t blocks, int64_t ns)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, blocks, 256), 10, 10 * MS, UNKNOWN);
    add_counter("warp_execution_efficiency", 25);
    add_counter(ISSUE_PERCENT, 80);
    end();
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    add_shape(blocks, 256, MS, POINT_OK, true);
    add_shape(2 * blocks, 128, ns, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "divergence");
    return sweep.findings.items[0];
}

static void a_launch_that_gains_part_comes_before_the_causes_own_fix(void **state)
{
    (void)state;
    struct finding part = divergent_with_best(64 * WAVE, 750 * US);
    assert_int_equal(part.gain_kind, GAIN_MEASURED);
    assert_true(text_starts(part.advice, "Launch it with blocks of 128"));
    assert_true(text_starts(part.sequel, "Give the threads of each warp"));
    struct finding little = divergent_with_best(64 * WAVE, 890 * US);
    assert_int_equal(little.gain_kind, GAIN_ESTIMATE);
    assert_true(text_starts(little.advice, "Give the threads of each warp"));
    /* The launch mends a short last wave, which is the smaller problem. */
    assert_int_equal(divergent_with_best(WAVE + WAVE / 2, 750 * US).gain_kind, GAIN_MEASURED);
}

static void a_launch_that_no_shape_beats_claims_no_gain(void **state)
{
    (void)state;
    trace_program(WAVE, 100 * US);
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(WAVE, 256, 100 * US, POINT_OK, true), MEASURE_ARGUMENTS, 80e6);
    add_shape(2 * WAVE, 256, 99 * US, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "bandwidth-bound");
    assert_int_equal(sweep.findings.count, 1);
    assert_int_not_equal(sweep.findings.items[0].gain_kind, GAIN_MEASURED);
    assert_contains(sweep.findings.items[0].details.items[0], "No launch shape");
}

static void fewer_blocks_that_are_no_faster_refute_the_rate_of_blocks(void **state)
{
    (void)state;
    trace_program(1 << 17, 100 * US);
    assert_non_null(finding_with(diagnose_runs(), &cause_latency_bound));
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(1 << 17, 256, 100 * US, POINT_OK, true), MEASURE_ARGUMENTS, 80e6);
    add_shape(WAVE, 256, 99 * US, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "bandwidth-bound");
    assert_lacks(sweep, &cause_latency_bound);
}

static void a_lone_thread_has_no_work_that_it_repeats(void **state)
{
    (void)state;
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 1, 1), 1, 16 * MS, UNKNOWN);
    end();
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(1, 1, 16 * MS, POINT_OK, true), MEASURE_REPEATS, 1);
    add_shape(16, 1, 16 * MS, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "too-few-threads");
    assert_contains(sweep.findings.items[0].advice, "if no element needs another's result");
}

static void a_lone_block_that_cannot_share_its_work_is_worth_changing(void **state)
{
    (void)state;
    trace_program(1, 16 * MS);
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(1, 256, 16 * MS, POINT_OK, true), MEASURE_REPEATS, 1);
    add_shape(16, 1024, 4 * MS, POINT_OK, false);
    end();
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "redundant-work");
    assert_true(sweep.findings.items[0].kernel_gain.ratio > 10);
    FOR_EACH (detail, sweep.findings.items[0].details)
        assert_null(strstr(*detail, "Best launch"));
}

/* The kernel's only line, in a file of the folder. */
static struct site hot_line(const char *folder, const char *line)
{
    struct site site = site_blank();
    require(folder);
    site.file = arena_printf(&bench.arena, "%s/a.cu", folder);
    FILE *file = fopen(site.file, "w");
    require(file);
    fputs(line, file);
    fclose(file);
    site.kernel = KERNEL;
    site.line = 1;
    site.samples = 1000;
    return site;
}

static bool is_called_struct(const char *line)
{
    struct error err;
    const char *folder = scratch_create(&bench.arena, &err);
    struct site site = hot_line(folder, line);
    site.wasted_sectors = 1000;
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 64 * WAVE, 256), 10, 10 * MS, UNKNOWN);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 32e6);
    add_counter("l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", 1e6);
    add_counter("gst_efficiency", 12.5);
    ingest_site(bench.ingest, &site);
    end();
    struct diagnosis diagnosis = diagnose_runs();
    scratch_remove(folder);
    assert_first(diagnosis, "uncoalesced");
    return text_starts(diagnosis.findings.items[0].advice, "The elements of pixels in");
}

static void an_array_of_structs_is_named(void **state)
{
    (void)state;
    assert_true(is_called_struct("pixels[i].red = 0;"));
    assert_true(is_called_struct("pixels[at[i]].red = light[i];"));
    assert_false(is_called_struct("pixels[threadIdx.x * 8] = 0.5; // not pixels[i].red"));
}

static bool is_called_running_sum(const char *line, double stores_of_each)
{
    struct error err;
    const char *folder = scratch_create(&bench.arena, &err);
    struct site site = hot_line(folder, line);
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_totals(shaped(KERNEL, 8, 256), 10, 10 * MS, UNKNOWN);
    add_counter("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 256 * stores_of_each);
    add_counter("gst_efficiency", 100);
    ingest_site(bench.ingest, &site);
    end();
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    set_measure(add_shape(8, 256, MS, POINT_OK, true), MEASURE_CHANGED, 256 * 32);
    add_shape(16, 128, MS, POINT_OK, false);
    end();
    bool called = strstr(diagnose_runs().findings.items[0].advice, "and store it in out once");
    scratch_remove(folder);
    return called;
}

static void a_sum_that_is_stored_at_each_step_is_named(void **state)
{
    (void)state;
    assert_true(is_called_running_sum("out[i] += in[j];", 500));
    assert_false(is_called_running_sum("out[i] += in[j];", 1));
    assert_false(is_called_running_sum("out[i] = in[j];", 500));
}

static struct diagnosis trace_shapes(int64_t few_us, int64_t more_us, int64_t many_us)
{
    begin();
    add_totals(shaped(KERNEL, 4, 256), 1, few_us * US, UNKNOWN);
    add_totals(shaped(KERNEL, WAVE, 256), 1, more_us * US, UNKNOWN);
    add_totals(shaped(KERNEL, 8 * WAVE, 256), 1, many_us * US, UNKNOWN);
    return diagnose_one();
}

static void shapes_inside_a_trace_are_a_sweep_unless_they_follow_the_data(void **state)
{
    (void)state;
    struct diagnosis sweep = trace_shapes(8000, 100, 100);
    require(sweep.scalings.count == 1);
    assert_int_equal(point_blocks(sweep.scalings.items[0].knee), WAVE);
    assert_int_equal(sweep.findings.items[0].gain_kind, GAIN_MEASURED);
    assert_int_equal(trace_shapes(30, 100, 800).scalings.count, 0);
}

static void grids_that_shrink_level_by_level_are_no_sweep(void **state)
{
    (void)state;
    for (int64_t direction = -1; direction <= 1; direction += 2) {
        begin();
        for (int64_t level = 0; level < 4; level++) {
            struct activity kernel = shaped(KERNEL, INT64_C(1) << level, 256);
            kernel.first_start_ns = 100 * MS + direction * level * 10 * MS;
            add_totals(kernel, 1, 8 * MS >> level, UNKNOWN);
        }
        assert_int_equal(first(diagnose_one())->gain_kind == GAIN_MEASURED, direction > 0);
    }
}

static void begin_rank(int64_t rank)
{
    begin();
    store_run(bench.store,
              arena_printf(&bench.arena, "UPDATE run SET job = '7', rank = %lld WHERE id = ?1",
                           (long long)rank),
              bench.run_id);
}

static void a_family_is_one_finding_whichever_kernel_leads_it(void **state)
{
    (void)state;
    for (int64_t rank = 0; rank < 2; rank++) {
        begin_rank(rank);
        add_totals(shaped(rank ? "ampere_sgemm_32x32_nn" : "ampere_sgemm_64x64_nn", WAVE, 256), 1,
                   MS, UNKNOWN);
        end();
    }
    assert_int_equal(diagnose_runs().findings.count, 1);
}

static void run_rank(int64_t rank, int64_t blocks, int64_t work_ms, int64_t wait_ms)
{
    begin_rank(rank);
    add_totals(shaped(KERNEL, blocks, 256), 1, work_ms * MS, UNKNOWN);
    if (wait_ms)
        add_totals(shaped("ncclDevKernel_AllReduce_Sum_f32_RING_LL()", 4, 256), 1, wait_ms * MS,
                   UNKNOWN);
    end();
}

static void ranks_get_one_finding_that_names_the_slow_one(void **state)
{
    (void)state;
    for (int64_t rank = 0; rank < 6; rank++)
        run_rank(rank, 1, rank == 4 ? 30 : 10, 0);
    struct diagnosis job = diagnose_runs();
    assert_int_equal(job.findings.count, 1);
    assert_int_equal(job.findings.items[0].runs.count, 6);
    assert_contains(job.findings.items[0].evidence, "all 6 ranks");
    assert_contains(job.findings.items[0].details.items[0], "held up by rank 4:");

    forget_runs();
    for (int64_t rank = 0; rank < 6; rank++)
        run_rank(rank, rank == 2 ? 1 : 100 * WAVE, rank == 2 ? 30 : 1, rank == 2 ? 1 : 30);
    job = diagnose_runs();
    assert_first(job, "too-few-threads");
    assert_contains(job.findings.items[0].details.items[0], "held up by rank 2:");
    assert_contains(job.findings.items[0].details.items[1], "ranks 0, 1, 3-5");
}

static void small_kernels_with_one_cause_are_ranked_together(void **state)
{
    (void)state;
    begin();
    for (int i = 0; i < 20; i++)
        add_totals(shaped(arena_printf(&bench.arena, "work%d()", i), 1, 256), 1, MS, UNKNOWN);
    struct diagnosis many = diagnose_one();
    assert_first(many, "too-few-threads");
    assert_int_equal(many.findings.count, 1);
    assert_true(many.findings.items[0].stake_ns > 19 * MS);
}

static void the_command_that_made_a_run_is_not_suggested_again(void **state)
{
    (void)state;
    const char *const commands[] = {"umprof trace ./your-program",
                                    "umprof trace --metrics diagnose ./your-program"};
    for (int64_t blocks = 1; blocks <= 100 * WAVE; blocks *= 100 * WAVE) {
        for (size_t counted = 0; counted < COUNT_OF(commands); counted++) {
            begin();
            add_launch(blocks, 256);
            if (counted)
                add_counter("inst_executed", 1e6);
            struct diagnosis diagnosis = diagnose_one();
            FOR_EACH (found, diagnosis.findings)
                assert_true(found->confirm && !strstr(found->confirm, commands[counted]));
        }
    }
}

static void a_kernel_without_a_time_does_not_lead_those_with_one(void **state)
{
    (void)state;
    begin();
    add_totals(shaped("set_up()", 1, 256), 1, UNKNOWN, UNKNOWN);
    add_launch(100 * WAVE, 256);
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "cannot-tell");
    FOR_EACH (found, diagnosis.findings)
        assert_int_equal(found->confidence, CONFIDENCE_LOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_sweep_gives_knees_cliffs_and_the_best_right_launch),
        BENCH_TEST(a_better_launch_of_tiny_blocks_says_what_is_left),
        BENCH_TEST(blocks_that_repeat_the_work_are_found_by_a_sweep),
        BENCH_TEST(a_launch_that_gains_part_comes_before_the_causes_own_fix),
        BENCH_TEST(a_launch_that_no_shape_beats_claims_no_gain),
        BENCH_TEST(fewer_blocks_that_are_no_faster_refute_the_rate_of_blocks),
        BENCH_TEST(an_array_of_structs_is_named),
        BENCH_TEST(a_lone_thread_has_no_work_that_it_repeats),
        BENCH_TEST(a_lone_block_that_cannot_share_its_work_is_worth_changing),
        BENCH_TEST(a_sum_that_is_stored_at_each_step_is_named),
        BENCH_TEST(grids_that_shrink_level_by_level_are_no_sweep),
        BENCH_TEST(shapes_inside_a_trace_are_a_sweep_unless_they_follow_the_data),
        BENCH_TEST(a_family_is_one_finding_whichever_kernel_leads_it),
        BENCH_TEST(ranks_get_one_finding_that_names_the_slow_one),
        BENCH_TEST(a_kernel_without_a_time_does_not_lead_those_with_one),
        BENCH_TEST(small_kernels_with_one_cause_are_ranked_together),
        BENCH_TEST(the_command_that_made_a_run_is_not_suggested_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
