#include "experiment/copy_logs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/index.h"
#include "base/interrupt.h"
#include "base/system.h"

/* Of the results at one place that vary between plain runs, so many show by how much. One does if
 * it is large. */
#define MOST_LIKE_RESULTS 16
#define LARGE_RESULT_BYTES 65536
#define MOST_NEIGHBOURS 1024
#define MOST_NUMBERS_IN_STEP 16

struct mapping mapping_open(const char *path)
{
    struct stat status;
    struct mapping mapping = {NULL};
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0 && fstat(file, &status) == 0) {
        size_t size = (size_t)status.st_size;
        const char *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : "";
        mapping = data == MAP_FAILED ? mapping : (struct mapping){data, size};
    }
    if (file >= 0)
        close(file);
    return mapping;
}

void mapping_close(struct mapping mapping)
{
    if (mapping.size)
        munmap((void *)mapping.data, mapping.size);
}

/* Gives an entry without data that of the earlier one which is the same. */
static void share_data(struct copy_logs *logs, struct index *kept)
{
    struct copy_entry *entry = &logs->items[logs->count - 1];
    if (entry->copy.kept && !index_add(kept, entry->copy.hash, logs->count - 1))
        out_of_memory();
    if (entry->copy.kept || entry->copy.kind == ENTRY_UPLOAD)
        return;
    FOR_CANDIDATES (item, kept, entry->copy.hash) {
        const struct copy_entry *earlier = &logs->items[item];
        if (earlier->copy.hash == entry->copy.hash && earlier->copy.bytes == entry->copy.bytes) {
            entry->data = earlier->data;
            entry->copy.kept = earlier->copy.kept;
        }
    }
}

/* False if the log lacks its end. */
static bool read_log(struct mapping file, struct copy_logs *logs)
{
    struct index kept = {0};
    struct logged_copy copy = {0};
    struct run_totals totals = {0};
    for (size_t at = 0; copy.kind != ENTRY_END && file.size - at >= sizeof copy; at += copy.kept) {
        memcpy(&copy, file.data + at, sizeof copy);
        at += sizeof copy;
        if (copy.kept > file.size - at) {
            copy.kind = 0;
            break;
        }
        if (copy.kind == ENTRY_END) {
            memcpy(&totals, file.data + at, sizeof totals);
        } else if (copy.kind == ENTRY_ARGUMENTS) {
            size_t size = sizeof *logs->words.items;
            for (size_t done = 0; done + size <= copy.kept; done += size)
                memcpy(LIST_PUSH(&logs->arena, logs->words), file.data + at + done, size);
        } else {
            *LIST_PUSH(&logs->arena, *logs) =
                (struct copy_entry){copy, logs->files.count, file.data + at};
            share_data(logs, &kept);
        }
    }
    index_free(&kept);
    logs->launching += totals.launches > 0;
    logs->totals.launches += totals.launches;
    logs->totals.unhooked += totals.unhooked;
    logs->totals.undescribed += totals.undescribed;
    logs->totals.laps += totals.laps;
    logs->totals.laps_ns += totals.laps_ns;
    return copy.kind == ENTRY_END;
}

struct copy_logs copy_logs_read(const char *folder)
{
    struct copy_logs logs = {0};
    struct paths paths = folder_list(&logs.arena, folder, COPY_LOG_SUFFIX);
    logs.whole = paths.count > 0;
    FOR_EACH (path, paths) {
        struct mapping file = mapping_open(*path);
        logs.whole &= read_log(file, &logs);
        *LIST_PUSH(&logs.arena, logs.files) = file;
    }
    return logs;
}

void copy_logs_free(struct copy_logs *logs)
{
    FOR_EACH (file, logs->files)
        mapping_close(*file);
    arena_free(&logs->arena);
    *logs = (struct copy_logs){0};
}

bool copy_logs_have(const struct copy_logs *logs, enum entry_kind kind)
{
    FOR_EACH (entry, *logs)
        if (entry->copy.kind == kind)
            return true;
    return false;
}

struct results {
    struct copy_entry *items;
    size_t count;
};

static int compare_words(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_content(const void *left, const void *right)
{
    const struct copy_entry *a = left, *b = right;
    int order = compare_words(a->copy.bytes, b->copy.bytes);
    return order ? order : compare_words(a->copy.hash, b->copy.hash);
}

static int by_place(const void *left, const void *right)
{
    const struct copy_entry *a = left, *b = right;
    int order = compare_words(a->process, b->process);
    return order ? order : compare_words(a->copy.number, b->copy.number);
}

static int by_size_and_place(const void *left, const void *right)
{
    const struct copy_entry *a = left, *b = right;
    int order = compare_words(a->copy.bytes, b->copy.bytes);
    return order ? order : by_place(a, b);
}

static struct results results_of(const struct copy_logs *logs, struct arena *arena)
{
    struct results results = {
        arena_alloc(arena, logs ? logs->count + 1 : 1, sizeof *results.items)};
    for (size_t i = 0; logs && i < logs->count; i++)
        if (logs->items[i].copy.kind != ENTRY_UPLOAD)
            results.items[results.count++] = logs->items[i];
    return results;
}

static void sort_results(struct results *all, int (*order)(const void *, const void *))
{
    for (size_t i = 0; i < 3; i++)
        qsort(all[i].items, all[i].count, sizeof *all[i].items, order);
}

static bool all_equal(struct results a, struct results b, bool in_content)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (a.items[i].copy.bytes != b.items[i].copy.bytes ||
            (in_content && by_content(&a.items[i], &b.items[i])))
            return false;
    return a.count == b.count;
}

/* Where only samples were kept, a difference outside them cannot be judged. */
static struct agreement compare_entries(const struct copy_entry *expected,
                                        const struct copy_entry *again,
                                        const struct copy_entry *found, struct rounding rounding)
{
    static const struct agreement unknown = {AGREE_UNKNOWN, INFINITY};
    uint64_t size = expected->copy.kept;
    if (by_content(expected, found) == 0)
        return (struct agreement){AGREE_EXACTLY};
    if (found->copy.kept != size)
        return unknown;
    struct agreement result =
        difference_between(expected->data, again && again->copy.kept == size ? again->data : NULL,
                           found->data, size, rounding);
    if (result.kind != AGREE_EXACTLY)
        return result;
    return again && by_content(expected, again) == 0 && !rounding.formats &&
                   !(rounding.on_purpose > 0)
               ? (struct agreement){DISAGREE, INFINITY}
               : unknown;
}

/* Judges a download that does not agree once more, beside the nearest others to the same place. */
static struct agreement compare_among(struct results expected, struct results again, size_t at,
                                      const struct copy_entry *found, struct rounding rounding)
{
    const struct copy_entry *own = &expected.items[at];
    struct plain_results others[MOST_LIKE_RESULTS];
    size_t count = 0, most = own->copy.kept < LARGE_RESULT_BYTES ? MOST_LIKE_RESULTS : 1;
    for (size_t step = 1; step < MOST_NEIGHBOURS && count < most; step++) {
        size_t i = step % 2 ? at + (step + 1) / 2 : at - step / 2;
        if (i >= expected.count)
            continue;
        const struct copy_entry *a = &expected.items[i], *b = &again.items[i];
        if (a->copy.kind == ENTRY_DOWNLOAD && a->copy.address == own->copy.address &&
            a->copy.bytes == own->copy.bytes && a->copy.kept == own->copy.kept &&
            b->copy.kept == own->copy.kept && by_content(a, b))
            others[count++] = (struct plain_results){a->data, b->data};
    }
    struct plain_results plain = {
        own->data, again.items[at].copy.kept == own->copy.kept ? again.items[at].data : NULL};
    struct agreement result =
        difference_among(plain, found->data, own->copy.kept, rounding, others, count);
    /* Samples that are the same say nothing about the rest. */
    return result.kind == AGREE_EXACTLY ? (struct agreement){DISAGREE, INFINITY} : result;
}

/* For each result, the series of the numbers that came to its place until then. */
static const struct series *series_of(struct results results, struct arena *arena)
{
    struct series *all = arena_alloc(arena, results.count + 1, sizeof *all);
    for (size_t i = 0; i < results.count; i++) {
        const struct copy_entry *own = &results.items[i];
        if (own->copy.kind != ENTRY_DOWNLOAD || own->copy.bytes > sizeof(double))
            continue;
        for (size_t back = 1; back <= i && back <= MOST_NUMBERS_IN_STEP; back++) {
            const struct copy_entry *other = own - back;
            if (other->copy.address == own->copy.address && other->copy.bytes == own->copy.bytes &&
                other->process == own->process) {
                all[i] = all[i - back];
                break;
            }
        }
        series_follow(&all[i], own->data, own->copy.kept);
    }
    return all;
}

struct data_comparison copy_logs_compare(const struct copy_logs *expected,
                                         const struct copy_logs *again,
                                         const struct copy_logs *found, struct rounding rounding)
{
    struct arena arena = {0};
    struct results all[] = {results_of(expected, &arena), results_of(again, &arena),
                            results_of(found, &arena)};
    sort_results(all, by_content);
    struct data_comparison result = {.same_sizes = all_equal(all[0], all[2], false)};
    bool repeats = again && all_equal(all[0], all[1], false),
         identical = all_equal(all[0], all[2], true);
    if (!identical)
        sort_results(all, result.same_sizes ? by_size_and_place : by_place);
    struct index judged = {0}; /* a benchmark fetches the same large result again and again */
    const struct series *series = NULL;
    size_t varying = 0;
    for (size_t i = 0; repeats && i < all[0].count; i++)
        varying += by_content(&all[0].items[i], &all[1].items[i]) != 0;
    /* A race strikes at another point in each run, so then no difference tells against a fix. */
    bool may_race = varying > all[0].count / 2;
    for (size_t back = 1;
         back <= all[0].count && back <= (result.same_sizes ? all[2].count : all[2].count > 0);
         back++) {
        const struct copy_entry *wanted = &all[0].items[all[0].count - back],
                                *got = &all[2].items[all[2].count - back];
        if (wanted->copy.bytes != got->copy.bytes || got->copy.is_left_out)
            continue;
        /* Judging floats that differ takes long, and nothing is worse than this. */
        if (result.agreement.kind == DISAGREE && !may_race)
            break;
        if (interrupted()) {
            result.agreement = (struct agreement){AGREE_UNKNOWN, INFINITY};
            break;
        }
        const struct copy_entry *second = repeats ? &all[1].items[all[1].count - back] : NULL;
        uint64_t key =
            hash_word(hash_word(wanted->copy.hash, got->copy.hash), second ? second->copy.hash : 0);
        if (index_has_hash(&judged, key, false)) {
            result.bytes += (int64_t)wanted->copy.bytes;
            continue;
        }
        struct agreement one = compare_entries(wanted, second, got, rounding);
        index_has_hash(&judged, key, one.kind == AGREE_ROUNDED);
        size_t at = all[0].count - back;
        bool are_downloads =
            wanted->copy.kind == ENTRY_DOWNLOAD && wanted->copy.kept == got->copy.kept;
        if (one.kind > AGREE_ROUNDED && are_downloads && varying) {
            struct agreement among = compare_among(all[0], all[1], at, got, rounding);
            one = among.kind <= one.kind ? among : one;
        }
        bool may_round =
            rounding.formats || rounding.on_purpose > 0 || (second && by_content(wanted, second));
        if (one.kind > AGREE_ROUNDED && are_downloads && may_round) {
            series = series ? series : series_of(all[0], &arena);
            struct agreement fallen =
                difference_in_series(&series[at], wanted->data, got->data, wanted->copy.kept);
            one = fallen.kind < one.kind ? fallen : one;
        }
        /* Device memory also holds pointers and scratch, which may vary freely. */
        if (one.kind == AGREE_UNKNOWN && wanted->copy.kind == ENTRY_DEVICE_MEMORY)
            continue;
        if (one.kind == AGREE_UNKNOWN && may_race) {
            result.agreement = one;
            break;
        }
        result.agreement = agreement_worse(result.agreement, one);
        result.bytes += (int64_t)wanted->copy.bytes;
    }
    if (again && !repeats && !identical)
        result = (struct data_comparison){{AGREE_UNKNOWN, INFINITY}, true};
    index_free(&judged);
    arena_free(&arena);
    return result;
}
