/* Stands in for libFuzzer in the test suite: runs a target on each seed file, and on seeded
 * mutations of it. Usage: TARGET MUTATIONS_OF_EACH FILE... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz.h"

#define MAX_CHANGES 4
#define MAX_SPAN 40

static void mutate(struct random *random, struct buffer *bytes)
{
    static const char telling[] = " \t\n\r,;.\"'()[]<>-=*%0199e\\\033\xc2\xa0\xff";
    size_t at = random_below(random, bytes->length);
    size_t rest = bytes->length - at;
    size_t span = 1 + random_below(random, rest < MAX_SPAN ? rest : MAX_SPAN);
    switch (random_below(random, 5)) {
    case 0:
        bytes->data[at] = (char)random_below(random, 256);
        break;
    case 1:
        bytes->data[at] = telling[random_below(random, sizeof telling)];
        break;
    case 2:
        memmove(bytes->data + at, bytes->data + at + span, rest - span);
        bytes->length -= span;
        break;
    case 3:
        memmove(bytes->data + random_below(random, bytes->length - span + 1), bytes->data + at,
                span);
        break;
    default:
        bytes->length = at;
    }
}

/* In a block of its own size, so that a sanitizer sees a read past the end. */
static void run(const struct buffer *bytes)
{
    uint8_t *exact = xcalloc(bytes->length ? bytes->length : 1, 1);
    memcpy(exact, buffer_text(bytes), bytes->length);
    LLVMFuzzerTestOneInput(exact, bytes->length);
    free(exact);
}

int main(int argc, char **argv)
{
    insist(argc > 2, "a count and a seed file are given");
    long mutations = strtol(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++) {
        struct buffer seed = {0}, bytes = {0};
        struct random random = {1};
        read_whole(argv[i], &seed);
        run(&seed);
        for (long round = 0; round < mutations; round++) {
            buffer_clear(&bytes);
            buffer_append(&bytes, buffer_text(&seed), seed.length);
            for (uint64_t left = 1 + random_below(&random, MAX_CHANGES); left && bytes.length;
                 left--)
                mutate(&random, &bytes);
            run(&bytes);
        }
        printf("%s: %ld mutations\n", argv[i], mutations);
        buffer_free(&seed);
        buffer_free(&bytes);
    }
    return 0;
}
