#include "model/difference.h"

#include <ctype.h>
#include <float.h>
#include <stdlib.h>

/* Another launch reorders a sum more than a second run of the same launch does. */
#define NOISE_FACTOR 32
/* However noisy a result is, a larger error than this is not rounding. */
#define LARGEST_ERROR 0.05
#define MOST_SLACK_OF_HALVES 3
/* Terms cancel by chance, so few sums are small, and a very small one needs very many others. */
#define CLOSE_FOR_EACH_SMALL 4
#define SMALLNESS_FOR_EACH_CLOSE 1024
/* Elements that vary may lie this many times their mean distance beyond those that were seen to. */
#define MARGIN_FACTOR 16
/* A value that drops faster, or less often, may be another quantity in the same variable. */
#define STEEPEST_FALL 100
#define FEWEST_FALLS 4

struct fit {
    int format;
    double error;
};

struct piece_words {
    const unsigned char *before, *expected, *found;
    uint64_t size;
};

static inline struct word_triple triple_at(const struct piece_words *words, uint64_t at)
{
    return (struct word_triple){words->before ? word_at(words->before, at, words->size) : 0,
                                word_at(words->expected, at, words->size),
                                word_at(words->found, at, words->size)};
}

/* Inlined for each format, whose widths are then constants. */
__attribute__((always_inline, flatten)) static inline struct float_sums
weigh_as(const struct piece_words *words, int format)
{
    struct float_sums sums = {0};
    for (uint64_t at = 0; at < words->size; at += sizeof(uint64_t))
        piece_weigh(&sums, format, triple_at(words, at), NULL);
    double typical = typical_scale(&sums);
    for (uint64_t at = 0; at < words->size; at += sizeof(uint64_t))
        piece_weigh(&sums, format, triple_at(words, at), &typical);
    return sums;
}

struct piece_sums piece_sums_of(const void *before, const void *expected, const void *found,
                                uint64_t size, unsigned formats)
{
    const struct piece_words words = {before, expected, found, size};
    struct piece_sums sums = {0};
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t))
        piece_count(&sums, at, triple_at(&words, at));
#pragma GCC unroll 4
    for (int format = 0; format < ELEMENT_FORMATS; format++)
        if (sums.differing && formats >> format & 1)
            sums.as[format] = weigh_as(&words, format);
    return sums;
}

/* Any damage to the first of two numbers would pass for a double's last digits. One word in four
 * looks like two by chance, which does not count if it has varied as a double before. */
static unsigned likely_formats(const struct piece_sums *piece, const struct variation *varies,
                               unsigned formats)
{
    bool are_pairs =
        4 * piece->paired > 3 * piece->differing && piece->paired_at & ~varies->doubles;
    return are_pairs && formats >> FORMAT_FP32 & 1 ? formats & ~(1U << FORMAT_FP64) : formats;
}

static double error_as(const struct piece_sums *piece, int format, bool on_purpose)
{
    const struct float_sums *sums = &piece->as[format];
    if (sums->tiny * CLOSE_FOR_EACH_SMALL > sums->close)
        return INFINITY;
    bool by_chance = sums->small * CLOSE_FOR_EACH_SMALL <= sums->close &&
                     sums->smallness <= SMALLNESS_FOR_EACH_CLOSE * (double)sums->close;
    return by_chance || on_purpose ? sums->error : sums->own_error;
}

static double excess_of(struct fit fit)
{
    return fit.error / format_tolerance(fit.format);
}

/* The format in which the differences are the fewest last bits. */
static struct fit best_fit(const struct piece_sums *piece, unsigned formats, bool on_purpose)
{
    struct fit best = {FORMAT_FP32, INFINITY};
    for (int format = 0; format < ELEMENT_FORMATS; format++) {
        struct fit fit = {format, error_as(piece, format, on_purpose)};
        if (formats >> format & 1 && fit.error <= LARGEST_ERROR && excess_of(fit) < excess_of(best))
            best = fit;
    }
    return best;
}

static double tolerance_with(int format, double slack)
{
    double most = WIDE_FLOATS >> format & 1 ? MOST_SLACK : MOST_SLACK_OF_HALVES;
    return format_tolerance(format) * fmin(fmax(slack, 1), most);
}

static bool has_same_items(const struct piece_sums *pieces, size_t count)
{
    uint64_t unordered = 0;
    for (size_t i = 0; i < count; i++)
        unordered += pieces[i].unordered;
    return !unordered;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The 16-bit formats are coarse enough to hide errors in other data, so they come last. */
static bool learn_rounding(struct variation *varies, const struct piece_sums *piece,
                           unsigned absent)
{
    const unsigned choices[] = {WIDE_FLOATS & ~absent, HALF_FLOATS & ~absent};
    for (size_t i = 0; i < 2; i++) {
        struct fit fit = best_fit(piece, likely_formats(piece, varies, choices[i]), false);
        if (2 * fit.error <= tolerance_with(fit.format, MOST_SLACK)) {
            varies->formats |= i ? 1U << fit.format : choices[i];
            varies->excess = fmax(varies->excess, excess_of(fit));
            if (fit.format == FORMAT_FP64)
                varies->doubles |= piece->unpaired_at & ~word_bit(PIECE_BYTES);
            return true;
        }
    }
    return false;
}

void variation_learn(struct variation *varies, const struct piece_sums *pieces, size_t count,
                     unsigned absent)
{
    bool same_items = has_same_items(pieces, count);
    for (size_t i = 0; i < count; i++) {
        if (!pieces[i].differing)
            continue;
        varies[i].words = larger(varies[i].words, pieces[i].differing);
        varies[i].rest = larger(varies[i].rest, pieces[i].rest);
        varies[i].end = larger(varies[i].end, pieces[i].end);
        /* Items that are near each other must not pass for rounded. */
        varies[i].erratic |= same_items || !learn_rounding(&varies[i], &pieces[i], absent);
        varies[i].other_items |= !same_items;
    }
}

static bool lies_within(const struct piece_sums *piece, const struct variation *varies)
{
    if (!varies->words)
        return false;
    uint64_t length = varies->end + varies->rest - PIECE_BYTES;
    /* Of a single word that varies, the other half may be a double's. */
    uint64_t margin =
        length > sizeof(uint64_t) ? MARGIN_FACTOR * length / varies->words : sizeof(uint32_t);
    return piece->rest <= varies->rest + margin && piece->end <= varies->end + margin;
}

static struct agreement judge_piece(const struct piece_sums *piece, const struct variation *varies,
                                    struct rounding rounding)
{
    bool within = lies_within(piece, varies), on_purpose = rounding.on_purpose > 0;
    unsigned formats = rounding.formats | (on_purpose ? WIDE_FLOATS : 0);
    formats = (formats | (within ? varies->formats : 0)) & ~rounding.absent;
    formats = likely_formats(piece, varies, formats);
    struct fit fit = best_fit(piece, formats, on_purpose);
    double slack = fmax(rounding.slack, within ? NOISE_FACTOR * varies->excess : 1);
    double tolerance = fmax(tolerance_with(fit.format, slack), rounding.on_purpose);
    /* The error is 0 where only the sign of a zero differs. */
    return (struct agreement){fit.error <= tolerance      ? AGREE_ROUNDED
                              : within && varies->erratic ? AGREE_UNKNOWN
                                                          : DISAGREE,
                              fmax(fit.error, DBL_EPSILON / 2), tolerance};
}

struct agreement agreement_worse(struct agreement a, struct agreement b)
{
    if (a.kind != b.kind)
        return a.kind > b.kind ? a : b;
    return a.error >= b.error ? a : b;
}

struct agreement difference_in_pieces(const struct piece_sums *pieces,
                                      const struct variation *varies, size_t count,
                                      struct rounding rounding)
{
    struct agreement worst = {0};
    bool reordered = false, other_items = false;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].differing)
            worst = agreement_worse(worst, judge_piece(&pieces[i], &varies[i], rounding));
        reordered |= varies[i].words > 0;
        other_items |= varies[i].other_items;
    }
    if (worst.kind == AGREE_EXACTLY || !reordered || other_items)
        return worst;
    return has_same_items(pieces, count) ? (struct agreement){AGREE_IN_ANY_ORDER}
                                         : (struct agreement){DISAGREE, INFINITY};
}

static void sum_pieces(const char *expected, const char *found, uint64_t size,
                       const struct variation *varies, unsigned formats, struct piece_sums *pieces)
{
    for (uint64_t i = 0, at = 0; at < size; i++, at += PIECE_BYTES) {
        uint64_t bytes = size - at < PIECE_BYTES ? size - at : PIECE_BYTES;
        pieces[i] = memcmp(expected + at, found + at, bytes) == 0
                        ? (struct piece_sums){0}
                        : piece_sums_of(NULL, expected + at, found + at, bytes,
                                        formats | varies[i].formats);
    }
}

static void learn_from(struct plain_results plain, uint64_t size, unsigned absent,
                       struct variation *varies, struct piece_sums *pieces)
{
    sum_pieces(plain.expected, plain.again, size, varies, ALL_FLOATS & ~absent, pieces);
    variation_learn(varies, pieces, (size + PIECE_BYTES - 1) / PIECE_BYTES, absent);
}

struct agreement difference_among(struct plain_results own, const void *found, uint64_t size,
                                  struct rounding rounding, const struct plain_results *others,
                                  size_t other_count)
{
    if (!size || memcmp(own.expected, found, size) == 0)
        return (struct agreement){AGREE_EXACTLY};
    size_t count = (size + PIECE_BYTES - 1) / PIECE_BYTES;
    struct piece_sums *pieces = calloc(count, sizeof *pieces);
    struct variation *varies = calloc(2 * count, sizeof *varies);
    struct agreement result = {AGREE_UNKNOWN, INFINITY};
    if (pieces && varies) {
        /* Of the others, only rounding counts. */
        for (size_t other = 0; other < other_count; other++) {
            const struct variation *before = memcpy(varies + count, varies, count * sizeof *varies);
            learn_from(others[other], size, rounding.absent, varies, pieces);
            for (size_t i = 0; i < count; i++)
                varies[i] = varies[i].erratic ? before[i] : varies[i];
        }
        if (own.again)
            learn_from(own, size, rounding.absent, varies, pieces);
        sum_pieces(own.expected, found, size, varies,
                   rounding.formats | (rounding.on_purpose > 0 ? WIDE_FLOATS : 0), pieces);
        result = difference_in_pieces(pieces, varies, count, rounding);
    }
    free(pieces);
    free(varies);
    return result;
}

struct agreement difference_between(const void *expected, const void *again, const void *found,
                                    uint64_t size, struct rounding rounding)
{
    return difference_among((struct plain_results){expected, again}, found, size, rounding, NULL,
                            0);
}

static int format_of_size(uint64_t size)
{
    return size == sizeof(double) ? FORMAT_FP64 : FORMAT_FP32;
}

/* NAN unless it is one float or double. */
static double number_in(const void *data, uint64_t size)
{
    return size == sizeof(float) || size == sizeof(double)
               ? element_value(word_at(data, 0, size), 0, format_of_size(size))
               : NAN;
}

void series_follow(struct series *series, const void *expected, uint64_t size)
{
    double now = fabs(number_in(expected, size));
    bool has_died =
        fmax(now, series->last) <= format_tolerance(format_of_size(size)) * series->start;
    bool wavers = now >= series->last && now < 2 * series->last && now < series->start;
    if (now < series->last && now * STEEPEST_FALL >= series->last)
        series->falls++;
    else if (!has_died && !wavers)
        *series = (struct series){.start = now, .is_real = series->is_real};
    series->last = now;
    series->is_real |= !isnan(now) && (size == sizeof(float) ||
                                       !is_everyday((uint32_t)word_at(expected, 0, size)));
}

struct agreement difference_in_series(const struct series *series, const void *expected,
                                      const void *found, uint64_t size)
{
    double error = fabs(number_in(found, size) - number_in(expected, size)) / series->start;
    double tolerance = format_tolerance(format_of_size(size));
    return series->is_real && series->falls >= FEWEST_FALLS && error <= tolerance
               ? (struct agreement){AGREE_ROUNDED, fmax(error, DBL_EPSILON / 2), tolerance}
               : (struct agreement){DISAGREE, INFINITY};
}

/* A number, or one other character. */
struct token {
    const char *start;
    size_t length;
    double value; /* NAN unless it has a point or an exponent */
    double unit;  /* of its last digit */
};

static struct token next_token(const char **text)
{
    static const char digits[] = "0123456789";
    /* A column's padding changes with the width of its number. */
    const char *start = *text + strspn(*text, " \t"), *end = start + (*start == '-');
    struct token token = {start, *start != '\0', NAN};
    if (isdigit((unsigned char)*end)) {
        end += strspn(end, digits);
        const char *whole = end;
        size_t decimals = *end == '.' ? strspn(end + 1, digits) : 0;
        end += decimals ? decimals + 1 : 0;
        char *after = NULL;
        bool scaled = tolower((unsigned char)*end) == 'e' && (end[1] == '-' || end[1] == '+');
        double exponent = scaled ? (double)strtol(end + 1, &after, 10) : 0;
        end = scaled && after > end + 1 ? after : end;
        token =
            (struct token){start, (size_t)(end - start), end > whole ? strtod(start, NULL) : NAN,
                           pow(10, exponent - (double)decimals)};
    }
    *text = start + token.length;
    return token;
}

/* Printing may round two values that are very near to neighbouring last digits. */
static double token_error(struct token expected, struct token found)
{
    if (expected.length == found.length && memcmp(expected.start, found.start, found.length) == 0)
        return 0;
    double gap = fabs(found.value - expected.value), size = fabs(expected.value);
    double unit = fmin(expected.unit, found.unit);
    if (gap < 1.5 * unit)
        return fmax(fmin(gap / size, format_tolerance(FORMAT_FP32)), DBL_EPSILON / 2);
    return gap / size <= LARGEST_ERROR ? gap / size : INFINITY;
}

struct agreement difference_in_text(const char *expected, const char *again, const char *found,
                                    struct rounding rounding)
{
    struct agreement worst = {0};
    for (again = again ? again : expected; *expected || *found;) {
        struct token wanted = next_token(&expected);
        double error = token_error(wanted, next_token(&found));
        double noise = token_error(wanted, next_token(&again));
        bool erratic = 2 * noise > tolerance_with(FORMAT_FP32, MOST_SLACK);
        double slack = erratic ? 0 : NOISE_FACTOR * noise / format_tolerance(FORMAT_FP32);
        double tolerance = rounding.on_purpose;
        if (rounding.formats || slack > 0)
            tolerance = fmax(tolerance, tolerance_with(FORMAT_FP32, fmax(slack, rounding.slack)));
        enum agreement_kind kind = error <= tolerance ? AGREE_ROUNDED
                                   : erratic          ? AGREE_UNKNOWN
                                                      : DISAGREE;
        if (error > 0)
            worst = agreement_worse(worst, (struct agreement){kind, error, tolerance});
    }
    return worst;
}
