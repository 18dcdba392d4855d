/* Lists, the hash table and UUIDs. */
#include "base/index.h"
#include "base/memory.h"
#include "base/uuid.h"
#include "tests/support/unit.h"

struct numbers {
    LIST_OF(int);
};

static void a_copied_list_grows_apart(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct numbers original = {0};
    for (int count = 0; count < 40; count++) {
        struct numbers copy = original, shorter = original;
        *LIST_PUSH(&arena, copy) = -1;
        *LIST_PUSH(&arena, original) = count + 1;
        shorter.count /= 2;
        assert_int_equal(*LIST_PUSH(&arena, shorter), 0);
        assert_int_equal(copy.items[count], -1);
        for (int i = 0; i <= count; i++)
            assert_int_equal(original.items[i], i + 1);
    }
    arena_free(&arena);
}

static void a_list_over_an_array_leaves_the_array_alone(void **state)
{
    (void)state;
    struct arena arena = {0};
    int array[] = {1, 2};
    struct numbers list = {array, 1};
    *LIST_PUSH(&arena, list) = 3;
    assert_memory_equal(list.items, ((int[]){1, 3}), sizeof array);
    assert_int_equal(array[1], 2);
    arena_free(&arena);
}

static void the_index_finds_every_item_of_a_hash(void **state)
{
    (void)state;
    enum {
        HASHES = 1000,
        SHARING = 3
    };
    struct index index = {0};
    for (size_t item = 0; item < (size_t)HASHES * SHARING; item++)
        assert_true(index_add(&index, hash_word(0, item % HASHES), item));
    for (int64_t key = 0; key < 2L * HASHES; key++) {
        int found = 0;
        FOR_CANDIDATES (item, &index, hash_word(0, key))
            found += item % HASHES == key;
        assert_int_equal(found, key < HASHES ? SHARING : 0);
    }
    index_free(&index);
}

static void a_uuid_has_its_version_and_variant(void **state)
{
    (void)state;
    assert_string_equal(uuid_of_bits(0x0123456789abcdef, 0xfedcba9876543210, 8).text,
                        "01234567-89ab-8def-bedc-ba9876543210");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copied_list_grows_apart),
        cmocka_unit_test(a_list_over_an_array_leaves_the_array_alone),
        cmocka_unit_test(the_index_finds_every_item_of_a_hash),
        cmocka_unit_test(a_uuid_has_its_version_and_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
