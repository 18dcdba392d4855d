/* What works on this machine, and how to fix the rest. */
#ifndef UMPROF_DOCTOR_DOCTOR_H
#define UMPROF_DOCTOR_DOCTOR_H

#include "doctor/checks.h"

/* Checks the installation, the scratch folder, the database and Slurm, and changes nothing. */
void doctor_check_host(struct checks *checks, const char *db_path);
/* Checks the driver and, on the chosen GPU, a launch, tracing and counters. It allocates no
 * managed memory. False if there is no usable GPU; the checks then say why. */
bool doctor_check_gpu(struct checks *checks, const char *choice, struct error *err);

#endif
