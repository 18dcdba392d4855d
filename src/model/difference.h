/* The one judge of whether two results are the same. They must be so bit for bit, but where there
 * is evidence of rounding: plain runs differ at that place, or the caller knows a reason. Even then
 * each element is judged, as model/elements.h describes. */
#ifndef UMPROF_MODEL_DIFFERENCE_H
#define UMPROF_MODEL_DIFFERENCE_H

#include "model/elements.h"

#define WIDE_FLOATS (1U << FORMAT_FP64 | 1U << FORMAT_FP32)
#define HALF_FLOATS (1U << FORMAT_FP16 | 1U << FORMAT_BF16)
#define ALL_FLOATS (WIDE_FLOATS | HALF_FLOATS)
/* The largest `slack`. With more, two 16-bit values would pass for one float, and the first of them
 * would go unjudged. */
#define MOST_SLACK 30

/* From the best to the worst. */
enum agreement_kind {
    AGREE_EXACTLY,
    AGREE_IN_ANY_ORDER, /* the same items, whose order changes between plain runs too */
    AGREE_ROUNDED,
    AGREE_UNKNOWN, /* they differ only where plain runs do, and by more than rounding */
    DISAGREE,
};

/* Zeros mean the same, bit for bit. */
struct agreement {
    enum agreement_kind kind;
    /* Of the worst element: its relative error, and the largest that is accepted. The error is
     * INFINITY where nothing speaks for rounding, or the values are not floats that are near. */
    double error, tolerance;
};

/* What is known about rounding, apart from how plain runs vary. Zeros mean that nothing is. */
struct rounding {
    unsigned formats;  /* these may be rounded differently anywhere: bits of enum element_format */
    double slack;      /* the usual tolerances times this, from 1 to MOST_SLACK */
    double on_purpose; /* the change rounds differently, so any float may move by this much */
    unsigned absent;   /* formats that the result is known not to hold */
};

struct agreement agreement_worse(struct agreement a, struct agreement b);

/* Compares `found` with `expected`. `again` is the result of a second plain run, or NULL. */
struct agreement difference_between(const void *expected, const void *again, const void *found,
                                    uint64_t size, struct rounding rounding);
/* What two plain runs gave at one point. */
struct plain_results {
    const void *expected, *again;
};

/* The same, where the program makes that result again and again. A sum by atomics comes out alike
 * now and then, so rounding in the `others` of its kind counts as evidence too. */
struct agreement difference_among(struct plain_results own, const void *found, uint64_t size,
                                  struct rounding rounding, const struct plain_results *others,
                                  size_t other_count);

/* One number that a program fetches in each step. A solver's residual dies away until it is only
 * the rounding of much larger terms, so its error is taken over the size that it fell from. Start
 * from zeros. */
struct series {
    double last, start; /* the sizes now, and where the fall began */
    int falls;          /* since then */
    bool is_real;       /* it has looked like a float or a double, and not like two numbers */
};

void series_follow(struct series *series, const void *expected, uint64_t size);
/* For the value that was followed last. The caller must have evidence of rounding. No change gets a
 * wider tolerance here, as a loss that stalls must still show. */
struct agreement difference_in_series(const struct series *series, const void *expected,
                                      const void *found, uint64_t size);

/* As difference_between, for a line of text, in which only numbers with a point or an exponent can
 * be rounded. */
struct agreement difference_in_text(const char *expected, const char *again, const char *found,
                                    struct rounding rounding);

/* The steps of difference_between, for sums that come from the GPU. */

/* How one piece varies between plain runs. Start from zeros. */
struct variation {
    uint64_t words;     /* the most that differed */
    uint64_t doubles;   /* the word_bits of those that are known to be doubles */
    uint64_t rest, end; /* where, as in struct piece_sums */
    unsigned formats;   /* in which that is rounding */
    double excess;      /* the largest error, as a multiple of the usual tolerance */
    bool erratic;       /* it is not rounding */
    bool other_items;   /* nor just another order of the array's items */
};

/* All passes on the CPU. `before` may be NULL, which stands for zeros. */
struct piece_sums piece_sums_of(const void *before, const void *expected, const void *found,
                                uint64_t size, unsigned formats);
/* Both take the `count` pieces of one array. */
void variation_learn(struct variation *varies, const struct piece_sums *pieces, size_t count,
                     unsigned absent);
struct agreement difference_in_pieces(const struct piece_sums *pieces,
                                      const struct variation *varies, size_t count,
                                      struct rounding rounding);

#endif
