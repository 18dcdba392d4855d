#include "cupti/alter/argument_log.h"

#include <string.h>

#include "cupti/alter/functions.h"
#include "cupti/table.h"

/* Of one parameter. */
#define MOST_BYTES 128

static struct table words = TABLE_OF(struct logged_word);
static bool has_gap;

static void add_word(struct logged_word word)
{
    size_t before = words.count;
    struct logged_word *known =
        table_add(&words, hash_word(hash_word(word.kernel, word.parameter), word.offset));
    if (!known)
        has_gap = true;
    else if (words.count > before)
        *known = word;
    else
        known->varies |= known->value != word.value;
}

void argument_log_add(const struct launch *launch)
{
    struct arguments copy;
    has_gap |= !launch_copy_arguments(launch, &copy);
    const struct function *function = function_of(launch->function);
    struct logged_word word = {launch_kernel(launch)};
    for (; !has_gap && word.parameter < function->parameters.count; word.parameter++) {
        struct parameter at = function->parameters.items[word.parameter];
        for (word.offset = 0;
             word.offset < MOST_BYTES && word.offset + sizeof word.value <= at.size &&
             at.offset + at.size <= copy.size;
             word.offset += sizeof word.value) {
            memcpy(&word.value, copy.bytes + at.offset + word.offset, sizeof word.value);
            add_word(word);
        }
    }
    arguments_free(&copy);
}

struct logged_words argument_log_words(void)
{
    return (struct logged_words){words.items, has_gap ? 0 : words.count};
}
