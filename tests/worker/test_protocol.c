#include "tests/support/unit.h"

#include "base/random.h"
#include "model/protocol.h"

#define ROUNDS 500

static void random_text(struct random *random, char *text, size_t size)
{
    static const char awkward[] = "\t\n\r%=%0a \\\"";
    size_t length = random_below(random, size);
    for (size_t i = 0; i < length; i++) {
        uint64_t draw = random_below(random, 510);
        text[i] = (char)(draw < 255 ? (char)(draw + 1) : awkward[draw % (sizeof awkward - 1)]);
    }
    text[length] = '\0';
}

static void test_requests_come_back_as_they_were_sent(void **state)
{
    (void)state;
    struct random random = {1};
    struct buffer line = {0};
    for (int round = 0; round < ROUNDS; round++) {
        char section[60];
        random_text(&random, section, sizeof section);
        struct request sent = request_blank(REQUEST_POINT), read;
        sent.pass = PASS_TRACED;
        sent.stopping.precision = random_real(&random);
        sent.seed = (int64_t)random_next(&random);
        sent.point.n = (int64_t)(random_next(&random) >> 1);
        sent.point.section = section;
        buffer_clear(&line);
        request_write(&line, &sent);
        assert_ptr_equal(strchr(line.data, '\n'), line.data + line.length - 1);

        struct error err;
        assert_true(request_parse(line.data, &read, &err));
        assert_true(read.kind == REQUEST_POINT && read.pass == PASS_TRACED);
        assert_true(read.stopping.precision == sent.stopping.precision);
        assert_true(read.seed == sent.seed && read.point.n == sent.point.n);
        assert_string_equal(read.point.section, section);
        assert_true(!known(read.managed_limit) && !known(read.point.stride) && !read.point.mode);
    }
    buffer_free(&line);
}

static void test_bad_requests_are_refused(void **state)
{
    (void)state;
    char lines[][40] = {"\n", "request=point\tcolour=red", "request=dance", "request=point\tn=x",
                        "request"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct request request;
        struct error err;
        assert_false(request_parse(lines[i], &request, &err));
    }
}

static void test_replies_carry_their_error(void **state)
{
    (void)state;
    struct buffer line = {0};
    struct error sent = {ERROR_NO_GPU, "100% gone\nand a second line"}, read;
    for (enum reply_kind kind = REPLY_ALIVE; kind <= REPLY_ERROR; kind++) {
        buffer_clear(&line);
        reply_write(&line, kind, &sent);
        assert_int_equal(reply_parse(line.data, &read), kind);
    }
    assert_int_equal(read.kind, ERROR_NO_GPU);
    assert_string_equal(read.text, sent.text);
    assert_int_equal(reply_parse("========= COMPUTE-SANITIZER\n", &read), 0);
    assert_int_equal(reply_parse("umprof-worker ", &read), 0);
    buffer_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_requests_come_back_as_they_were_sent),
        cmocka_unit_test(test_bad_requests_are_refused),
        cmocka_unit_test(test_replies_carry_their_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
