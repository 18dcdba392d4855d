/* Checks each memory mode and each kernel on a real GPU against what is known to be true. */
#ifndef UMPROF_DOCTOR_SELFTEST_H
#define UMPROF_DOCTOR_SELFTEST_H

#include "doctor/checks.h"

/* `mode_list` is a list as --mode takes it. False if the checks could not be run at all. */
bool selftest_run(struct checks *checks, struct gpus gpus, const char *mode_list,
                  int64_t managed_limit, struct error *err);

#endif
