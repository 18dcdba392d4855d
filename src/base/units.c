#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LONGEST_QUANTITY 64
/* The largest value that still prints with three digits. */
#define THREE_DIGITS 999.5

double real_of(int64_t value)
{
    return known(value) ? (double)value : NAN;
}

int64_t integer_of(double value)
{
    return fabs(value) < 0x1p63 ? llround(value) : UNKNOWN;
}

int64_t add_known(int64_t a, int64_t b)
{
    if (!known(a) || !known(b))
        return known(a) ? a : b;
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || !known(sum))
        return a > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}

static PRINTF_LIKE(1, 2) struct label label_printf(const char *format, ...)
{
    struct label label;
    va_list args;
    va_start(args, format);
    vsnprintf(label.text, sizeof label.text, format, args);
    va_end(args);
    return label;
}

static const struct label unknown_label = {"-"};

/* The decimals that give three significant digits. */
static int decimals_for(double value)
{
    value = fabs(value);
    return value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

/* Divides by `step` until the value is below `below` or the units run out; returns the unit. */
static const char *scale(double *value, double step, double below, const char *const *units)
{
    for (; units[1] && fabs(*value) >= below; units++)
        *value /= step;
    return *units;
}

struct label format_time(int64_t ns)
{
    if (!known(ns))
        return unknown_label;
    if (ns > -1000 && ns < 1000)
        return label_printf("%" PRId64 " ns", ns);
    double value = (double)ns;
    const char *unit =
        scale(&value, 1000, THREE_DIGITS, (const char *[]){"ns", "us", "ms", "s", NULL});
    return label_printf("%.*f %s", decimals_for(value), value, unit);
}

struct label format_bytes(int64_t bytes)
{
    if (!known(bytes))
        return unknown_label;
    double value = (double)bytes;
    const char *unit =
        scale(&value, 1024, 1023.95, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
    bool whole = fabs(value - round(value)) < 0.05;
    return label_printf("%.*f %s", whole ? 0 : 1, value, unit);
}

struct label format_count(int64_t count)
{
    if (!known(count))
        return unknown_label;
    struct label digits = label_printf("%" PRId64, count), grouped = {{0}};
    size_t length = strlen(digits.text), out = 0;
    for (size_t i = 0; i < length; i++) {
        if (i > (size_t)(count < 0) && (length - i) % 3 == 0)
            grouped.text[out++] = ',';
        grouped.text[out++] = digits.text[i];
    }
    return grouped;
}

struct label format_size(int64_t count)
{
    if (!known(count))
        return unknown_label;
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; count != 0 && count % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        count /= 1024;
    return label_printf("%" PRId64 "%s", count, units[unit]);
}

struct label format_rate(double bytes_per_second)
{
    if (!isfinite(bytes_per_second))
        return unknown_label;
    double value = bytes_per_second;
    const char *unit =
        scale(&value, 1000, THREE_DIGITS, (const char *[]){"B/s", "kB/s", "MB/s", "GB/s", NULL});
    return label_printf("%.*f %s", decimals_for(value), value, unit);
}

struct label format_percent(double fraction)
{
    if (!isfinite(fraction))
        return unknown_label;
    double percent = 100 * fraction;
    if (percent > 0 && percent < 0.05)
        return label_printf("<0.1%%");
    return label_printf("%.*f%%", percent == 0 || fabs(percent) >= 99.95 ? 0 : 1, percent);
}

struct label format_number(double value)
{
    if (!isfinite(value))
        return unknown_label;
    if (fabs(value) >= 1e15 || fabs(value) < 1)
        return label_printf("%.3g", value);
    if (value == round(value) || fabs(value) >= THREE_DIGITS)
        return format_count(integer_of(value));
    return label_printf("%.*f", decimals_for(value), value);
}

struct label format_ratio(double ratio)
{
    if (!isfinite(ratio))
        return unknown_label;
    if (ratio > 0 && ratio < 0.1)
        return label_printf("%.2gx", ratio);
    if (fabs(ratio) >= THREE_DIGITS)
        return label_printf("%sx", format_number(ratio).text);
    return label_printf("%.*fx", decimals_for(ratio), ratio);
}

/* Copies the text in lower case, without the spaces around it or underscores between digits. */
static bool normalise(const char *text, char out[LONGEST_QUANTITY])
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text), used = 0;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length == 0 || length >= LONGEST_QUANTITY)
        return false;
    memset(out, 0, LONGEST_QUANTITY);
    for (size_t i = 0; i < length; i++) {
        bool grouping = text[i] == '_' && i > 0 && isdigit((unsigned char)text[i - 1]) &&
                        isdigit((unsigned char)text[i + 1]);
        if (!grouping)
            out[used++] = (char)tolower((unsigned char)text[i]);
    }
    return true;
}

bool parse_integer(const char *text, int64_t *value)
{
    char plain[LONGEST_QUANTITY], *end;
    if (!normalise(text, plain))
        return false;
    errno = 0;
    long long number = strtoll(plain, &end, 10);
    if (errno || *end || !known(number))
        return false;
    *value = number;
    return true;
}

/* Reads a decimal number that is not negative, or a power such as 2^28. Returns the unit after it,
 * which lies in `plain`, or NULL. */
static const char *read_number(const char *text, char plain[LONGEST_QUANTITY], long double *number)
{
    if (!normalise(text, plain) || !strchr("0123456789.", plain[0]) || plain[1] == 'x')
        return NULL;
    char *end;
    *number = strtold(plain, &end);
    if (end == plain)
        return NULL;
    if (*end == '^' && isdigit((unsigned char)end[1]))
        *number = powl(*number, (long double)strtol(end + 1, &end, 10));
    return isfinite(*number) ? end + strspn(end, " \t") : NULL;
}

static bool round_in_range(long double number, int64_t *value)
{
    number = roundl(number);
    if (number >= 0x1p63L)
        return false;
    *value = (int64_t)number;
    return true;
}

/* "100.000" is a hundred in some countries, and a hundred thousand in others. */
static bool text_has_thousands_point(const char *text)
{
    const char *point = strchr(text, '.');
    return point && strspn(point + 1, "0123456789") == 3 && point[4] != 'e';
}

bool parse_size(const char *text, int64_t *value, bool *in_bytes)
{
    static const char prefixes[] = "kmgt";
    char plain[LONGEST_QUANTITY];
    long double number;
    const char *unit = read_number(text, plain, &number);
    if (!unit)
        return false;
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    if (prefix) {
        number = ldexpl(number, 10 * (int)(prefix - prefixes + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    } else if (number != floorl(number) || text_has_thousands_point(plain)) {
        return false;
    }
    if (*unit && strcmp(unit, "b") != 0)
        return false;
    if (in_bytes)
        *in_bytes = *unit != '\0';
    return round_in_range(number, value);
}

bool parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9},  {"ns", 1},   {"us", 1e3},   {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char plain[LONGEST_QUANTITY];
    long double number;
    const char *unit = read_number(text, plain, &number);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            return round_in_range(number * units[i].ns, ns);
    return false;
}

bool parse_percent(const char *text, double *fraction)
{
    char plain[LONGEST_QUANTITY];
    long double number;
    const char *unit = read_number(text, plain, &number);
    if (!unit || (*unit && strcmp(unit, "%") != 0) || number > 1e15L)
        return false;
    *fraction = (double)(number / 100);
    return true;
}
