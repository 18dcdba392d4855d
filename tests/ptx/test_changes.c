/* The changes to PTX: on nvcc's code, and on random kernels. ptxas judges what they give. */
#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"
#include "tests/ptx/changes.h"

#define KERNELS 120
#define STEPS 12

static struct arena arena;

static const struct ptx *compiled(const char *file)
{
    return ptx_parse(&arena, module_image_ptx(&arena, built_file(&arena, file), 80).text);
}

static struct ptx_change change_of(changer *change, const char *kernel)
{
    const struct ptx *ptx = compiled("lines.ptx");
    return change(&arena, ptx, ptx_function_named(ptx, kernel));
}

static size_t count_of(const struct ptx_function *function, const char *names, const char *with)
{
    size_t count = 0;
    FOR_EACH (one, function->instructions)
        count += (!names || ptx_is(one->opcode, names)) && (!with || ptx_has(one->opcode, with));
    return count;
}

static void fast_math_names_its_lines_and_spares_whole_numbers(void **state)
{
    struct ptx_change mixed = change_of(ptx_approximate, "mixed");
    (void)state;
    require(!mixed.refusal && mixed.changed.count == 3);
    assert_line_has(mixed.changed.items[0], "@divisions");
    assert_line_has(mixed.changed.items[2], "@roots");
    assert_int_equal(change_of(ptx_approximate, "wave").changed.count, 1);
    assert_contains(change_of(ptx_approximate, "cell").refusal, "whole number");
    assert_line_has(change_of(ptx_approximate, "cell").reason, "@cell");
    assert_contains(change_of(ptx_approximate, "converges").refusal, "never");
}

static void fast_math_flushes_denormal_numbers(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change root = ptx_approximate(&arena, ptx, ptx_function_named(ptx, "inverse_root")),
                      mixed = change_of(ptx_approximate, "mixed");
    (void)state;
    require(!root.refusal && root.changed.count == 1);
    assert_line_has(root.changed.items[0], "@inverse");
    assert_true(ptx_only_flushes(&root) && !ptx_only_flushes(&mixed));
    assert_contains(ptx_edited(&arena, ptx, root.edits), "rsqrt.approx.ftz.f32");
    assert_compiles(ptx_edited(&arena, ptx, root.edits));
}

static void the_flag_is_safe_only_if_it_changes_no_more(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    const char *kernels[] = {"mixed", "wave", "cell", "power", "logarithm"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        struct ptx alone = {ptx->text};
        *LIST_PUSH(&arena, alone.functions) = *ptx_function_named(ptx, kernels[i]);
        assert_int_equal(ptx_beyond_approximation(&arena, &alone) != NULL, i > 0);
    }
}

static void float_is_only_for_doubles_that_are_not_data(void **state)
{
    struct ptx_change mixed = change_of(ptx_narrow, "mixed");
    (void)state;
    require(!mixed.refusal && mixed.changed.count);
    FOR_EACH (one, mixed.changed)
        assert_line_has(*one, "@doubles");
    assert_int_equal(change_of(ptx_narrow, "wave").edits.count, 0);
    assert_contains(change_of(ptx_narrow, "stores_through_call").refusal, "stores doubles");
    struct ptx_change argument = change_of(ptx_narrow, "takes_double");
    assert_true(!argument.refusal && argument.rounds_arguments && !mixed.rounds_arguments);
    assert_compiles(ptx_edited(&arena, compiled("lines.ptx"), argument.edits));
    assert_contains(change_of(ptx_narrow, "counts_by_double").refusal, "whole numbers");
    assert_contains(change_of(ptx_narrow, "passes_double").refusal, "passed");
    assert_contains(change_of(ptx_narrow, "calls_pow").refusal, "bits of a double");
    assert_contains(change_of(ptx_narrow, "calls_exp").refusal, "exp");
    assert_contains(change_of(ptx_narrow, "converges").refusal, "never");
    assert_null(change_of(ptx_narrow, "escapes").refusal);
}

static void inlined_code_counts_for_the_line_that_calls_it(void **state)
{
    size_t found = 0;
    const struct ptx_function *kernel = ptx_function_named(compiled("lines.ptx"), "mixed");
    (void)state;
    FOR_EACH (one, kernel->instructions) {
        if (ptx_is(one->opcode, "atom red")) {
            assert_line_has(one, "@atomic");
            found++;
        }
    }
    assert_int_equal(found, 1);
}

static void bounds_replace_the_kernels_own(void **state)
{
    const struct ptx *ptx = ptx_parse(&arena, ptx_bare(&arena, compiled("lines.cubin")));
    const struct ptx_function *waits = ptx_function_named(ptx, "waits");
    (void)state;
    assert_true(ptx_has_directive(ptx, waits, "minnctapersm"));
    assert_contains(ptx_bound(&arena, ptx, waits, 128, 1, true).refusal, "wait for each other");
    struct ptx_change change = ptx_bound(&arena, ptx, waits, 128, 12, false);
    const char *text = ptx_edited(&arena, ptx, change.edits);
    assert_null(change.refusal);
    assert_null(strstr(text, ".maxntid 1024"));
    assert_contains(text, ".maxntid 128\n.minnctapersm 12");
    assert_compiles(text);
}

static void a_warp_sums_only_atomics_that_nothing_waits_for(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change sums = ptx_aggregate(&arena, ptx, ptx_function_named(ptx, "sums"));
    (void)state;
    require(!sums.refusal && sums.changed.count == 3);
    assert_line_has(sums.reason, "@ticket");
    assert_compiles(ptx_edited(&arena, ptx, sums.edits));
    sums = ptx_aggregate(&arena, ptx, ptx_function_named(ptx, "shared_sums"));
    assert_int_equal(sums.changed.count, 2);
    assert_compiles(ptx_edited(&arena, ptx, sums.edits));
    assert_contains(change_of(ptx_aggregate, "tickets").refusal, "returns");
    assert_line_has(change_of(ptx_aggregate, "signals").reason, "@fence");
    assert_int_equal(change_of(ptx_aggregate, "wave").edits.count, 0);
    ptx = ptx_parse(&arena, ".target sm_60\n.entry k() { red.global.add.u32 [%a], 1; }");
    assert_contains(ptx_aggregate(&arena, ptx, ptx->functions.items).refusal, "before Volta");
}

static void a_block_keeps_its_own_sums_only_if_all_its_threads_hand_them_in(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change own = ptx_privatize(&arena, ptx, ptx_function_named(ptx, "counts"));
    (void)state;
    require(!own.refusal && own.changed.count == 2);
    assert_line_has(own.changed.items[0], "@count");
    const char *text = ptx_edited(&arena, ptx, own.edits);
    assert_compiles(text);
    const struct ptx_function *kernel = ptx_function_named(ptx_parse(&arena, text), "counts");
    assert_int_equal(count_of(kernel, "ret exit", NULL), 1);
    assert_line_has(change_of(ptx_privatize, "counts_and_reads").reason, "@saturate");
    assert_contains(change_of(ptx_privatize, "counts_in_turns").refusal, "work together");
    assert_contains(change_of(ptx_privatize, "signals").refusal, "work together");
    assert_contains(change_of(ptx_privatize, "counts_and_waits").refusal, "work together");
    assert_contains(change_of(ptx_privatize, "counts_for_the_host").refusal, "work together");
    assert_contains(change_of(ptx_privatize, "counts_and_asks").refusal, "another way");
    own = change_of(ptx_privatize, "counts_in_either");
    assert_true(own.refusal || !own.edits.count);
    assert_int_equal(change_of(ptx_privatize, "tickets").edits.count, 0);
    own = change_of(ptx_privatize, "totals");
    require(!own.refusal && own.changed.count == 1);
    assert_line_has(own.changed.items[0], "@counter");
}

static void a_sum_stays_in_a_register_only_if_nothing_else_can_see_it(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change sums = ptx_keep_sums(&arena, ptx, ptx_function_named(ptx, "stored_sums"));
    (void)state;
    require(!sums.refusal && sums.changed.count);
    assert_line_has(sums.changed.items[0], "@stored-sum");
    const char *text = ptx_edited(&arena, ptx, sums.edits);
    assert_compiles(text);
    const struct ptx_function *kernel = ptx_function_named(ptx_parse(&arena, text), "stored_sums");
    assert_int_equal(count_of(kernel, "st", NULL), 2);
    assert_contains(change_of(ptx_keep_sums, "sums_in_place").refusal, "other elements");
    assert_contains(change_of(ptx_keep_sums, "sums_in_turn").refusal, "other threads");
    assert_contains(change_of(ptx_keep_sums, "sums_with_next").refusal, "other elements");
    assert_int_equal(change_of(ptx_keep_sums, "one_block").edits.count, 0);
    assert_int_equal(change_of(ptx_keep_sums, "raises_a_flag").edits.count, 0);
    assert_int_equal(change_of(ptx_keep_sums, "counts_until_told").edits.count, 0);
    sums = ptx_keep_sums(&arena, ptx, ptx_function_named(ptx, "stored_halves"));
    require(sums.edits.count);
    assert_compiles(ptx_edited(&arena, ptx, sums.edits));
}

static void only_threads_that_work_alone_get_other_numbers(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change rows = ptx_swap_xy(&arena, ptx, ptx_function_named(ptx, "rows_along_x"));
    struct ptx_change loop =
        ptx_stride_over_grid(&arena, ptx, ptx_function_named(ptx, "one_block"));
    (void)state;
    require(!rows.refusal && rows.changed.count == 2 && !loop.refusal && loop.changed.count == 2);
    assert_line_has(rows.changed.items[0], "@rows");
    assert_line_has(loop.changed.items[0], "@block-loop");
    assert_compiles(ptx_edited(&arena, ptx, rows.edits));
    assert_compiles(ptx_edited(&arena, ptx, loop.edits));
    assert_line_has(change_of(ptx_swap_xy, "sums_a_row").reason, "@shuffle");
    assert_int_equal(change_of(ptx_swap_xy, "one_block").edits.count, 0);
    assert_int_equal(change_of(ptx_stride_over_grid, "rows_along_x").edits.count, 0);
    assert_contains(change_of(ptx_stride_over_grid, "partial_sums").refusal, "of its own");
    assert_contains(change_of(ptx_stride_over_grid, "running_sums").refusal, "to the next");
    assert_contains(change_of(ptx_stride_over_grid, "two_passes").refusal, "work together");
    ptx = ptx_parse(&arena, ".entry k() { mov.u32 %a, %tid.y; add.u32 %b, %a, %tid.x; }");
    assert_contains(ptx_swap_xy(&arena, ptx, ptx->functions.items).refusal, "inline assembly");
}

static bool swaps_with(const char *code)
{
    const struct ptx *ptx = ptx_parse(
        &arena, arena_printf(
                    &arena, ".entry k() { mov.u32 %%a, %%tid.y; mov.u32 %%b, %%tid.x; %s }", code));
    return !ptx_swap_xy(&arena, ptx, ptx->functions.items).refusal;
}

static void warps_are_regrouped_only_if_the_whole_block_waits(void **state)
{
    (void)state;
    assert_true(swaps_with("st.shared.u32 [%a], %b; bar.sync 0; ld.shared.u32 %a, [%b];"));
    assert_false(swaps_with("st.shared.u32 [%a], %b; ld.shared.u32 %a, [%b];"));
    assert_false(swaps_with("bar.sync 0; st.volatile.shared.u32 [%a], %b;"));
    assert_false(swaps_with("bar.sync 0; bar.warp.sync -1;"));
    assert_false(swaps_with("bar.sync 0; bar.sync 1, 64;"));
}

static void a_loop_is_shared_only_if_more_threads_are_safe(void **state)
{
    const char *overruns[] = {"whole_rounds", "some_threads", "tests_last", "short_index"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(overruns); i++)
        assert_contains(change_of(ptx_stride_over_grid, overruns[i]).refusal, "overrun");
    assert_line_has(change_of(ptx_stride_over_grid, "divides_by_pivot").reason, "@pivot");
    assert_contains(change_of(ptx_stride_over_grid, "clears_its_sum").refusal, "another one");
    struct ptx_change product = change_of(ptx_stride_over_grid, "times_vector");
    assert_true(!product.refusal && product.edits.count);
}

static void a_debug_build_compiles_as_an_optimised_one(void **state)
{
    const struct ptx *ptx = ptx_parse(&arena, ptx_bare(&arena, compiled("debug.fatbin")));
    struct ptx_edits edits = {0};
    FOR_EACH (function, ptx->functions) {
        struct ptx_change change = ptx_optimize(&arena, ptx, function);
        FOR_EACH (edit, change.edits)
            *LIST_PUSH(&arena, edits) = *edit;
    }
    const char *text = ptx_edited(&arena, ptx, edits);
    (void)state;
    assert_true(ptx->debug);
    assert_null(strstr(text, "debug"));
    assert_compiles(text);
    assert_int_equal(change_of(ptx_optimize, "mixed").edits.count, 0);
}

/* In these, D is a double, F a float, R an integer, A an address and K a constant. */
static const char *const harmless[] = {
    "add.f64 D, D, K",
    "fma.rn.f64 D, D, K, D",
    "div.rn.f64 D, D, D",
    "sqrt.rn.f64 D, D",
    "rcp.rn.f64 D, D",
    "cvt.f64.f32 D, F",
    "cvt.rn.f32.f64 F, D",
    "cvt.rn.f64.s32 D, R",
    "mov.f64 D, K",
    "mov.b64 D, D",
    "selp.f64 D, K, D, %p",
    "setp.gtu.f64 %p, D, K",
    "@!%p neg.f64 D, D",
    "max.f64 D, D, D",
    "div.rn.f32 F, F, F",
    "@%p sqrt.rn.ftz.f32 F, F",
    "div.s32 R, R, R",
    "ld.global.f32 F, [A+4]",
    "{ rcp.rn.f32 F, F; } mov.b64 A, A",
    "/* div.rn.f64 */ mul.f32 F, F, F",
    "cvt.rn.ftz.f32.f64 F, D",
};

static const char *const harmful[] = {
    "ld.global.f64 D, [A]",
    "neg.f64 %d0, D; st.global.b64 [A], %d0",
    "neg.f64 %d0, D; mov.b64 %d1, %d0; mov.b64 {R, R}, %d1",
    "atom.global.add.f64 D, [A], D",
    "mul.f64 D, D, 0d7E37E43C8800759C",
    "cvt.rn.f64.s32 D, R; cvt.rzi.s32.f64 R, D",
    "again: mul.f64 D, D, K; setp.gt.f64 %p, D, K; @%p bra again",
};

static void add_step(struct buffer *text, struct random *random, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        double constant = random_normal(random);
        uint64_t bits;
        memcpy(&bits, &constant, sizeof bits);
        if (!strchr("DFRAK", *at) || !strchr(" [{", at[-1]))
            buffer_append(text, at, 1);
        else if (*at == 'K')
            buffer_printf(text, "0d%016" PRIX64, bits);
        else
            buffer_printf(text, "%%%c%d", *at - 'A' + 'a', (int)random_below(random, 4));
    }
    buffer_add(text, random_below(random, 2) ? ";\n\t" : " ; // }; st.f64\n");
}

/* Each kernel calls a function. In every second pair, one of the two has a harmful step. */
static const struct ptx *random_module(uint64_t seed)
{
    struct random random = {seed};
    struct buffer text = {0};
    buffer_add(&text, ".version 8.0\n.target sm_80\n.address_size 64\n");
    for (int i = 0; i < 2 * KERNELS; i++) {
        uint64_t harm_at = i / 2 % 2 && i % 2 == i / 4 % 2 ? random_below(&random, STEPS) : STEPS;
        buffer_printf(&text,
                      "%s f%d()\n{\n.reg .%s %%d<4>; .reg .f32 %%f<4>; .reg .b32 %%r<4>;\n"
                      ".reg .b64 %%a<4>; .reg .pred %%p;\nadd.f64 %%d0, %%d1, %%d2;\n",
                      i % 2 ? ".visible .entry" : ".func", i, i % 3 ? "f64" : "b64");
        for (uint64_t step = 0; step < STEPS; step++)
            add_step(&text, &random,
                     step == harm_at ? harmful[random_below(&random, COUNT_OF(harmful))]
                                     : harmless[random_below(&random, COUNT_OF(harmless))]);
        if (i % 2)
            buffer_printf(&text, "call.uni\nf%d, ();\n", i - 1);
        buffer_add(&text, "ret;\n}\n");
    }
    return ptx_parse(&arena, buffer_keep(&text, &arena));
}

static const struct ptx *with_change(const struct ptx *ptx, changer *change, bool *refused)
{
    struct ptx_edits edits = {0};
    for (size_t i = 0; i < KERNELS; i++) {
        struct ptx_change one = change(&arena, ptx, &ptx->functions.items[2 * i + 1]);
        refused[i] = one.refusal;
        for (size_t j = 0; !one.refusal && j < 2 * one.edits.count; j++) /* as if shared */
            *LIST_PUSH(&arena, edits) = one.edits.items[j / 2];
    }
    return ptx_parse(&arena, ptx_edited(&arena, ptx, edits));
}

static void a_tile_is_padded_only_if_all_its_uses_can_follow(void **state)
{
    const struct ptx *ptx = compiled("lines.ptx");
    struct ptx_change pad = ptx_pad(&arena, ptx, ptx_function_named(ptx, "turned_tile"));
    (void)state;
    require(!pad.refusal && pad.changed.count == 1 && pad.paddings.count == 1);
    assert_line_has(pad.changed.items[0], "@column");
    const char *text = ptx_edited(&arena, ptx, pad.edits);
    assert_contains(text, "4tile[4224]");
    assert_contains(text, "4rows[4096]");
    assert_compiles(text);
    assert_contains(change_of(ptx_pad, "either_tile").refusal, "not every use");
    assert_contains(change_of(ptx_pad, "launched_tile").refusal, "the launch sets");
    assert_contains(change_of(ptx_pad, "tile_or_scalar").refusal, "not every use");
    assert_contains(change_of(ptx_pad, "largest_tile").refusal, "48 KiB");
    assert_int_equal(change_of(ptx_pad, "shared_sums").edits.count, 0);
}

#define COLUMN_WALK "mov.u32 %t, t; mad.lo.s32 %a, %tid.x, 128, %t; st.shared.f32 [%a], %f;"

static void padding_allows_for_other_kernels_and_other_definitions(void **state)
{
    const struct ptx *ptx =
        ptx_parse(&arena, ".shared .align 4 .b8 t[4096]; .entry k() { " COLUMN_WALK " }"
                          ".entry other() { " COLUMN_WALK " }");
    (void)state;
    assert_contains(ptx_pad(&arena, ptx, ptx->functions.items).refusal, "not every use");
    ptx = ptx_parse(&arena, ".entry k() { .shared .align 4 .b8 t[4096];" COLUMN_WALK
                            "mov.u32 %i, 0; ld.global.v2.u32 {%i, %j}, [%g];"
                            "add.s32 %b, %t, %i; ld.shared.f32 %f, [%b+4]; }");
    assert_contains(ptx_edited(&arena, ptx, ptx_pad(&arena, ptx, ptx->functions.items).edits),
                    "add.s32 b_, b_, 4;");
}

static int64_t number_after(const char *text, const char *words)
{
    require(strstr(text, words));
    return strtoll(strstr(text, words) + strlen(words), NULL, 10);
}

static void padded_addresses_skip_the_padding_of_earlier_rows(void **state)
{
    struct random random = {7};
    (void)state;
    for (int i = 0; i < 500; i++) {
        int64_t row = 64 << random_below(&random, 4), step = 4 << random_below(&random, 8);
        int64_t offset = 4 * (int64_t)random_below(&random, 400) - 800;
        const struct ptx *ptx = ptx_parse(
            &arena, arena_printf(&arena,
                                 ".entry k() { .shared .align 4 .b8 t[8192]; mov.u32 %%t, t;"
                                 "mov.u32 %%x, %%tid.x; mad.lo.s32 %%a, %%x, %" PRId64 ", %%t;"
                                 "mad.lo.s32 %%b, %%y, %" PRId64 ", %%a;"
                                 "ld.shared.f32 %%f, [%%b+%" PRId64 "]; }",
                                 row, step, offset));
        const char *text =
            ptx_edited(&arena, ptx, ptx_pad(&arena, ptx, ptx->functions.items).edits);
        int64_t base = 16 * row + step * (int64_t)random_below(&random, 100);
        int64_t rows = (base + number_after(text, "add.s32 b_, b_, ")) >>
                       number_after(text, "shr.s32 b_, b_, ");
        assert_int_equal(base + rows * number_after(text, "mad.lo.s32 a_, b_, ") +
                             number_after(text, "[a_+"),
                         base + offset + (base + offset) / row * 4);
    }
}

static void random_kernels_lose_all_their_doubles_or_are_refused(void **state)
{
    bool refused[KERNELS], kept_exact[KERNELS];
    const struct ptx *before = random_module(20);
    (void)state;
    require(before->functions.count == (size_t)2 * KERNELS);
    const struct ptx *narrow = with_change(before, ptx_narrow, refused);
    const struct ptx *both = with_change(narrow, ptx_approximate, kept_exact);
    assert_compiles(before->text);
    assert_compiles(both->text);
    for (size_t i = 0; i < before->functions.count; i++) {
        const struct ptx_function *was = &before->functions.items[i],
                                  *is = &both->functions.items[i];
        assert_int_equal(refused[i / 2], i / 2 % 2);
        assert_int_equal(is->instructions.count, was->instructions.count);
        assert_int_equal(count_of(is, NULL, "f64"),
                         refused[i / 2] ? count_of(was, NULL, "f64") : 0);
        assert_int_equal(count_of(is, "div", "s32"), count_of(was, "div", "s32"));
        if (!refused[i / 2])
            assert_int_equal(count_of(is, "div rcp sqrt rsqrt", "approx"),
                             count_of(was, "div rcp sqrt", "rn"));
    }
}

static void constants_keep_their_values(void **state)
{
    const struct ptx *ptx = ptx_parse(
        &arena, ".entry k() { fma.rn.f64 %a, 0dBFB999999999999A, 2.5, 0d7FF0000000000000; }");
    (void)state;
    assert_contains(ptx_edited(&arena, ptx, ptx_narrow(&arena, ptx, ptx->functions.items).edits),
                    "fma.rn.f32 %narrow_a, 0fBDCCCCCD, 0f40200000, 0f7F800000;");
}

static void one_over_a_root_takes_one_instruction(void **state)
{
    const struct ptx *ptx = ptx_parse(&arena, ".entry k() { sqrt.rn.f32 %b, %a; rcp.rn.f32 %c, %b;"
                                              "sqrt.rn.f32 %a, %a; rcp.rn.f32 %d, %a;"
                                              "sqrt.rn.f32 %b, %a; here: rcp.rn.f32 %e, %b; }");
    const char *text =
        ptx_edited(&arena, ptx, ptx_approximate(&arena, ptx, ptx->functions.items).edits);
    (void)state;
    assert_contains(text, "rsqrt.approx.ftz.f32 %c, %a;");
    assert_contains(text, "rcp.approx.ftz.f32 %d, %a;");
    assert_contains(text, "rcp.approx.ftz.f32 %e, %b;");
}

static void a_remainder_is_masked_only_if_its_divisor_stays_a_power_of_two(void **state)
{
    static const struct {
        const char *start, *step, *type, *use;
        bool is_masked;
    } cases[] = {{"1", "shl.b32 %d, %d, 1", "s32", "setp.ne.s32 %q, %m, 0", true},
                 {"1024", "shr.u32 %d, %d, 1", "u32", "add.u32 %x, %x, %m", true},
                 {"1024", "shr.u32 %d, %d, 1", "s32", "add.u32 %x, %x, %m"},
                 {"1", "shl.b32 %d, %d, 1", "s32", "setp.eq.s32 %q, %m, 1"},
                 {"3", "shl.b32 %d, %d, 1", "u32", "ret"},
                 {"%ntid.x", "shr.u32 %d, %d, 1", "u32", "ret"},
                 {"1", "add.u32 %d, %d, 1", "u32", "ret"},
                 {"1", "ld.global.v2.u32 {%e, %d}, [%a]", "u32", "ret"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct ptx *ptx = ptx_parse(
            &arena,
            arena_printf(&arena,
                         ".entry k() { mov.u32 %%d, %s; again: rem.%s %%m, %%x, %%d; %s; %s;"
                         "@%%p bra again; }",
                         cases[i].start, cases[i].type, cases[i].step, cases[i].use));
        struct ptx_change change = ptx_mask(&arena, ptx, ptx->functions.items);
        assert_int_equal(change.changed.count, cases[i].is_masked);
        assert_int_equal(change.refusal == NULL, cases[i].is_masked);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fast_math_names_its_lines_and_spares_whole_numbers),
        cmocka_unit_test(fast_math_flushes_denormal_numbers),
        cmocka_unit_test(the_flag_is_safe_only_if_it_changes_no_more),
        cmocka_unit_test(float_is_only_for_doubles_that_are_not_data),
        cmocka_unit_test(inlined_code_counts_for_the_line_that_calls_it),
        cmocka_unit_test(bounds_replace_the_kernels_own),
        cmocka_unit_test(a_warp_sums_only_atomics_that_nothing_waits_for),
        cmocka_unit_test(a_block_keeps_its_own_sums_only_if_all_its_threads_hand_them_in),
        cmocka_unit_test(a_sum_stays_in_a_register_only_if_nothing_else_can_see_it),
        cmocka_unit_test(warps_are_regrouped_only_if_the_whole_block_waits),
        cmocka_unit_test(only_threads_that_work_alone_get_other_numbers),
        cmocka_unit_test(a_loop_is_shared_only_if_more_threads_are_safe),
        cmocka_unit_test(a_debug_build_compiles_as_an_optimised_one),
        cmocka_unit_test(random_kernels_lose_all_their_doubles_or_are_refused),
        cmocka_unit_test(a_tile_is_padded_only_if_all_its_uses_can_follow),
        cmocka_unit_test(padding_allows_for_other_kernels_and_other_definitions),
        cmocka_unit_test(padded_addresses_skip_the_padding_of_earlier_rows),
        cmocka_unit_test(one_over_a_root_takes_one_instruction),
        cmocka_unit_test(constants_keep_their_values),
        cmocka_unit_test(a_remainder_is_masked_only_if_its_divisor_stays_a_power_of_two),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
