/* Quantities: the unknown value, and reading and writing them as people do. */
#ifndef UMPROF_BASE_UNITS_H
#define UMPROF_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* An integer that was not measured. Reals use NAN, text uses NULL, and SQL and JSON use null. */
#define UNKNOWN INT64_MIN

static inline bool known(int64_t value)
{
    return value != UNKNOWN;
}

/* NAN for UNKNOWN, so that arithmetic carries the gap along. */
double real_of(int64_t value);
/* Rounds to nearest; UNKNOWN for NAN and for values out of range. */
int64_t integer_of(double value);
/* The sum of those that are known, saturating; UNKNOWN if neither is. */
int64_t add_known(int64_t a, int64_t b);

/* A short string returned by value: `printf("%s", format_time(ns).text)`. The text lives until the
 * end of the full expression. Every formatter gives "-" for an unknown value. */
struct label {
    char text[40];
};

struct label format_time(int64_t ns);              /* 5.29 ms */
struct label format_bytes(int64_t bytes);          /* 8 MiB, 170.7 KiB */
struct label format_count(int64_t count);          /* 1,048,576 */
struct label format_size(int64_t count);           /* 1M, 4K, 1000: what parse_size reads */
struct label format_rate(double bytes_per_second); /* 12.4 GB/s, in powers of ten */
struct label format_percent(double fraction);      /* 0.123 gives 12.3% */
struct label format_ratio(double ratio);           /* 1.02x, 412x */
struct label format_number(double value);          /* three significant digits, or all whole ones */

/* The parsers take a whole string, ignore case and spaces around it, and refuse overflow. */
bool parse_integer(const char *text, int64_t *value);
/* Not negative: 4096, 10_000, 1e6, 2^28, 1.5G, 64MiB. K, M, G and T are powers of 1024, with or
 * without "B" or "iB". `in_bytes` (may be NULL) says whether the unit ended in B. 100.000 is
 * refused, as it has two readings. */
bool parse_size(const char *text, int64_t *value, bool *in_bytes);
/* 250ms, 2s, 1.5min, 1h; a bare number is seconds. */
bool parse_duration(const char *text, int64_t *ns);
/* "5%" or "5" gives 0.05. */
bool parse_percent(const char *text, double *fraction);

#endif
