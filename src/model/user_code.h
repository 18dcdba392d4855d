/* Which code is the user's own, as opposed to that of CUDA, the system and installed libraries.
 * The injected libraries use these too. */
#ifndef UMPROF_MODEL_USER_CODE_H
#define UMPROF_MODEL_USER_CODE_H

#include <stdbool.h>

/* The path of a C, C++, CUDA or Python source file. */
bool is_user_source(const char *path);
/* The path of a program or a shared library. */
bool is_user_module(const char *path);
/* A symbol as the linker has it, for code without line information. */
bool is_user_symbol(const char *symbol);

#endif
