#include "reports/export/nvprof_layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "gpu/metrics.h"
#include "reports/export/nvprof_cells.h"
#include "reports/export/nvprof_trace.h"

#define NS_PER_US 1e3

struct page {
    FILE *out;
    const struct profile *profile;
    const struct nvprof_layout *layout;
    struct arena arena;
};

static PRINTF_LIKE(2, 3) void remark(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&page->arena, format, args);
    va_end(args);
    fprintf(page->out, "==%" PRId64 "== ", page->layout->process);
    nvprof_put_text(page->out, text);
    putc('\n', page->out);
}

static struct activities group(struct page *page, unsigned kinds, unsigned by)
{
    return profile_group(page->profile, &page->arena, kinds, by);
}

static void write_summary_rows(FILE *out, const char *type, struct activities rows)
{
    int64_t total_ns = UNKNOWN;
    FOR_EACH (row, rows)
        total_ns = add_known(total_ns, row->total_ns);
    FOR_EACH (row, rows) {
        nvprof_put_quoted(out, type);
        nvprof_put_real(out, 100 * real_of(row->total_ns) / real_of(total_ns));
        nvprof_put_real(out, real_of(row->total_ns) / NS_PER_US);
        nvprof_put_integer(out, row->calls);
        nvprof_put_real(out, real_of(activity_mean_ns(row)) / NS_PER_US);
        nvprof_put_real(out, real_of(row->min_ns) / NS_PER_US);
        nvprof_put_real(out, real_of(row->max_ns) / NS_PER_US);
        putc(',', out);
        nvprof_put_quoted(out, nvprof_name(row));
        putc('\n', out);
    }
}

static void write_summary(struct page *page)
{
    struct activities work =
        group(page, KIND(ACTIVITY_KERNEL) | KIND(ACTIVITY_COPY) | KIND(ACTIVITY_MEMSET),
              BY_NAME | BY_DIRECTION);
    struct activities calls = group(page, KIND(ACTIVITY_API), BY_NAME);
    if (!work.count)
        fputs("No kernels were profiled.\n", page->out);
    if (!work.count && !calls.count)
        return;
    fputs("\"Type\",\"Time(%)\",\"Time\",\"Calls\",\"Avg\",\"Min\",\"Max\",\"Name\"\n"
          ",%,us,,us,us,us,\n",
          page->out);
    write_summary_rows(page->out, "GPU activities", work);
    write_summary_rows(page->out, "API calls", calls);
}

static const char *unified_row_name(const struct activity *row)
{
    switch (row->kind) {
    case ACTIVITY_MIGRATION:
        return row->direction == DIRECTION_HTOD   ? "Host To Device"
               : row->direction == DIRECTION_DTOH ? "Device To Host"
                                                  : "Transfers to Device";
    case ACTIVITY_GPU_FAULT:
        return "Gpu page fault groups";
    case ACTIVITY_THROTTLE:
        return "Page throttles";
    case ACTIVITY_THRASH:
        return "Memory thrashes";
    default:
        return "Remote mapping from device";
    }
}

static void put_with_unit(FILE *out, double value, const char *unit)
{
    nvprof_put_real(out, value);
    if (isfinite(value))
        fputs(unit, out);
}

static void write_unified_row(struct page *page, const struct activity *row)
{
    FILE *out = page->out;
    nvprof_put_quoted(out, nvprof_device(page->profile, row->device, &page->arena));
    nvprof_put_integer(out, row->calls);
    put_with_unit(out, real_of(row->bytes) / real_of(row->calls) / 1024, "KB");
    put_with_unit(out, real_of(row->min_bytes) / 1024, "KB");
    put_with_unit(out, real_of(row->max_bytes) / 1024, "KB");
    put_with_unit(out, real_of(row->bytes) / 1024, "KB");
    put_with_unit(out, real_of(row->total_ns) / 1e6, "ms");
    fprintf(out, ",\"%s\"\n", unified_row_name(row));
}

static void write_unified_summary(struct page *page)
{
    static const struct {
        enum activity_kind kind;
        const char *cpu_total; /* what the CPU's part is called, where it has one */
    } kinds[] = {
        {ACTIVITY_MIGRATION},
        {ACTIVITY_GPU_FAULT},
        {ACTIVITY_CPU_FAULT, "Total CPU Page faults"},
        {ACTIVITY_THRASH, "Total CPU thrashes"},
        {ACTIVITY_THROTTLE, "Total CPU throttles"},
        {ACTIVITY_REMOTE_MAP},
    };
    struct buffer totals = {0};
    bool begun = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct activities rows = group(page, KIND(kinds[i].kind), BY_DEVICE | BY_DIRECTION);
        if (rows.count && !begun) {
            putc('\n', page->out);
            remark(page, "Unified Memory profiling result:");
            fputs("\"Device\",\"Count\",\"Avg Size\",\"Min Size\",\"Max Size\",\"Total Size\","
                  "\"Total Time\",\"\"\n",
                  page->out);
            begun = true;
        }
        FOR_EACH (row, rows) {
            if (!known(row->device) && kinds[i].cpu_total)
                buffer_printf(&totals, "%s: %" PRId64 "\n", kinds[i].cpu_total, row->calls);
            else
                write_unified_row(page, row);
        }
    }
    fputs(buffer_text(&totals), page->out);
    buffer_free(&totals);
}

static struct label counter_value(const struct counter *counter, double value)
{
    struct label label = {"-"};
    if (text_equal(counter->unit, "B/s"))
        return nvprof_rate(value);
    bool percent = text_equal(counter->unit, "%");
    if (isfinite(value))
        snprintf(label.text, sizeof label.text, "%.*f%s", !percent && value == floor(value) ? 0 : 6,
                 value, percent ? "%" : "");
    return label;
}

static void write_counter(struct page *page, const struct counter *counter, bool new_device,
                          bool new_kernel)
{
    FILE *out = page->out;
    const struct metric *metric = metric_find(counter->metric);
    const char *description = metric ? metric->description : counter->metric;
    const char *device = nvprof_device(page->profile, counter->device, &page->arena);
    const struct label values[] = {counter_value(counter, counter->minimum),
                                   counter_value(counter, counter->maximum),
                                   counter_value(counter, counter->mean)};
    if (page->layout->csv) {
        nvprof_put_quoted(out, device);
        putc(',', out);
        nvprof_put_quoted(out, counter->kernel);
        nvprof_put_integer(out, counter->launches);
        fprintf(out, ",\"%s\",", counter->metric);
        nvprof_put_quoted(out, description);
        fprintf(out, ",%s,%s,%s\n", values[0].text, values[1].text, values[2].text);
        return;
    }
    if (new_device)
        fprintf(out, "Device \"%s\"\n", device);
    if (new_kernel) {
        fputs("    Kernel: ", out);
        nvprof_put_text(out, counter->kernel ? counter->kernel : "");
        putc('\n', out);
    }
    fprintf(out, "%11" PRId64 "  %40s  %52s  %12s  %12s  %12s\n", counter->launches,
            counter->metric, description, values[0].text, values[1].text, values[2].text);
}

static void write_counters(struct page *page)
{
    if (!page->profile->counters.count)
        return;
    putc('\n', page->out);
    remark(page, "Metric result:");
    if (page->layout->csv)
        fputs("\"Device\",\"Kernel\",\"Invocations\",\"Metric Name\",\"Metric Description\","
              "\"Min\",\"Max\",\"Avg\"\n",
              page->out);
    else
        fprintf(page->out, "%11s  %40s  %52s  %12s  %12s  %12s\n", "Invocations", "Metric Name",
                "Metric Description", "Min", "Max", "Avg");
    const struct counter *before = NULL;
    FOR_EACH (counter, page->profile->counters) {
        bool new_device = !before || before->device != counter->device;
        write_counter(page, counter, new_device,
                      new_device || !text_equal(before->kernel, counter->kernel));
        before = counter;
    }
}

static void write_warnings(struct page *page)
{
    FOR_EACH (note, page->profile->notes)
        if (note->level != NOTE_INFO)
            remark(page, "Warning: %s", note->text);
    const char *said = NULL;
    FOR_EACH (signal, page->profile->signals) {
        if (signal->state >= STATE_TRUNCATED && signal->detail &&
            !text_equal(signal->detail, said)) {
            remark(page, "Warning: %s: %s", enum_name(signal_kind_names, (int)signal->kind),
                   signal->detail);
            said = signal->detail;
        }
    }
    struct activities calls = group(page, KIND(ACTIVITY_API), BY_NAME | BY_ERROR);
    FOR_EACH (call, calls)
        if (call->error)
            remark(page, "Warning: %s failed with %s (%" PRId64 " %s)", call->name, call->error,
                   call->calls, call->calls == 1 ? "call" : "calls");
}

void nvprof_write(FILE *out, const struct profile *profile, const struct nvprof_layout *layout)
{
    struct page page = {out, profile, layout};
    const char *program = profile_property(profile, "program");
    remark(&page, "Profiling application: %s", program ? program : "");
    write_warnings(&page);
    remark(&page, "Profiling result:");
    if (layout->gpu_trace || layout->api_trace) {
        nvprof_write_trace(out, profile, layout);
    } else {
        write_summary(&page);
        write_unified_summary(&page);
    }
    write_counters(&page);
    arena_free(&page.arena);
}
