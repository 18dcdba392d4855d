/* The tables of a trace or an imported log. Each is left out where the run has nothing for it.
 * They list the `row_limit` longest rows, or all for 0. */
#ifndef UMPROF_REPORTS_TABLES_ACTIVITIES_H
#define UMPROF_REPORTS_TABLES_ACTIVITIES_H

#include "db/profile.h"
#include "reports/doc/doc.h"

/* A kernel's, call's or range's name, or nvprof's for a copy or memset: [CUDA memcpy HtoD]. */
const char *activity_title(const struct activity *activity, struct arena *arena);
/* 256, 32x8 or 8x8x4; NULL if unknown. */
const char *shape_text(struct arena *arena, int64_t x, int64_t y, int64_t z);
/* UNKNOWN where some launches were replayed, as the first may be among them. */
int64_t first_launch_ns(const struct activity *kernel);

/* GPU activities, API calls and NVTX ranges by time, and the calls that failed. */
void activities_add_times(struct doc *doc, const struct profile *profile, size_t row_limit);
/* Each kernel's launch shapes, with occupancy, waves and the first launch. */
void activities_add_launches(struct doc *doc, const struct profile *profile, size_t row_limit);
/* Copies, allocations, and the Unified Memory table of each device. */
void activities_add_memory(struct doc *doc, const struct profile *profile, size_t row_limit);
/* Hardware counters, all of them. */
void activities_add_counters(struct doc *doc, const struct profile *profile);

/* For those tables: the rows to list, and the line that says how many were not. */
struct activities activities_head(struct activities rows, size_t row_limit);
void activities_add_rest(struct doc *doc, struct activities rows, size_t row_limit);

#endif
