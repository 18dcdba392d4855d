/* A few functions of a runtime that is linked into the program, without line information. */
#ifndef UMPROF_TESTS_TRACE_LOCATED_RUNTIME_H
#define UMPROF_TESTS_TRACE_LOCATED_RUNTIME_H

#include <stdint.h>

void cudaStart(void);
void cudaManagedArray(uint64_t address, int64_t bytes);
void cudaMemcpy(void);
void cudaDeviceSynchronize(void);
void cudaSetDevice(int error);
/* The instruction that calls this takes a page fault. */
void cudaFaultOnCpu(uint64_t address);
void cudaFaultOnGpu(uint64_t address);

#endif
