/* Finding the kernels that print, in what the toolkit's compiler makes of printing.cu. */
#include "tests/support/unit.h"

#include <stdio.h>

#include "base/text.h"
#include "cupti/cubin.h"

static struct buffer cubin, found;

static int load(void **state)
{
    FILE *file = fopen(CUBIN_PATH, "rb");
    char block[4096];

    (void)state;
    if (!file)
        return 1;
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        buffer_append(&cubin, block, size);
    return fclose(file);
}

static int unload(void **state)
{
    (void)state;
    buffer_free(&cubin);
    buffer_free(&found);
    return 0;
}

static void note(const char *kernel)
{
    buffer_printf(&found, "<%s>", kernel);
}

static const char *printing_in(const char *bytes, size_t size)
{
    buffer_clear(&found);
    cubin_find_printing(bytes, size, note);
    return buffer_text(&found);
}

static void direct_and_indirect_callers_are_found(void **state)
{
    const char *names = printing_in(cubin.data, cubin.length);

    (void)state;
    assert_contains(names, "<direct>");
    assert_contains(names, "<indirect>");
    assert_null(strstr(names, "quiet"));
}

static void other_bytes_have_no_kernels(void **state)
{
    (void)state;
    assert_string_equal(printing_in(NULL, 100), "");
    assert_string_equal(printing_in(cubin.data + 1, cubin.length - 1), "");
    assert_string_equal(printing_in(cubin.data, 70), "");
}

/* Each copy has its exact size, so that a sanitizer sees any read beyond it. */
static void damage_is_survived(void **state)
{
    unsigned seed = 1;
    int still_found = 0;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        size_t size = round % 4 ? cubin.length : 1 + rand_r(&seed) % cubin.length;
        char *copy = malloc(size);

        require(copy);
        memcpy(copy, cubin.data, size);
        for (int flip = 0; flip < 30; flip++)
            copy[rand_r(&seed) % size] = (char)rand_r(&seed);
        still_found += *printing_in(copy, size) != '\0';
        free(copy);
    }
    assert_in_range(still_found, 1, 4999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(direct_and_indirect_callers_are_found),
        cmocka_unit_test(other_bytes_have_no_kernels),
        cmocka_unit_test(damage_is_survived),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
