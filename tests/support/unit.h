/* cmocka, with the headers that it needs first. */
#ifndef UMPROF_TESTS_UNIT_H
#define UMPROF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka 2 deprecates assertions that have no replacement in cmocka 1. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* An assertion that static analysis knows does not return. */
#define require(condition)                      \
    do {                                        \
        if (!(condition)) {                     \
            fail_msg("not so: %s", #condition); \
            abort();                            \
        }                                       \
    } while (0)

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

#endif
