#include "base/random.h"

#include <math.h>

uint64_t random_next(struct random *random)
{
    uint64_t bits = random_at(random->state, 0);
    random->state += RANDOM_STEP;
    return bits;
}

uint64_t random_below(struct random *random, uint64_t bound)
{
    if (bound == 0)
        return 0;
    /* The lowest 2^64 mod bound values would make small results more likely. */
    uint64_t unfair = (0 - bound) % bound;
    uint64_t bits = random_next(random);
    while (bits < unfair)
        bits = random_next(random);
    return bits % bound;
}

double random_real(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

/* The Box-Muller transform. */
double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(1 - random_real(random)));
    return radius * cos(2 * M_PI * random_real(random));
}

void random_shuffle(struct random *random, void *items, size_t count, size_t size)
{
    for (size_t left = count; left > 1; left--) {
        unsigned char *last = (unsigned char *)items + (left - 1) * size;
        unsigned char *drawn = (unsigned char *)items + random_below(random, left) * size;
        for (size_t i = 0; i < size; i++) {
            unsigned char byte = last[i];
            last[i] = drawn[i];
            drawn[i] = byte;
        }
    }
}
