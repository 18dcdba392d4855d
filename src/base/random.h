/* Seeded pseudo-random numbers, the same on every machine. Not for secrets. */
#ifndef UMPROF_BASE_RANDOM_H
#define UMPROF_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

/* Any state is a valid seed: `struct random random = {seed};`. */
struct random {
    uint64_t state;
};

/* Number `index` (from 0) of the sequence with this seed, which is SplitMix64. So threads can fill
 * parts of an array with the values that one thread would give. */
static inline uint64_t random_at(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * RANDOM_STEP;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

uint64_t random_next(struct random *random);
/* Uniform in [0, bound); 0 if bound is. */
uint64_t random_below(struct random *random, uint64_t bound);
/* Uniform in [0, 1). */
double random_real(struct random *random);
/* Normal, with mean 0 and standard deviation 1. */
double random_normal(struct random *random);
/* Puts `count` items of `size` bytes in an order drawn uniformly. */
void random_shuffle(struct random *random, void *items, size_t count, size_t size);

#endif
