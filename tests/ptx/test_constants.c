/* What constants allow: unrolled loops, and divisions by multiplying, which an interpreter runs. */
#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"
#include "experiment/ptx/constants.h"
#include "experiment/ptx/unroll.h"
#include "tests/ptx/changes.h"

#define DIVISORS 400
#define DIVIDENDS 40

__extension__ typedef __int128 wide;

static struct arena arena;

static wide typed(uint64_t bits, const char *type)
{
    if (ptx_has(type, "s32 s64"))
        return ptx_has(type, "s32") ? (int32_t)bits : (int64_t)bits;
    return ptx_has(type, "u32 b32") ? (uint32_t)bits : bits;
}

/* Gives what the last instruction writes, where %in holds `input`. */
static uint64_t run(const struct ptx_function *code, uint64_t input)
{
    struct names names = {0};
    uint64_t values[8] = {input}, last = 0;
    names_add(&arena, &names, "%in");
    FOR_EACH (one, code->instructions) {
        wide in[3];
        for (size_t i = 0; i < COUNT_OF(in); i++) {
            const char *operand = ptx_operand(one, i + 1);
            size_t at = names_find(&names, operand);
            in[i] = typed(at < names.count ? values[at] : strtoull(operand, NULL, 0), one->opcode);
        }
        int shift = !ptx_has(one->opcode, "hi") ? 0 : ptx_has(one->opcode, "u32 s32") ? 32 : 64;
        wide product;
        (void)__builtin_mul_overflow(in[0], in[1], &product);
        require(ptx_is(one->opcode, "mov add sub shr mul mad"));
        last = (uint64_t)(ptx_is(one->opcode, "mov")   ? in[0]
                          : ptx_is(one->opcode, "add") ? in[0] + in[1]
                          : ptx_is(one->opcode, "sub") ? in[0] - in[1]
                          : ptx_is(one->opcode, "shr") ? in[0] >> in[1]
                                                       : (product >> shift) + in[2]);
        names_add(&arena, &names, written_by(one));
        values[names_find(&names, written_by(one))] = last;
    }
    names_free(&names);
    return last;
}

static const struct ptx_function *divided(const char *opcode, int64_t divisor)
{
    const struct ptx *ptx =
        ptx_parse(&arena, arena_printf(&arena, ".entry k() { %s %%out, %%in, %" PRId64 "; }",
                                       opcode, divisor));
    struct ptx_change change = {0};
    change_division(&arena, &change, ptx->functions.items->instructions.items, divisor);
    return ptx_parse(&arena, ptx_edited(&arena, ptx, change.edits))->functions.items;
}

static void a_division_by_multiplying_is_exact(void **state)
{
    static const char *const opcodes[] = {"div.u32", "div.s32", "div.u64", "div.s64",
                                          "rem.u32", "rem.s32", "rem.u64", "rem.s64"};
    static const uint64_t edges[] = {0, UINT64_MAX, INT32_MAX, 1U << 31, INT64_MAX, 1ULL << 63};
    struct random random = {1};
    (void)state;
    for (int64_t i = 0; i < DIVISORS; i++) {
        int64_t divisor = i < 70    ? i + 1
                          : i < 101 ? ((int64_t)2 << (i - 70)) - 1
                                    : 1 + (int64_t)(random_next(&random) >> (34 + i % 24));
        for (size_t kind = 0; kind < COUNT_OF(opcodes); kind++) {
            const char *opcode = opcodes[kind];
            const struct ptx_function *code = divided(opcode, divisor);
            for (size_t k = 0; k < DIVIDENDS; k++) {
                wide n = typed(k < COUNT_OF(edges) ? edges[k] : random_next(&random), opcode);
                if (k >= COUNT_OF(edges) && k % 2) /* just before a multiple */
                    n = typed((uint64_t)(n - n % divisor - 1), opcode);
                assert_true(typed(run(code, (uint64_t)n), opcode) ==
                            (ptx_is(opcode, "div") ? n / divisor : n % divisor));
            }
        }
    }
}

static struct ptx_change specialized(struct logged_word *words, size_t count)
{
    const struct ptx *ptx =
        ptx_parse(&arena, module_image_ptx(&arena, built_file(&arena, "lines.ptx"), 80).text);
    struct ptx_change change = ptx_specialize(&arena, ptx, ptx_function_named(ptx, "filtered"),
                                              &(struct argument_words){words, count});
    assert_compiles(ptx_edited(&arena, ptx, change.edits));
    return change;
}

static void only_divisors_and_short_bounds_that_never_vary_are_fixed(void **state)
{
    /* taps, the three members of shape, length and shift */
    struct logged_word words[] = {{0, 1, 0, 7}, {0, 1, 4, 0}, {0, 2, 0, 3}, {0, 2, 4, 100},
                                  {0, 2, 8, 2}, {0, 3, 0, 9}, {0, 3, 4, 0}, {0, 4, 0, 5}};
    (void)state;
    struct ptx_change all = specialized(words, COUNT_OF(words));
    int64_t values[5] = {0};
    assert_int_equal(all.arguments.count, 3);
    FOR_EACH (one, all.arguments) {
        values[one->parameter] = one->value;
        assert_int_equal(one->is_member, one->parameter == 2);
    }
    assert_memory_equal(values, ((int64_t[]){0, 7, 100, 9, 0}), sizeof values);
    assert_line_has(all.changed.items[0], "@taps");

    words[0].value = 65;
    words[6].value = 1; /* length does not fit 32 bits */
    struct ptx_change one = specialized(words, COUNT_OF(words));
    require(one.changed.count == 1);
    assert_line_has(one.changed.items[0], "@wrap");
    words[3].varies = true;
    assert_int_equal(specialized(words, COUNT_OF(words)).edits.count, 0);
    struct logged_word two_processes[] = {{0, 2, 4, 100}, {0, 2, 4, 101}};
    assert_int_equal(specialized(two_processes, 2).edits.count, 0);
}

static size_t copies_after_optimizing(const char *bound, const char *pragma)
{
    const struct ptx *ptx = ptx_parse(
        &arena,
        arena_printf(
            &arena,
            ".version 8.0\n.target sm_80, debug\n.address_size 64\n"
            ".visible .entry k(.param .u32 k_param_0) { .reg .pred %%p; .reg .b32 %%i, %%n, %%x;\n"
            "ld.param.u32 %%n, [k_param_0]; mov.u32 %%i, 0; mov.u32 %%x, %%n;\n"
            "head: %s setp.ge.s32 %%p, %%i, %s; @%%p bra done; rem.u32 %%x, %%x, 7; brev.b32 %%x, "
            "%%x;\n"
            "add.s32 %%i, %%i, 1; bra.uni head; done: ret; }",
            pragma, bound));
    const char *text =
        ptx_edited(&arena, ptx, ptx_optimize(&arena, ptx, ptx->functions.items).edits);
    size_t count = 0;
    assert_compiles(text);
    assert_null(strstr(text, "rem."));
    for (const char *at = text; (at = strstr(at, "brev")); at++)
        count++;
    return count;
}

static void a_debug_loop_is_unrolled_if_it_is_short_and_its_bound_is_constant(void **state)
{
    (void)state;
    assert_int_equal(copies_after_optimizing("20", ""), 20 + 1);
    assert_int_equal(copies_after_optimizing("20", NO_UNROLLING), 1);
    assert_int_equal(copies_after_optimizing("20", "// begin inline asm\n"), 1);
    assert_int_equal(copies_after_optimizing("%n", ""), 1);
    assert_int_equal(copies_after_optimizing("100000", ""), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_division_by_multiplying_is_exact),
        cmocka_unit_test(only_divisors_and_short_bounds_that_never_vary_are_fixed),
        cmocka_unit_test(a_debug_loop_is_unrolled_if_it_is_short_and_its_bound_is_constant),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
