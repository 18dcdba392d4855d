#include "model/difference.h"

/* Enough for a sum of millions of terms in another order; a few roundings for the 16-bit formats.
 */
static const double tolerances[FLOAT_FORMATS] = {
    [FLOAT_64] = 1e-11, [FLOAT_32] = 1e-4, [FLOAT_16] = 2e-3, [FLOAT_BRAIN] = 1.6e-2};

/* Another shape reorders a sum more than a second run of the same shape does. */
#define NOISE_FACTOR 32
/* However noisy a result is, a larger error than this is not rounding. */
#define LARGEST_TOLERANCE 0.05
#define LARGEST_ALLOWANCE 100

struct difference difference_of(const void *before, const void *expected, const void *found,
                                uint64_t size)
{
    struct difference sum = {0};
    for (int pass = 0; pass == 0 || (pass == 1 && sum.differing); pass++)
        for (uint64_t at = 0; at < size; at += sizeof(uint64_t))
            (pass ? difference_weigh : difference_count)(
                &sum, before ? difference_word(before, at, size) : 0,
                difference_word(expected, at, size), difference_word(found, at, size));
    return sum;
}

double mismatch_excess(struct mismatch mismatch)
{
    return mismatch.tolerance > 0 ? mismatch.error / mismatch.tolerance : 0;
}

void difference_judge(struct mismatch *worst, const struct difference *piece, bool halves)
{
    if (!piece->differing)
        return;
    struct mismatch best = {INFINITY, tolerances[FLOAT_32]};
    for (int format = 0; format < (halves ? FLOAT_FORMATS : FLOAT_16); format++) {
        double scale = fmin(piece->size[format], piece->change[format]), gap = piece->gap[format];
        /* The gap is 0 where only the sign of a zero differs. */
        struct mismatch as_format = {gap > 0 ? (scale > 0 ? gap / scale : INFINITY) : 0,
                                     tolerances[format]};
        if (mismatch_excess(as_format) < mismatch_excess(best))
            best = as_format;
    }
    if (mismatch_excess(best) >= mismatch_excess(*worst))
        *worst = best;
}

double mismatch_allowance(struct mismatch noise)
{
    if (!(noise.error > 0))
        return 1;
    double most = fmin(LARGEST_ALLOWANCE, LARGEST_TOLERANCE / noise.tolerance);
    double excess = mismatch_excess(noise);
    return excess * 2 > most ? 0 : fmax(1, fmin(most, excess * NOISE_FACTOR));
}
