/* The line of Python that the calling thread is executing.
 *
 * It never takes the interpreter lock, which could deadlock inside a CUDA call. Only a thread
 * itself changes its frames, and they keep their code alive, so it reads them as they are, much as
 * Python's faulthandler does. */
#ifndef UMPROF_CUPTI_TRACE_PYTHON_H
#define UMPROF_CUPTI_TRACE_PYTHON_H

#include <limits.h>
#include <stdbool.h>

struct python_line {
    char file[PATH_MAX], function[256];
    int line;
};

/* Call once, before python_find_line. Says whether the process runs a Python interpreter. */
bool python_start(void);
/* Finds the innermost frame in the user's own code, or else the innermost one. False if the thread
 * runs no Python, or the interpreter is not a CPython from 3.8 to 3.14 with the usual layout. */
bool python_find_line(struct python_line *found);

#endif
