/* Which of nvcc's loops are shared among threads. run_loops.c runs the shared ones on a GPU. */
#include "base/random.h"
#include "base/text.h"
#include "tests/ptx/changes.h"

static struct arena arena;

static const struct ptx *loops(void)
{
    return ptx_parse(&arena, built_file(&arena, "loops.ptx").data);
}

static void a_warp_shares_rounds_that_pass_on_only_totals(void **state)
{
    static const struct {
        const char *kernel;
        bool sums, maxima, minima;
    } cases[] = {{"dot", .sums = true},
                 {"sum_in_memory", .sums = true},
                 {"normalise", true, true, true},
                 {"sparse_rows", .sums = true},
                 {"counts", true, true},
                 {"some", .sums = true},
                 {"columns"},
                 {"fixed_count", .sums = true},
                 {"pairs"},
                 {"tally"},
                 {"serial_sum", .sums = true},
                 {"serial_steps"},
                 {"bound_in_memory", .sums = true},
                 {"given_step", .sums = true}};
    const struct ptx *ptx = loops();
    struct ptx_edits edits = {0};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ptx_change change =
            ptx_share_with_warp(&arena, ptx, ptx_function_named(ptx, cases[i].kernel));
        if (change.refusal || !change.changed.count)
            fail_msg("%s: %s", cases[i].kernel, change.refusal);
        assert_int_equal(change.updates[COMBINES_SUM].count > 0, cases[i].sums);
        assert_int_equal(change.updates[COMBINES_MAX].count > 0, cases[i].maxima);
        assert_int_equal(change.updates[COMBINES_MIN].count > 0, cases[i].minima);
        FOR_EACH (edit, change.edits)
            *LIST_PUSH(&arena, edits) = *edit;
    }
    assert_compiles(ptx_edited(&arena, ptx, edits));
}

static void an_unrolled_loop_is_shared_element_by_element(void **state)
{
    const struct ptx *ptx = loops();
    struct ptx_change dot = ptx_share_with_warp(&arena, ptx, ptx_function_named(ptx, "dot"));
    struct ptx_change pairs = ptx_share_with_warp(&arena, ptx, ptx_function_named(ptx, "pairs"));
    (void)state;
    require(dot.changed.count && dot.updates[COMBINES_SUM].count);
    assert_line_has(dot.changed.items[0], "@dot-loop");
    assert_line_has(dot.updates[COMBINES_SUM].items[0], "@dot-sum");
    assert_contains(ptx_edited(&arena, ptx, dot.edits), "%umprof_left32, 4;");
    /* Its two stores are alike but for a minimum and a maximum. */
    assert_contains(ptx_edited(&arena, ptx, pairs.edits), "%umprof_left32, 4;");
}

static void a_short_row_goes_through_only_one_of_the_compilers_two_loops(void **state)
{
    const struct ptx *ptx = loops();
    (void)state;
    FOR_EACH (kernel, ptx->functions) {
        struct ptx_change change = ptx_share_with_warp(&arena, ptx, kernel);
        int counts = 0, tests = 0;
        FOR_EACH (edit, change.edits) {
            counts += has_mark(edit->text, "^and.b32*, 127$");
            tests += has_mark(edit->text, "^setp.lt.u32*, 127$");
        }
        assert_int_equal(counts, tests);
        assert_true(counts > 0 || !text_equal(kernel->name, "ragged_row"));
    }
}

struct refusal {
    const char *kernel, *words;
};

static void assert_refused(changer *change, const struct refusal *cases, size_t count)
{
    const struct ptx *ptx = loops();
    for (size_t i = 0; i < count; i++) {
        const char *refusal = change(&arena, ptx, ptx_function_named(ptx, cases[i].kernel)).refusal;
        if (!has_mark(refusal, cases[i].words))
            fail_msg("%s: %s", cases[i].kernel, refusal ? refusal : "not refused");
    }
}

static void rounds_that_depend_on_each_other_stay_in_order(void **state)
{
    static const struct refusal cases[] = {{"prefix", "one before"},
                                           {"decay", "one before"},
                                           {"restarts", "one before"},
                                           {"clamped_sum", "one before"},
                                           {"compensated", "one before"},
                                           {"place_of_max", "one before"},
                                           {"from_previous", "one before"},
                                           {"last_value", "last round"},
                                           {"shift", "another one writes"},
                                           {"shift_by", "another one writes"},
                                           {"scatter", "another one writes"},
                                           {"clamped_index", "another one writes"},
                                           {"search", "not known"},
                                           {"doubling", "not known"},
                                           {"settles", "never end"},
                                           {"together", "work together"},
                                           {"tank", "one before"},
                                           {"rises", "one before"},
                                           {"alternates", "one before"},
                                           {"two_atomics", "another one writes"},
                                           {"polls", "work together"},
                                           {"loaded_twice", "another one writes"}};
    (void)state;
    assert_refused(ptx_share_with_warp, cases, COUNT_OF(cases));
}

static void the_grid_shares_only_a_kernel_that_is_one_loop(void **state)
{
    static const struct refusal cases[] = {
        {"serial_sum", "a total"},        {"serial_twice", "more than|another one writes"},
        {"serial_then_one", "more than"}, {"serial_steps", "more than"},
        {"serial_pivot", "more than"},    {"serial_calls", "more than"}};
    const struct ptx *ptx = loops();
    struct ptx_change serial = ptx_share_with_grid(&arena, ptx, ptx_function_named(ptx, "serial"));
    (void)state;
    require(!serial.refusal && serial.changed.count);
    assert_line_has(serial.changed.items[0], "@serial");
    assert_compiles(ptx_edited(&arena, ptx, serial.edits));
    assert_null(ptx_share_with_grid(&arena, ptx, ptx_function_named(ptx, "serial_fixed")).refusal);
    assert_int_equal(ptx_share_with_grid(&arena, ptx, ptx_function_named(ptx, "dot")).edits.count,
                     0);
    assert_refused(ptx_share_with_grid, cases, COUNT_OF(cases));
}

/* Each round loads an element that is `apart` from the one that it stores. */
static void accesses_may_meet_only_within_a_round(void **state)
{
    struct random random = {11};
    (void)state;
    for (int i = 0; i < 300; i++) {
        int step = (1 + (int)random_below(&random, 8)) * (random_below(&random, 2) ? 1 : -1);
        int apart = (int)random_below(&random, 25) - 12;
        const struct ptx *ptx = ptx_parse(
            &arena, arena_printf(&arena,
                                 ".entry k() { cvta.to.global.u64 %%a, %%in; mov.u32 %%i, %%tid.x;"
                                 "again: ld.global.f32 %%f, [%%a+%d]; st.global.f32 [%%a], %%f;"
                                 "add.s64 %%a, %%a, %d; add.s32 %%i, %%i, 1;"
                                 "setp.ge.s32 %%p, %%i, %%n; @!%%p bra again; ret; }",
                                 4 * apart, 4 * step));
        const char *refusal = ptx_share_with_warp(&arena, ptx, ptx->functions.items).refusal;
        assert_int_equal(refusal == NULL, abs(apart) < abs(step));
    }
}

/* A made-up value must not pass for a constant. */
static void a_step_that_an_input_sets_is_found_at_run_time(void **state)
{
    (void)state;
    for (int i = 0; i < 500; i++) {
        const struct ptx *ptx = ptx_parse(
            &arena,
            arena_printf(&arena,
                         ".entry k() { mov.u32 %%i, 0; again: add.s32 %%i, %%i, %%a%d;"
                         "sub.s32 %%i, %%i, %%b; setp.lt.s32 %%p, %%i, %%n; @%%p bra again; }",
                         i));
        struct ptx_change change = ptx_share_with_warp(&arena, ptx, ptx->functions.items);
        assert_contains(ptx_edited(&arena, ptx, change.edits), "%umprof_more32, %umprof_other32;");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warp_shares_rounds_that_pass_on_only_totals),
        cmocka_unit_test(an_unrolled_loop_is_shared_element_by_element),
        cmocka_unit_test(a_short_row_goes_through_only_one_of_the_compilers_two_loops),
        cmocka_unit_test(rounds_that_depend_on_each_other_stay_in_order),
        cmocka_unit_test(the_grid_shares_only_a_kernel_that_is_one_loop),
        cmocka_unit_test(accesses_may_meet_only_within_a_round),
        cmocka_unit_test(a_step_that_an_input_sets_is_found_at_run_time),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
