/* Comparing a program's output: results count, and times do not. */
#include <stdio.h>

#include "base/random.h"
#include "experiment/products.h"
#include "tests/support/unit.h"

static enum agreement_kind judge(const char *expected, const char *again, const char *found)
{
    return texts_compare(expected, again, found, (struct product_rules){0}).agreement.kind;
}

static void times_may_change_and_results_may_not(void **state)
{
    /* Each has a time, and then a result. */
    static const char *const forms[] = {"Elapsed: %s\nchecksum = %s\n",
                                        "took %s ms, sum %s\n",
                                        "%sms result=%s\n",
                                        "GPU time (ms): %s\nerrors: %s\n",
                                        "Bandwidth %s GB/s; norm %s\n",
                                        "%s GFLOPS\nResult %s\n",
                                        "Achieves %s % of peak; sum %s\n",
                                        "kernel_time=%s us total=%s\n",
                                        "size  time [s]\n1024  %s\nVerification\nvalue %s\n",
                                        "avg time 1.5 max %s\nloss %s\n",
                                        "%s seconds for %s cells\n"};
    struct random random = {20};
    (void)state;
    for (int round = 0; round < 200; round++) {
        char numbers[4][32], texts[3][128];
        for (int i = 0; i < 4; i++)
            snprintf(numbers[i], sizeof numbers[i], "%.*f", i < 2 ? 2 : round % 3,
                     1 + 100 * i + 90 * random_real(&random));
        for (int i = 0; i < 3; i++) {
            const char *form = forms[round % COUNT_OF(forms)], *first = strstr(form, "%s"),
                       *second = strstr(first + 2, "%s");
            snprintf(texts[i], sizeof texts[i], "%.*s%s%.*s%s%s", (int)(first - form), form,
                     numbers[i > 0], (int)(second - first - 2), first + 2, numbers[2 + i / 2],
                     second + 2);
        }
        if (judge(texts[0], texts[0], texts[1]) != AGREE_EXACTLY ||
            judge(texts[0], texts[0], texts[2]) != DISAGREE)
            fail_msg("%s%s%s", texts[0], texts[1], texts[2]);
    }
}

static void only_what_plain_runs_agree_on_counts(void **state)
{
    (void)state;
    assert_int_equal(judge("pid 17 sum 4\n", "pid 23 sum 4\n", "pid 99 sum 4\n"), AGREE_EXACTLY);
    assert_int_equal(judge("pid 17 sum 4\n", "pid 23 sum 4\n", "pid 99 sum 5\n"), DISAGREE);
    assert_int_equal(judge("a 1\nb 2\nc 3\n", "a 1\nc 3\nb 2\n", "b 2\na 1\nc 3\n"), AGREE_EXACTLY);
    assert_int_equal(judge("a 1\nb 2\n", "a 1\nb 2\n", "b 2\na 1\n"), DISAGREE);
    assert_int_equal(judge("done\n", "done\n", "error\ndone\n"), DISAGREE);
    assert_false(texts_compare("done in 3 s\n", NULL, "done in 3 s\n", (struct product_rules){0})
                     .has_numbers);
}

static void after_rounding_only_words_and_counts_matter(void **state)
{
    struct product_rules rules = {.after_rounding = true};
    (void)state;
    assert_int_equal(
        texts_compare("error 0 PASS\n", NULL, "error 3.1e-07 PASS\n", rules).agreement.kind,
        AGREE_EXACTLY);
    assert_int_equal(
        texts_compare("error 0 PASS\n", NULL, "error 3.1e-03 FAIL\n", rules).agreement.kind,
        DISAGREE);
    assert_int_equal(texts_compare("0 mismatches\n", NULL, "12 mismatches\n", rules).agreement.kind,
                     DISAGREE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_may_change_and_results_may_not),
        cmocka_unit_test(only_what_plain_runs_agree_on_counts),
        cmocka_unit_test(after_rounding_only_words_and_counts_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
