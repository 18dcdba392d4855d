/* Compiled with -G. */
#define KERNEL smooth_debug
#include "smooth.cuh"
