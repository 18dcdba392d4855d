/* How nvprof spells names and quantities. */
#ifndef UMPROF_REPORTS_EXPORT_NVPROF_CELLS_H
#define UMPROF_REPORTS_EXPORT_NVPROF_CELLS_H

#include <stdio.h>

#include "db/profile.h"

/* Five digits and a unit, or "-": 1.5360us, 160.00KB, 11.444GB/s. Sizes go by 1024. */
struct label nvprof_time(int64_t ns);
struct label nvprof_size(int64_t bytes);
struct label nvprof_rate(double bytes_per_second);

/* A kernel's or a call's name, or the likes of "[CUDA memcpy HtoD]". */
const char *nvprof_name(const struct activity *activity);
/* NAME (ORDINAL) */
const char *nvprof_device(const struct profile *profile, int64_t ordinal, struct arena *arena);

/* Writes text with its control characters as spaces. */
void nvprof_put_text(FILE *out, const char *text);
/* The same in double quotes; nothing for NULL. */
void nvprof_put_quoted(FILE *out, const char *text);
/* A comma and then the number, or only the comma if it is unknown. */
void nvprof_put_integer(FILE *out, int64_t value);
void nvprof_put_real(FILE *out, double value);

#endif
