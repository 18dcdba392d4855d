/* Each descriptor is whole, so that no cause borrows the words of another. */
#include "base/text.h"
#include "diagnose/cause.h"
#include "gpu/metrics.h"
#include "tests/support/unit.h"

static void each_cause_has_its_own_words_a_test_and_a_fix(void **state)
{
    (void)state;
    for (const struct cause *const *row = causes; *row; row++) {
        const struct cause *cause = *row;
        assert_true(cause->name && cause->clause && (cause->test_run || cause->test_kernel));
        assert_true(cause->kind == KIND_VERDICT || (cause->fixes && cause->fixes[0]));
        for (const struct fix *const *fix = cause->fixes; fix && *fix; fix++)
            assert_non_null((*fix)->cuda.advice);
        for (const struct cause *const *other = causes; other < row; other++) {
            assert_string_not_equal((*other)->name, cause->name);
            assert_string_not_equal((*other)->clause, cause->clause);
        }
    }
}

static void the_counters_of_the_causes_can_be_collected(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct error err;
    struct metric_list *list = arena_alloc(&arena, 1, sizeof *list);
    assert_true(metric_list_add(list, cause_counters(&arena), false, &err));
    assert_true(list->count > 20);
    arena_free(&arena);
}

static const char *code_for(const struct fix *fix, bool python, const char *kernel_name)
{
    struct run_facts run = {.is_python = python};
    struct kernel_facts kernel = {.name = kernel_name, .kind = kernel_kind_of(kernel_name)};
    struct finding found = {0};
    set_fix(&(struct subject){&run, &kernel}, &found, fix);
    assert_non_null(found.advice);
    return found.code;
}

static void a_fix_fits_the_program_and_the_kernel(void **state)
{
    (void)state;
    const char *library = "ampere_sgemm_128x64_nn";
    const struct fix full = {{"a", IN_KERNEL, "cuda"},
                             {"b", IN_PYTHON, "python"},
                             {"c", IN_HOST_FUNCTION, "library"},
                             {"d", IN_PYTHON, "both"}};
    assert_string_equal(code_for(&full, false, "own"), "cuda");
    assert_string_equal(code_for(&full, true, "own"), "python");
    assert_string_equal(code_for(&full, false, library), "library");
    assert_string_equal(code_for(&full, true, library), "both");
    assert_null(code_for(&(struct fix){{"a", IN_HOST_FUNCTION, "cuda"}}, true, "own"));
    assert_null(code_for(&(struct fix){{"a", IN_KERNEL, "cuda"}}, false, library));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_has_its_own_words_a_test_and_a_fix),
        cmocka_unit_test(the_counters_of_the_causes_can_be_collected),
        cmocka_unit_test(a_fix_fits_the_program_and_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
