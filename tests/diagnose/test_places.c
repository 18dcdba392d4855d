/* Which line a finding points to. */
#include "base/text.h"
#include "tests/diagnose/made_experiment.h"
#include "tests/diagnose/made_lines.h"
#include "tests/diagnose/made_program.h"

static void arithmetic_points_to_the_line_that_issues_and_not_to_one_that_waits(void **state)
{
    (void)state;
    struct site waits = line_of("solver.cu", 1, 700), works = line_of("solver.cu", 2, 300);
    waits.issue_samples = 10;
    works.issue_samples = 200;
    begin();
    add_launch(100000, 256);
    ingest_site(bench.ingest, &waits);
    ingest_site(bench.ingest, &works);
    add_counter(ISSUE_PERCENT, 85);
    const struct finding *found = first(diagnose_one());
    assert_string_equal(found->cause->name, "compute-bound");
    require(found->sites.count);
    assert_int_equal(found->sites.items[0].site->line, 2);
    assert_float_equal(found->sites.items[0].share, 0.3, 1e-6);
}

/* Adds the kernel's launches at line 40 of main.cu, and its one sampled line. */
static void add_placed(struct activity kernel, struct site hot, int64_t launches)
{
    struct site launch = site_blank();
    launch.file = "main.cu";
    launch.line = 40;
    hot.kernel = hot.function = kernel.name;
    kernel.site_id = ingest_site(bench.ingest, &launch);
    ingest_site(bench.ingest, &hot);
    add_totals(kernel, launches, launches * MS, UNKNOWN);
}

static void a_problem_of_the_launch_points_to_the_launch(void **state)
{
    (void)state;
    begin();
    add_placed(shaped(KERNEL, 1, 256), line_of("solver.cu", 1, 100), 1);
    assert_int_equal(first(diagnose_one())->sites.items[0].site->line, 40);
}

static const char *advice_for_one_block(int64_t shared_bytes)
{
    struct activity kernel = shaped(KERNEL, 1, 256);
    kernel.static_shared = shared_bytes;
    forget_runs();
    begin();
    add_totals(kernel, 1, MS, UNKNOWN);
    return first(diagnose_one())->advice;
}

static void a_block_that_shares_memory_is_not_told_to_index_by_the_grid(void **state)
{
    (void)state;
    assert_contains(advice_for_one_block(0), "index by blockIdx.x");
    assert_false(has_mark(advice_for_one_block(1024), "index by"));
    assert_contains(advice_for_one_block(1024), "combine those in the next");
}

static void host_memory_points_to_the_launch_that_passes_it(void **state)
{
    (void)state;
    begin();
    add_placed(shaped(KERNEL, 4000, 256), line_of("solver.cu", 1, 100), 1);
    add_counter("sysmem_read_bytes", 20e6);
    const struct finding *found = finding_with(diagnose_one(), &cause_host_memory);
    require(found && found->sites.count);
    assert_int_equal(found->sites.items[0].site->line, 40);
}

static int64_t line_for_library_kernel(const char *hot_file)
{
    begin();
    add_placed(shaped("void cub::DeviceSegmentedSortKernel<int>(int*)", 64 * WAVE, 256),
               line_of(hot_file, 500, 100), 1);
    add_counter(ISSUE_PERCENT, 85);
    return first(diagnose_one())->sites.items[0].site->line;
}

static void a_librarys_header_is_no_place_to_edit(void **state)
{
    (void)state;
    assert_int_equal(line_for_library_kernel("/opt/cuda/include/cub/agent/sort.cuh"), 40);
    assert_int_equal(line_for_library_kernel("/home/functors.cuh"), 500);
}

static int64_t line_after_trying_launch(const char *outcome)
{
    forget_runs();
    begin_role(ORIGIN_TRACE, ROLE_TRACE);
    add_placed(shaped(KERNEL, 64 * WAVE, 256), line_of("solver.cu", 9, 100), 10);
    add_counter("warp_execution_efficiency", 25);
    add_counter(ISSUE_PERCENT, 80);
    end();
    begin_role(ORIGIN_STUDY, ROLE_SWEEP);
    add_shape(64 * WAVE, 256, MS, POINT_OK, true);
    add_shape(128 * WAVE, 128, 750 * US, POINT_OK, false);
    end();
    begin_role(ORIGIN_TRACE, ROLE_TRIED);
    set_property(PROPERTY_FIX, "launch");
    set_property(PROPERTY_FIX_KERNEL, KERNEL);
    set_property(PROPERTY_FIX_OUTCOME, outcome);
    add_rounds(ROUND_BEFORE, "1000,1010,990,1005,995");
    add_rounds(ROUND_AFTER, "750,755,745,752,748");
    end();
    const struct finding *found = first(diagnose_runs());
    require(found->sites.count);
    return found->sites.items->site->line;
}

static void a_launch_that_is_withdrawn_takes_its_lines_with_it(void **state)
{
    (void)state;
    assert_int_equal(line_after_trying_launch(OUTCOME_CHECKED), 40);
    assert_int_equal(line_after_trying_launch(OUTCOME_UNCHECKED), 9);
}

static void the_answer_says_why_lines_are_missing(void **state)
{
    (void)state;
    trace_program(4, 8 * MS);
    begin_role(ORIGIN_TRACE, ROLE_LINES);
    ingest_note(bench.ingest, NOTE_WARNING, "No samples.");
    end();
    struct diagnosis diagnosis = diagnose_runs();
    require(diagnosis.notes.count);
    assert_string_equal(diagnosis.notes.items[0], "No samples.");
}

static int64_t line_of_copies(const char *file, int depth)
{
    struct site caller = site_blank(), wrapper = site_blank();
    start_program();
    caller.file = "/main.cu";
    caller.line = 66;
    wrapper.file = file;
    int64_t site_id = ingest_site(bench.ingest, &caller);
    for (wrapper.line = 9; depth--; wrapper.line++) {
        wrapper.function = depth ? "assign" : "upload";
        wrapper.caller_id = site_id;
        site_id = ingest_site(bench.ingest, &wrapper);
    }
    for (int step = 0; step < 20; step++) {
        program.site_id = site_id;
        copy(DIRECTION_HTOD, MEMORY_PINNED, 80 * MIB, 2 * MS);
        program.site_id = UNKNOWN;
        launch(KERNEL, 100 * US);
    }
    struct diagnosis diagnosis = diagnose_one();
    assert_first(diagnosis, "copy-dominated");
    return first(diagnosis)->sites.items[0].site->line;
}

static void the_line_to_edit_is_that_of_a_wrappers_caller(void **state)
{
    (void)state;
    assert_int_equal(line_of_copies("/util.hpp", 1), 66);
    assert_int_equal(line_of_copies("/util.hpp", 2), 66);
    assert_int_equal(line_of_copies("/step.cu", 1), 9);
}

static int64_t host_line(int64_t line)
{
    struct site site = site_blank();
    site.file = "main.cu";
    site.line = line;
    return ingest_site(bench.ingest, &site);
}

/* Each step has 500 us on the host, and a sample falls in the middle of some. */
static int64_t line_of_short_pauses(int steps_a_sample)
{
    start_program();
    struct activity sample = activity_blank(ACTIVITY_SAMPLE);
    program.site_id = host_line(10);
    sample.site_id = host_line(20);
    for (int step = 0; step < 400; step++) {
        launch(KERNEL, 50 * US);
        synchronize();
        if (step % steps_a_sample == 1)
            record(sample, program.now, 250 * US, program.thread, UNKNOWN);
        compute(500 * US);
    }
    return finding_with(diagnose_one(), &cause_host_bound)->sites.items[0].site->line;
}

static void samples_give_the_line_of_short_pauses_unless_the_host_sleeps(void **state)
{
    (void)state;
    assert_int_equal(line_of_short_pauses(20), 20);
    assert_int_equal(line_of_short_pauses(400), 10);
}

static void pinning_names_every_copy_that_its_gain_needs(void **state)
{
    (void)state;
    start_program();
    int64_t lines[7];
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        lines[i] = host_line(10 + (int64_t)i);
    for (int step = 0; step < 20; step++) {
        for (size_t i = 0; i < COUNT_OF(lines); i++) {
            program.site_id = lines[i];
            copy(DIRECTION_HTOD, MEMORY_PAGEABLE, i ? 8 << 20 : 4, i ? MS : US);
        }
        launch(KERNEL, 50 * US);
    }
    assert_contains(first(diagnose_one())->advice, "at main.cu:11, 12, 13, 14, 15, 16.");
}

static void a_line_that_the_run_did_not_record_outlives_its_finding(void **state)
{
    (void)state;
    struct arena scratch = {0};
    struct finding found = finding_blank(&cause_too_few_threads, NULL, &scratch);
    struct site *made = arena_alloc(&scratch, 1, sizeof *made);
    *made = line_of("main.cu", 33, 0);
    LIST_PUSH(&scratch, found.sites)->site = made;
    struct finding copy = finding_copy(&found, &bench.arena);
    made->line = 0;
    arena_free(&scratch);
    assert_int_equal(copy.sites.items[0].site->line, 33);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(arithmetic_points_to_the_line_that_issues_and_not_to_one_that_waits),
        BENCH_TEST(a_problem_of_the_launch_points_to_the_launch),
        BENCH_TEST(a_line_that_the_run_did_not_record_outlives_its_finding),
        BENCH_TEST(a_block_that_shares_memory_is_not_told_to_index_by_the_grid),
        BENCH_TEST(host_memory_points_to_the_launch_that_passes_it),
        BENCH_TEST(a_librarys_header_is_no_place_to_edit),
        BENCH_TEST(a_launch_that_is_withdrawn_takes_its_lines_with_it),
        BENCH_TEST(the_answer_says_why_lines_are_missing),
        BENCH_TEST(the_line_to_edit_is_that_of_a_wrappers_caller),
        BENCH_TEST(samples_give_the_line_of_short_pauses_unless_the_host_sleeps),
        BENCH_TEST(pinning_names_every_copy_that_its_gain_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
