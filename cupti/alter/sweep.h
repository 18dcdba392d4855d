/* Stops the program at the launches that umprof wants to sweep, and hands them over. */
#ifndef UMPROF_CUPTI_ALTER_SWEEP_H
#define UMPROF_CUPTI_ALTER_SWEEP_H

#include "cupti/alter/calls.h"

/* At both ends of every driver call. While one thread sweeps, the others wait here. */
void sweep_gate(bool entering);
void sweep_launch(const struct launch *launch);

#endif
