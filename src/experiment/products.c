#include "experiment/products.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "experiment/copy_logs.h"

#define DIGITS "0123456789"
#define LONGEST_TEXT_BYTES ((size_t)256 << 20)
#define WHOLE(words) "(^|[^a-z])(" words ")([^a-z]|$)"

enum {
    EXPECTED,
    AGAIN,
    FOUND,
    VERSIONS
};

enum pattern {
    UNIT,
    LABEL,
    STATISTIC,
    OF_PEAK,
    DECIMAL,
    PATTERNS
};

static const char *const patterns[PATTERNS] = {
    [UNIT] = WHOLE("[mun]?s|[mun]?secs?|(milli|micro|nano)?seconds?|minutes?|fps|"
                   "cycles") "|/s(ec)?([^a-z]|$)|s/it|flop|[0-9]:[0-9][0-9]",
    [LABEL] = "time|timing|elapsed|duration|latenc|throughput|bandwidth|speed|perf|" WHOLE(
        "took|rate|bw|eta|clock|per"),
    [STATISTIC] = WHOLE("min|max|avg|average|mean|median|std"),
    [OF_PEAK] = "% *(of )?(the )?(peak|theoretical|roofline)",
    [DECIMAL] = "[0-9][.][0-9]|[0-9]e[-+][0-9]",
};

struct pieces {
    LIST_OF(char *);
};

struct reader {
    struct product_rules rules;
    struct product_comparison result;
    regex_t patterns[PATTERNS];
    bool under_heading; /* of a table with times in it */
};

static bool matches(const struct reader *reader, enum pattern pattern, const char *text)
{
    return regexec(&reader->patterns[pattern], text, 0, NULL, 0) == 0;
}

static struct pieces split(const char *text, const char *separators, struct arena *arena)
{
    struct pieces pieces = {0};
    char *rest = NULL;
    for (char *piece = strtok_r(arena_strdup(arena, text), separators, &rest); piece;
         piece = strtok_r(NULL, separators, &rest))
        *LIST_PUSH(arena, pieces) = piece;
    return pieces;
}

static bool speaks_of_time(const struct reader *reader, const char *text)
{
    return matches(reader, LABEL, text) || matches(reader, UNIT, text);
}

/* A number is a time or a rate if a unit follows it, or if a label stands between it and the last
 * measurement before it. */
static bool is_timing(const struct reader *reader, const char *line, struct pieces words,
                      size_t place)
{
    char *const *word = &words.items[place];
    if (!strpbrk(*word, DIGITS))
        return matches(reader, UNIT, *word);
    if (speaks_of_time(reader, *word) ||
        (place + 1 < words.count && !strpbrk(word[1], DIGITS) && matches(reader, UNIT, word[1])) ||
        (reader->under_heading && matches(reader, DECIMAL, *word)) ||
        ((strchr(*word, '%') || (place + 1 < words.count && *word[1] == '%')) &&
         matches(reader, OF_PEAK, line)) ||
        (place && matches(reader, STATISTIC, word[-1]) && speaks_of_time(reader, line)))
        return true;
    while (word-- > words.items && !matches(reader, DECIMAL, *word)) {
        if (matches(reader, UNIT, *word))
            return !strpbrk(*word, DIGITS) && (word == words.items || !strpbrk(word[-1], DIGITS));
        if (matches(reader, LABEL, *word))
            return true;
    }
    return false;
}

static void add_agreement(struct product_comparison *result, struct agreement one)
{
    result->agreement = agreement_worse(result->agreement, one);
}

static void compare_line(struct reader *reader, char *const lines[VERSIONS])
{
    static const struct agreement differs = {DISAGREE, INFINITY};
    struct arena arena = {0};
    struct pieces words[VERSIONS];
    for (int i = 0; i < VERSIONS; i++) {
        /* A progress bar writes its line again and again. */
        const char *last = strrchr(lines[i], '\r');
        words[i] = split(last && last[1] ? last + 1 : lines[i], " \t\r,;=", &arena);
    }
    size_t count = words[EXPECTED].count == words[AGAIN].count ? words[EXPECTED].count : 0;
    if (count && words[FOUND].count != count && !speaks_of_time(reader, lines[EXPECTED]))
        add_agreement(&reader->result, differs);
    for (size_t i = 0; i < count && words[FOUND].count == count; i++) {
        const char *expected = words[EXPECTED].items[i], *found = words[FOUND].items[i];
        bool same = text_equal(expected, found), is_number = strpbrk(expected, DIGITS);
        if (!text_equal(expected, words[AGAIN].items[i]) ||
            (same && (reader->result.has_numbers || !is_number)) ||
            is_timing(reader, lines[EXPECTED], words[EXPECTED], i))
            continue;
        if (reader->rules.after_rounding && is_number && strpbrk(found, DIGITS) &&
            (matches(reader, DECIMAL, expected) || matches(reader, DECIMAL, found)))
            continue;
        reader->result.has_numbers |= is_number;
        add_agreement(&reader->result,
                      difference_in_text(expected, NULL, found, reader->rules.rounding));
    }
    arena_free(&arena);
}

static uint64_t hash_in_any_order(struct pieces lines)
{
    uint64_t sum = 0;
    FOR_EACH (line, lines)
        sum += hash_text(1, *line);
    return sum;
}

struct product_comparison texts_compare(const char *expected, const char *again, const char *found,
                                        struct product_rules rules)
{
    struct arena arena = {0};
    struct reader reader = {rules};
    again = again ? again : expected;
    struct pieces lines[VERSIONS] = {split(expected, "\n", &arena), split(again, "\n", &arena),
                                     split(found, "\n", &arena)};
    for (int i = 0; i < PATTERNS; i++)
        if (regcomp(&reader.patterns[i], patterns[i], REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
            out_of_memory();
    size_t count = lines[EXPECTED].count == lines[AGAIN].count ? lines[EXPECTED].count : 0;
    uint64_t hash = hash_in_any_order(lines[EXPECTED]);
    if (!text_equal(expected, again) && hash == hash_in_any_order(lines[AGAIN]) &&
        hash == hash_in_any_order(lines[FOUND])) {
        lines[AGAIN] = lines[FOUND] = lines[EXPECTED];
    } else if (lines[EXPECTED].count == lines[AGAIN].count && lines[FOUND].count != count) {
        add_agreement(&reader.result, (struct agreement){DISAGREE, INFINITY});
        count = 0;
    }
    for (size_t i = 0; i < count && reader.result.agreement.kind != DISAGREE; i++) {
        char *const line[VERSIONS] = {lines[EXPECTED].items[i], lines[AGAIN].items[i],
                                      lines[FOUND].items[i]};
        if (!reader.result.has_numbers || !text_equal(line[EXPECTED], line[FOUND]))
            compare_line(&reader, line);
        if (!strpbrk(line[EXPECTED], DIGITS) && strpbrk(line[EXPECTED], "aeiouAEIOU"))
            reader.under_heading = speaks_of_time(&reader, line[EXPECTED]);
    }
    for (int i = 0; i < PATTERNS; i++)
        regfree(&reader.patterns[i]);
    arena_free(&arena);
    return reader.result;
}

static bool is_text(struct mapping file)
{
    return file.size <= LONGEST_TEXT_BYTES && !memchr(file.data, '\0', file.size);
}

static bool same_bytes(struct mapping a, struct mapping b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static struct product_comparison compare_files(const struct mapping files[VERSIONS], bool is_stream,
                                               struct product_rules rules)
{
    struct product_comparison result = {{AGREE_UNKNOWN}};
    if (!is_stream && same_bytes(files[EXPECTED], files[FOUND]))
        return (struct product_comparison){.files = files[EXPECTED].size > 0};
    if (is_text(files[EXPECTED]) && is_text(files[AGAIN]) && is_text(files[FOUND])) {
        struct arena arena = {0};
        const char *texts[VERSIONS];
        for (int i = 0; i < VERSIONS; i++)
            texts[i] = arena_strndup(&arena, files[i].data, files[i].size);
        result = texts_compare(texts[EXPECTED], texts[AGAIN], texts[FOUND], rules);
        result.files = !is_stream && result.has_numbers;
        result.has_numbers &= is_stream;
        arena_free(&arena);
    } else if (!rules.after_rounding && files[AGAIN].size == files[EXPECTED].size) {
        result.agreement =
            files[FOUND].size != files[EXPECTED].size
                ? (struct agreement){DISAGREE, INFINITY}
                : difference_between(files[EXPECTED].data, files[AGAIN].data, files[FOUND].data,
                                     files[EXPECTED].size, rules.rounding);
        result.files = 1;
    }
    return result;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct product *)left)->name, ((const struct product *)right)->name);
}

static const struct product *namesake(const struct product *product, const struct products *others)
{
    return others->count ? bsearch(product, others->items, others->count, sizeof *product, by_name)
                         : NULL;
}

struct product_comparison products_compare(const struct products *expected,
                                           const struct products *again,
                                           const struct products *found, struct product_rules rules)
{
    struct product_comparison all = {0};
    FOR_EACH (product, *expected) {
        const struct product *versions[VERSIONS] = {
            product, again ? namesake(product, again) : product, namesake(product, found)};
        struct product_comparison one = {{DISAGREE, INFINITY}};
        if (!versions[AGAIN] || !versions[AGAIN]->contents != !product->contents ||
            (!versions[FOUND] && (rules.may_lack || !found->whole)))
            continue;
        if (versions[FOUND] && !versions[FOUND]->contents == !product->contents) {
            struct mapping files[VERSIONS];
            for (int i = 0; i < VERSIONS; i++)
                files[i] = mapping_open(versions[i]->contents);
            one.agreement.kind = AGREE_UNKNOWN;
            if (files[EXPECTED].data && files[AGAIN].data && files[FOUND].data)
                one = compare_files(files, product->name[0] != '/', rules);
            for (int i = 0; i < VERSIONS; i++)
                mapping_close(files[i]);
        }
        if (one.agreement.kind == AGREE_UNKNOWN)
            continue;
        add_agreement(&all, one.agreement);
        all.differing = one.agreement.kind == DISAGREE ? product->name : all.differing;
        all.files += one.files;
        all.has_numbers |= one.has_numbers;
    }
    return all;
}
