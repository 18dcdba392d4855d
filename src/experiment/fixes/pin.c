/* Page-locks the host buffers that the program copies again and again. */
#include <stdlib.h>

#include "experiment/fix.h"

/* Host buffers that are pageable and are copied more than once in one direction. */
struct reuse {
    int64_t buffers, bytes, copies, asynchronous;
};

static int compare_words(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The largest first. */
static int by_buffer(const void *left, const void *right)
{
    const struct copy_entry *a = left, *b = right;
    int order = compare_words(b->copy.extent, a->copy.extent);
    order = order ? order : compare_words(a->copy.address, b->copy.address);
    return order ? order : compare_words(a->process, b->process);
}

/* Puts their sizes in the alteration. */
static struct reuse find_reuse(const struct copy_logs *logs, struct alteration *alteration)
{
    struct reuse reuse = {0};
    struct copy_entry *sorted = xcalloc(logs->count + 1, sizeof *sorted);
    size_t count = 0;
    FOR_EACH (entry, *logs)
        if (entry->copy.pageable && entry->copy.extent >= SMALLEST_PIN_BYTES)
            sorted[count++] = *entry;
    qsort(sorted, count, sizeof *sorted, by_buffer);
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t asynchronous = 0, each_way[2] = {0};
        for (; end < count && by_buffer(&sorted[first], &sorted[end]) == 0; end++) {
            asynchronous += sorted[end].copy.asynchronous;
            each_way[sorted[end].copy.kind == ENTRY_DOWNLOAD]++;
        }
        uint64_t extent = sorted[first].copy.extent;
        uint32_t *sizes = &alteration->pin_size_count;
        bool listed = *sizes && alteration->pin_sizes[*sizes - 1] == extent;
        if ((each_way[0] < 2 && each_way[1] < 2) || (!listed && *sizes == MOST_PIN_SIZES))
            continue;
        if (!listed)
            alteration->pin_sizes[(*sizes)++] = extent;
        reuse.buffers++;
        reuse.bytes += (int64_t)extent;
        reuse.copies += (int64_t)(end - first);
        reuse.asynchronous += asynchronous;
    }
    free(sorted);
    return reuse;
}

static struct activity copies_of(const struct profile *run, enum memory_kind memory)
{
    struct activity sum = activity_blank(ACTIVITY_COPY);
    FOR_EACH (copy, run->activities)
        if (copy->kind == ACTIVITY_COPY && copy->memory == memory)
            activity_add(&sum, copy);
    return sum;
}

static const char *make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    static const char nothing[] = "The program copies no pageable buffer again and again, so there "
                                  "is nothing to page-lock.";
    if (!evidence->logs)
        return copies_of(evidence->experiment->trace, MEMORY_PAGEABLE).calls > 1 ? NULL : nothing;
    struct reuse reuse = find_reuse(evidence->logs, &plan->alteration);
    plan->change = arena_printf(
        evidence->arena, "%s host buffer%s (%s) that the program copies %s times %s page-locked.",
        format_count(reuse.buffers).text, PLURAL(reuse.buffers), format_bytes(reuse.bytes).text,
        format_count(reuse.copies).text, reuse.buffers == 1 ? "was" : "were");
    plan->advice = evidence->facts->is_python
                       ? "Copy from and to pinned host buffers that are allocated once, such as "
                         "PyTorch's pin_memory=True gives."
                       : "Allocate the host buffers that are copied again and again with "
                         "cudaMallocHost, once.";
    if (reuse.asynchronous)
        plan->remark = "Asynchronous copies then return at once: synchronize before the CPU uses "
                       "such a buffer.";
    return reuse.buffers ? NULL : nothing;
}

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    struct activity once = fix_recorded(after, OVERHEAD_PINNING);
    if (once.calls)
        add_sentence(evidence->arena, &plan->change,
                     "Page-locking took %s, once, which counts as start-up.",
                     format_time(once.total_ns).text);
    return copies_of(after, MEMORY_PINNED).bytes > copies_of(before, MEMORY_PINNED).bytes
               ? NULL
               : FIX_IGNORED;
}

const struct outside_fix fix_pin = {make_plan, took_effect};
