#include "experiment/copy_logs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/index.h"
#include "base/system.h"

/* Page-locking a smaller buffer gains nothing. */
#define SMALLEST_PIN_BYTES 16384

static void read_log(const char *path, struct copy_logs *logs, struct arena *arena)
{
    struct index kept = {0};
    struct stat status;
    struct logged_copy copy;
    off_t end = 0;
    FILE *file = fopen(path, "rbe");
    while (file && fseeko(file, end, SEEK_SET) == 0 && fread(&copy, sizeof copy, 1, file) == 1) {
        struct copy_entry entry = {copy, path, copy.kept ? end + (off_t)sizeof copy : -1};
        end += (off_t)(sizeof copy + (copy.kept ? copy.bytes : 0));
        if (copy.kept && !index_add(&kept, copy.hash, logs->count))
            out_of_memory();
        struct copy_entry *added = LIST_PUSH(arena, *logs);
        *added = entry;
        FOR_CANDIDATES (item, &kept, copy.hash)
            if (copy.to_host && !copy.kept && logs->items[item].copy.hash == copy.hash &&
                logs->items[item].copy.bytes == copy.bytes)
                added->data_at = logs->items[item].data_at;
    }
    logs->whole &= file && fstat(fileno(file), &status) == 0 && status.st_size == end;
    if (file)
        fclose(file);
    index_free(&kept);
}

struct copy_logs copy_logs_read(const char *folder, struct arena *arena)
{
    struct paths paths = folder_list(arena, folder, COPY_LOG_SUFFIX);
    struct copy_logs logs = {.whole = paths.count > 0};
    FOR_EACH (path, paths)
        read_log(*path, &logs, arena);
    return logs;
}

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
    return order ? order : compare_words((uintptr_t)a->path, (uintptr_t)b->path);
}

struct reuse copy_logs_reuse(const struct copy_logs *logs, struct alteration *alteration)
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
            each_way[sorted[end].copy.to_host]++;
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

static FILE *open_data(const struct copy_entry *entry)
{
    FILE *file = entry->data_at >= 0 ? fopen(entry->path, "rbe") : NULL;
    if (file && fseeko(file, entry->data_at, SEEK_SET) != 0) {
        fclose(file);
        return NULL;
    }
    return file;
}

static void compare_data(const struct copy_entry *expected, const struct copy_entry *found,
                         bool halves, struct data_comparison *result)
{
    FILE *files[] = {open_data(expected), open_data(found)};
    char *first = xcalloc(2, DIFFERENCE_CHUNK_BYTES), *second = first + DIFFERENCE_CHUNK_BYTES;
    uint64_t unordered = 0;
    for (uint64_t rest = expected->copy.bytes, size; rest; rest -= size) {
        size = rest < DIFFERENCE_CHUNK_BYTES ? rest : DIFFERENCE_CHUNK_BYTES;
        if (!files[0] || !files[1] || fread(first, size, 1, files[0]) != 1 ||
            fread(second, size, 1, files[1]) != 1) {
            result->unknown = true;
            break;
        }
        if (memcmp(first, second, size) == 0)
            continue;
        struct difference piece = difference_of(NULL, first, second, size);
        difference_judge(&result->mismatch, &piece, halves);
        unordered += piece.unordered;
    }
    result->same_values &= !unordered;
    free(first);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            fclose(files[i]);
}

/* A copy to the host. Entries lie in memory in the order of the run. */
struct returned {
    const struct copy_entry *entry;
};

static int by_content(const void *left, const void *right)
{
    const struct logged_copy *a = &((const struct returned *)left)->entry->copy,
                             *b = &((const struct returned *)right)->entry->copy;
    int order = compare_words(a->bytes, b->bytes);
    return order ? order : compare_words(a->hash, b->hash);
}

static int by_size_and_place(const void *left, const void *right)
{
    const struct returned *a = left, *b = right;
    int order = compare_words(a->entry->copy.bytes, b->entry->copy.bytes);
    return order ? order : compare_words((uintptr_t)a->entry, (uintptr_t)b->entry);
}

static struct returned *list_returned(const struct copy_logs *logs, size_t *count)
{
    struct returned *list = xcalloc(logs->count + 1, sizeof *list);
    *count = 0;
    FOR_EACH (entry, *logs)
        if (entry->copy.to_host)
            list[(*count)++].entry = entry;
    qsort(list, *count, sizeof *list, by_content);
    return list;
}

struct data_comparison copy_logs_compare(const struct copy_logs *expected,
                                         const struct copy_logs *found, bool halves)
{
    size_t count, found_count;
    struct returned *a = list_returned(expected, &count), *b = list_returned(found, &found_count);
    struct data_comparison result = {
        .copies = (int64_t)count, .same_sizes = count == found_count, .same_values = true};
    bool identical = true;
    for (size_t i = 0; i < count && result.same_sizes; i++) {
        result.bytes += (int64_t)a[i].entry->copy.bytes;
        result.same_sizes = a[i].entry->copy.bytes == b[i].entry->copy.bytes;
        identical &= by_content(&a[i], &b[i]) == 0;
    }
    if (result.same_sizes && !identical) {
        qsort(a, count, sizeof *a, by_size_and_place);
        qsort(b, count, sizeof *b, by_size_and_place);
        for (size_t i = 0; i < count; i++)
            if (a[i].entry->copy.hash != b[i].entry->copy.hash)
                compare_data(a[i].entry, b[i].entry, halves, &result);
    }
    free(a);
    free(b);
    return result;
}
