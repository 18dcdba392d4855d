/* The selftest's checks of `sweep` and `try`, on a small program that comes with umprof. */
#ifndef UMPROF_DOCTOR_SELFTEST_EXPERIMENTS_H
#define UMPROF_DOCTOR_SELFTEST_EXPERIMENTS_H

#include "doctor/checks.h"

/* Checks them on device memory if the mode `explicit` has passed its check, and on managed memory
 * if the mode `prefetch` has. So they keep to the modes and the limit that the user chose. */
bool selftest_experiments(struct checks *checks, const struct device *gpu, struct error *err);

#endif
