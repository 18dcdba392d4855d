/* Gives a counted launch the GPU to itself. Without this, another thread's kernel would be counted
 * with it, and a replay would undo another thread's copy. Every wait for the program is bounded,
 * because the program's work may in turn be waiting for the launch. */
#ifndef UMPROF_CUPTI_COUNTERS_GATE_H
#define UMPROF_CUPTI_COUNTERS_GATE_H

#include <stdbool.h>

#include <cuda.h>

/* Bracket a driver call that gives the GPU work or changes its memory. Entering waits for the end
 * of a counted launch. */
void gate_enter(void);
void gate_leave(void);

/* From outside such a bracket, keeps all other threads out and waits for those inside to leave.
 * If the result is true, gate_open must follow. */
bool gate_close(void);
void gate_open(void);

/* With the gate closed, waits for the GPU to finish the work of the current context. */
bool gate_drain(CUcontext context);

#endif
