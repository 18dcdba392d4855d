/* What the program's modules say about their variables and kernels. */
#ifndef UMPROF_CUPTI_ALTER_MODULES_H
#define UMPROF_CUPTI_ALTER_MODULES_H

#include "cupti/alter/regions.h"

void modules_add(const char *cubin, size_t size);
/* Appends the variables of the function's module. False if memory ran out. */
bool modules_list_variables(CUfunction function, struct regions *list);
/* Whether the kernel can call malloc or free. */
bool modules_use_heap(const char *symbol);

#endif
