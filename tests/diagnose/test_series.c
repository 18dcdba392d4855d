/* Pairs, sweeps and studies. */
#include "tests/diagnose/made_program.h"

static void run_paging(int64_t blocks, int64_t kernel_ns, int64_t bytes)
{
    begin();
    add_totals(shaped("add(float*)", blocks, 256), 1, kernel_ns, UNKNOWN);
    add_totals(moving(ACTIVITY_MIGRATION, DIRECTION_HTOD, REASON_FAULT), 100, MS, bytes);
    add_totals(moving(ACTIVITY_GPU_FAULT, 0, 0), 12, 3 * MS, UNKNOWN);
    end();
}

static void run_prefetched(void)
{
    begin();
    add_totals(shaped("add(float *)", 4096, 256), 1, 25 * US, UNKNOWN);
    add_totals(moving(ACTIVITY_MIGRATION, DIRECTION_HTOD, REASON_USER), 4, MS, 8 * MIB);
    end();
}

static void more_blocks_that_do_not_help_refute_a_lack_of_threads(void **state)
{
    (void)state;
    run_paging(1, 5 * MS, 8 * MIB);
    run_paging(4096, 5 * MS, 8 * MIB);
    struct diagnosis pair = diagnose_runs();
    assert_int_equal(pair.findings.count, 1);
    assert_first(pair, "page-faults");
    assert_int_equal(pair.findings.items[0].runs.count, 2);
    assert_false(pair.findings.items[0].mended);
}

static void a_mended_run_is_recognised_with_what_it_gained(void **state)
{
    (void)state;
    run_paging(4096, 5 * MS, 8 * MIB);
    run_prefetched();
    const struct finding *found = diagnose_runs().findings.items;
    assert_ptr_equal(found->cause, &cause_page_faults);
    assert_true(found->mended);
    assert_null(found->code);
    assert_int_equal(found->kernel_gain.best_ns, 25 * US);
    assert_int_equal(found->total_gain.best_ns, MS + 25 * US);
}

static void a_fault_that_came_later_is_not_mended(void **state)
{
    (void)state;
    run_prefetched();
    run_paging(4096, 5 * MS, 8 * MIB);
    struct diagnosis pair = diagnose_runs();
    assert_first(pair, "page-faults");
    FOR_EACH (found, pair.findings)
        assert_false(found->mended);
    assert_int_equal(pair.findings.items[0].kernel_gain.best_ns, 25 * US);
}

static void runs_on_other_data_are_no_pair(void **state)
{
    (void)state;
    run_paging(4096, 5 * MS, 64 * MIB);
    run_prefetched();
    struct diagnosis apart = diagnose_runs();
    assert_int_equal(apart.groups, 2);
    assert_false(apart.findings.items[0].mended);
    assert_contains(apart.notes.items[0], "different amounts of data");
}

static void run_plain(const char *gpu, const char *kernel, int64_t blocks, int64_t ns,
                      double instructions)
{
    struct activity allocation = activity_blank(ACTIVITY_ALLOCATE);
    allocation.memory = MEMORY_DEVICE;
    begin_on(ORIGIN_TRACE, made_gpu(gpu));
    add_totals(allocation, 1, UNKNOWN, MIB);
    add_totals(shaped(kernel, blocks, 256), 1, ns, UNKNOWN);
    if (instructions > 0)
        add_counter("inst_executed", instructions);
    end();
}

static void other_kernels_and_other_gpus_are_no_pair(void **state)
{
    (void)state;
    run_plain("One", "add()", 1, MS, 0);
    run_plain("One", "sum()", 4096, MS, 0);
    run_plain("One0", "add()", 4096, MS, 0);
    struct diagnosis apart = diagnose_runs();
    assert_int_equal(apart.groups, 3);
    assert_lacks(apart, &cause_redundant_work);
}

static size_t groups_from_files(const char *before, const char *after)
{
    forget_runs();
    for (int fixed = 0; fixed < 2; fixed++) {
        struct activity allocation = activity_blank(ACTIVITY_ALLOCATE),
                        kernel = shaped(fixed ? "tiled()" : "naive()", fixed ? 4096 : 1, 256);
        struct site site = site_blank();
        allocation.memory = MEMORY_DEVICE;
        site.file = fixed ? after : before;
        site.line = 7;
        begin();
        kernel.site_id = ingest_site(bench.ingest, &site);
        add_totals(allocation, 1, UNKNOWN, MIB);
        add_totals(kernel, 1, fixed ? MS : 9 * MS, UNKNOWN);
        end();
    }
    return diagnose_runs().groups;
}

static void a_renamed_kernel_is_known_by_the_file_that_launches_it(void **state)
{
    (void)state;
    assert_int_equal(groups_from_files("/a/main.cu", "/a/main.cu"), 1);
    assert_int_equal(groups_from_files("/a/main.cu", "/b/main.cu"), 2);
}

static struct diagnosis grow_grid(int64_t ns, double before, double after)
{
    forget_runs();
    run_plain("One", "add()", 4, MS, before);
    run_plain("One", "add()", 64, ns, after);
    return diagnose_runs();
}

static void work_that_grows_with_the_grid_is_redundant(void **state)
{
    (void)state;
    struct diagnosis counted = grow_grid(MS, 1e6, 12.1e6);
    assert_first(counted, "redundant-work");
    assert_int_equal(counted.findings.items[0].confidence, CONFIDENCE_HIGH);
    assert_lacks(grow_grid(MS, 1e6, 11.9e6), &cause_redundant_work);
    struct diagnosis timed = grow_grid(MS, 0, 0);
    assert_first(timed, "redundant-work");
    assert_int_equal(timed.findings.items[0].confidence, CONFIDENCE_MEDIUM);
    assert_lacks(grow_grid(MS / 2, 0, 0), &cause_redundant_work);
}

static void more_blocks_on_data_of_unknown_size_are_not_redundant(void **state)
{
    (void)state;
    for (int64_t blocks = 4; blocks <= 64; blocks *= 16) {
        begin();
        add_launch(blocks, 256);
        add_counter("inst_executed", 1e6 * (double)blocks);
        end();
    }
    assert_lacks(diagnose_runs(), &cause_redundant_work);
}

static void a_sweep_of_traces_names_its_knee(void **state)
{
    (void)state;
    run_paging(1, 9 * MS, 8 * MIB);
    run_paging(16, 4 * MS, 8 * MIB);
    run_paging(4096, 3900 * US, 8 * MIB);
    struct diagnosis sweep = diagnose_runs();
    assert_first(sweep, "page-faults");
    assert_contains(sweep.findings.items[0].evidence, "Beyond 16 blocks");
}

#define ELEMENTS (16 * MIB)

static struct point made_point(const char *mode, int64_t blocks, int64_t kernel_ns,
                               int64_t total_ns)
{
    static int64_t position;
    struct point point = point_blank();
    point.run_id = bench.run_id;
    point.device_id = bench.device_id;
    point.position = position++;
    point.key = arena_printf(&bench.arena, "%lld", (long long)position);
    point.grid_rule = arena_printf(&bench.arena, "%lld", (long long)blocks);
    point.workload = "add";
    point.mode = mode;
    point.n = ELEMENTS;
    point.grid_x = blocks;
    point.block_x = 256;
    point.status = POINT_OK;
    point.kernel_ns = kernel_ns;
    point.total_ns = total_ns;
    point.kernel_bytes = 12 * ELEMENTS;
    point.footprint_bytes = 8 * ELEMENTS;
    return point;
}

static void add_sweep(const char *mode, const int64_t kernel_us[4], int64_t outside_us)
{
    static const int64_t grids[] = {1, 32, 800, 65536};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        struct point point =
            made_point(mode, grids[i], kernel_us[i] * US, (kernel_us[i] + outside_us) * US);
        if (!strcmp(mode, "managed")) {
            point.gpu_fault_ns = 25 * MS;
            point.gpu_fault_groups = 300;
            point.migrated_htod_bytes = 8 * ELEMENTS;
        }
        store_insert(bench.store, &point_type, &point);
    }
}

static void a_study_says_where_each_mode_stops_and_why(void **state)
{
    (void)state;
    begin_on(ORIGIN_STUDY, made_gpu("One"));
    add_sweep("managed", (int64_t[]){50000, 30000, 29000, 31000}, 5000);
    add_sweep("prefetch", (int64_t[]){20000, 700, 250, 240}, 12000);
    add_sweep("zero-copy", (int64_t[]){200000, 9000, 7000, 7000}, 0);
    struct diagnosis study = diagnose_one();
    const int64_t knees[] = {32, 800, 800};
    const struct cause *const limits[] = {&cause_page_faults, &cause_bandwidth_bound,
                                          &cause_host_memory};
    require(study.scalings.count == COUNT_OF(knees));
    for (size_t i = 0; i < COUNT_OF(knees); i++) {
        assert_int_equal(point_blocks(study.scalings.items[i].knee), knees[i]);
        assert_ptr_equal(study.scalings.items[i].limit, limits[i]);
    }
    const struct finding *top = study.findings.items;
    assert_ptr_equal(top->cause, &cause_page_faults);
    assert_contains(top->headline, "beyond 32 blocks");
    assert_int_equal(top->details.count, 3);
    assert_int_equal(top->kernel_gain.best_ns, 240 * US);
    assert_int_equal(top->total_gain.best_ns, 12240 * US);
    assert_contains(top->confirm, "--mode managed,prefetch");
}

static void a_study_without_times_says_why(void **state)
{
    (void)state;
    begin_on(ORIGIN_STUDY, made_gpu("One"));
    assert_first(diagnose_one(), "cannot-tell");
    begin_on(ORIGIN_STUDY, made_gpu("One"));
    struct point point = made_point("pinned", 1, UNKNOWN, UNKNOWN);
    point.status = POINT_FAILED;
    point.reason = "invalid configuration argument";
    store_insert(bench.store, &point_type, &point);
    struct diagnosis failed = diagnose_one();
    assert_first(failed, "launch-failed");
    assert_contains(failed.findings.items[0].evidence, point.reason);
}

static void add_variant(const char *variant, int64_t kernel_us)
{
    struct point point = made_point("pinned", 65536, kernel_us * US, kernel_us * US);
    point.variant = variant;
    store_insert(bench.store, &point_type, &point);
}

static void the_name_of_a_variant_is_no_evidence(void **state)
{
    (void)state;
    begin_on(ORIGIN_STUDY, made_gpu("One"));
    add_variant("atomic", 5000);
    add_variant("plain", 240);
    struct diagnosis study = diagnose_one();
    assert_lacks(study, &cause_atomic_contention);
    assert_first(study, "cannot-tell");
    assert_int_equal(study.findings.items[0].kernel_gain.best_ns, 240 * US);
    assert_contains(study.findings.items[0].confirm, "--metrics diagnose");
}

static void a_point_and_a_trace_share_one_limit_of_bandwidth(void **state)
{
    (void)state;
    for (int percent = 55; percent <= 75; percent += 10) {
        int64_t ns = (int64_t)(12.0 * ELEMENTS * 1e9 / PEAK * 100 / percent);
        begin_on(ORIGIN_STUDY, made_gpu("One"));
        struct point point = made_point("pinned", 65536, ns, ns);
        store_insert(bench.store, &point_type, &point);
        bool in_study = finding_with(diagnose_one(), &cause_bandwidth_bound) != NULL;
        begin();
        add_totals(shaped("add()", 65536, 256), 1, ns, UNKNOWN);
        add_counter(DRAM_PERCENT, percent);
        assert_int_equal(in_study, finding_with(diagnose_one(), &cause_bandwidth_bound) != NULL);
        assert_true(percent == 65 || in_study == (percent == 75));
    }
}

static void points_on_different_gpu_models_are_different_series(void **state)
{
    (void)state;
    begin_on(ORIGIN_STUDY, made_gpu("Slow"));
    struct device other = made_gpu("Fast");
    other.ordinal = 1;
    const int64_t devices[] = {bench.device_id, ingest_device(bench.ingest, &other)};
    for (int64_t i = 0; i < 8; i++) {
        int64_t ns = (i % 2 ? 64 * MS : 640 * MS) >> i;
        struct point point = made_point("pinned", INT64_C(1) << i, ns, ns);
        point.device_id = devices[i % 2];
        store_insert(bench.store, &point_type, &point);
    }
    struct diagnosis mixed = diagnose_one();
    require(mixed.scalings.count == 2);
    assert_string_equal(mixed.scalings.items[0].gpu, "Slow");
    assert_int_equal(point_blocks(mixed.scalings.items[0].knee), 64);
    assert_int_equal(point_blocks(mixed.scalings.items[1].knee), 128);
    assert_int_equal(mixed.groups, 2);
    assert_int_equal(mixed.findings.items[0].kernel_gain.now_ns, 10 * MS);
    assert_int_not_equal(mixed.findings.items[0].gain_kind, GAIN_MEASURED);
    assert_contains(mixed.notes.items[0], "different GPU models");
}

static void two_spellings_of_a_kernel_are_one_kernel(void **state)
{
    (void)state;
    run_plain("One", "void add<float>(float*)", 1, 10 * MS, 0);
    run_plain("One", "add<float>(float *)", 4096, MS / 10, 0);
    struct diagnosis pair = diagnose_runs();
    assert_int_equal(pair.groups, 1);
    assert_true(pair.findings.items[0].mended);
    assert_int_equal(pair.findings.items[0].gain_kind, GAIN_MEASURED);
}

static void run_in_pieces(int64_t pieces)
{
    start_program();
    launch_blocks("warm_up()", 1, 5 * US);
    compute(500 * MS);
    for (int64_t i = 0; i < pieces; i++) {
        copy(DIRECTION_HTOD, MEMORY_PINNED, 64 * MIB / pieces, 3 * MS / pieces);
        launch_blocks("add(float*)", 65536 / pieces, MS / pieces);
        copy(DIRECTION_DTOH, MEMORY_PINNED, 64 * MIB / pieces, 3 * MS / pieces);
    }
    end();
}

static void a_loop_over_pieces_is_not_set_against_a_whole_run(void **state)
{
    (void)state;
    run_in_pieces(1);
    run_in_pieces(16);
    struct diagnosis pair = diagnose_runs();
    assert_int_equal(pair.groups, 1);
    assert_int_equal(pair.scalings.count, 0);
    FOR_EACH (found, pair.findings)
        assert_false(found->gain_kind == GAIN_MEASURED && found->total_gain.ratio > 1.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(more_blocks_that_do_not_help_refute_a_lack_of_threads),
        BENCH_TEST(a_mended_run_is_recognised_with_what_it_gained),
        BENCH_TEST(a_fault_that_came_later_is_not_mended),
        BENCH_TEST(runs_on_other_data_are_no_pair),
        BENCH_TEST(other_kernels_and_other_gpus_are_no_pair),
        BENCH_TEST(a_renamed_kernel_is_known_by_the_file_that_launches_it),
        BENCH_TEST(work_that_grows_with_the_grid_is_redundant),
        BENCH_TEST(more_blocks_on_data_of_unknown_size_are_not_redundant),
        BENCH_TEST(a_sweep_of_traces_names_its_knee),
        BENCH_TEST(a_study_says_where_each_mode_stops_and_why),
        BENCH_TEST(a_study_without_times_says_why),
        BENCH_TEST(the_name_of_a_variant_is_no_evidence),
        BENCH_TEST(a_point_and_a_trace_share_one_limit_of_bandwidth),
        BENCH_TEST(points_on_different_gpu_models_are_different_series),
        BENCH_TEST(two_spellings_of_a_kernel_are_one_kernel),
        BENCH_TEST(a_loop_over_pieces_is_not_set_against_a_whole_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
