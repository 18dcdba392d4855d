/* Errors as values. Library code fills one in and returns false; only main() picks the exit status.
 */
#ifndef UMPROF_BASE_ERROR_H
#define UMPROF_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

/* The values are the exit statuses. */
enum error_kind {
    ERROR_NONE = 0,
    ERROR_FAILED = 1,     /* the work could not be done */
    ERROR_INPUT = 2,      /* bad usage or input */
    ERROR_NO_GPU = 3,     /* no usable GPU */
    ERROR_REGRESSION = 4, /* a comparison found a slowdown */
};

struct error {
    enum error_kind kind;
    char text[2048]; /* the cause and what to do; may hold several lines, with no final newline */
};

/* Records an error. The arguments may include err->text itself, to add context. */
void error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* error_set as an expression that is false: `return FAIL(err, ERROR_INPUT, "...")`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

#endif
