#include "reports/export/nvprof_cells.h"

#include <inttypes.h>
#include <math.h>

static struct label five_digits(double value, double step, const char *const *units)
{
    struct label label = {"-"};
    if (!isfinite(value))
        return label;
    for (; value >= step - 0.005 && units[1]; units++)
        value /= step;
    int decimals = (value < 9.99995) + (value < 99.9995) + (value < 999.995) + 1;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, *units);
    return label;
}

static struct label whole(int64_t value, const char *unit)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%" PRId64 "%s", value, unit);
    return label;
}

struct label nvprof_time(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return known(ns) && ns < 1000 ? whole(ns, "ns") : five_digits(real_of(ns), 1000, units);
}

struct label nvprof_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", NULL};
    return known(bytes) && bytes < 1024 ? whole(bytes, "B")
                                        : five_digits(real_of(bytes), 1024, units);
}

struct label nvprof_rate(double bytes_per_second)
{
    static const char *const units[] = {"B/s", "KB/s", "MB/s", "GB/s", NULL};
    return five_digits(bytes_per_second, 1024, units);
}

const char *nvprof_name(const struct activity *activity)
{
    static const char *const copies[] = {
        [0] = "[CUDA memcpy]",
        [DIRECTION_HTOD] = "[CUDA memcpy HtoD]",
        [DIRECTION_DTOH] = "[CUDA memcpy DtoH]",
        [DIRECTION_DTOD] = "[CUDA memcpy DtoD]",
        [DIRECTION_HTOH] = "[CUDA memcpy HtoH]",
        [DIRECTION_PTOP] = "[CUDA memcpy PtoP]",
    };
    switch (activity->kind) {
    case ACTIVITY_COPY:
        return copies[activity->direction];
    case ACTIVITY_MEMSET:
        return "[CUDA memset]";
    case ACTIVITY_MIGRATION:
        return activity->direction == DIRECTION_HTOD   ? "[Unified Memory Memcpy HtoD]"
               : activity->direction == DIRECTION_DTOH ? "[Unified Memory Memcpy DtoH]"
                                                       : "[Unified Memory Memcpy DtoD]";
    case ACTIVITY_GPU_FAULT:
        return "[Unified Memory GPU page faults]";
    case ACTIVITY_CPU_FAULT:
        return "[Unified Memory CPU page faults]";
    case ACTIVITY_THRASH:
        return "[Unified Memory page thrash]";
    case ACTIVITY_THROTTLE:
        return "[Unified Memory page throttle]";
    case ACTIVITY_REMOTE_MAP:
        return "[Unified Memory remote map]";
    default:
        return activity->name ? activity->name : "";
    }
}

const char *nvprof_device(const struct profile *profile, int64_t ordinal, struct arena *arena)
{
    const struct device *device = profile_device(profile, ordinal);
    return arena_printf(arena, "%s (%" PRId64 ")", device && device->name ? device->name : "GPU",
                        known(ordinal) ? ordinal : 0);
}

static void put(FILE *out, const char *text, bool doubling_quotes)
{
    for (; *text; text++) {
        if (*text == '"' && doubling_quotes)
            putc('"', out);
        putc((unsigned char)*text < ' ' || *text == '\x7f' ? ' ' : *text, out);
    }
}

void nvprof_put_text(FILE *out, const char *text)
{
    put(out, text, false);
}

void nvprof_put_quoted(FILE *out, const char *text)
{
    if (!text)
        return;
    putc('"', out);
    put(out, text, true);
    putc('"', out);
}

void nvprof_put_integer(FILE *out, int64_t value)
{
    putc(',', out);
    if (known(value))
        fprintf(out, "%" PRId64, value);
}

void nvprof_put_real(FILE *out, double value)
{
    putc(',', out);
    if (isfinite(value))
        fprintf(out, "%f", value);
}
